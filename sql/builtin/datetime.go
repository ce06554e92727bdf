package builtin

import (
	"time"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

func init() { register(datetimeCasts, zoneFunctions, clockFunctions, datetimeConstructors) }

// rememberLast spares the work of reading an argument that is the same from row to row.
func rememberLast[T any](read func(text string) (T, error)) func(text string) (T, error) {
	var last string
	var result T
	var valid bool
	return func(text string) (_ T, err error) {
		if !valid || text != last {
			result, err = read(text)
			last, valid = text, err == nil
		}
		return result, err
	}
}

// inSessionZone gives an implementation a Zone that follows the TimeZone setting.
func inSessionZone(build func(zone *calendar.Zone) Scalar) Scalar {
	return func(call *Call) Kernel {
		zone := new(calendar.Zone)
		kernel := build(zone)(call)
		return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
			zone.Use(call.Env.Zone())
			return kernel(args, rows, out)
		}
	}
}

// inUTC runs an implementation for timestamptz on a timestamp, whose clock never changes.
func inUTC(build func(zone *calendar.Zone) Scalar) Scalar {
	return PerCall(func(*Call) Scalar { return build(calendar.In(time.UTC)) })
}

// inNamedZone runs an implementation in the zone that one of the arguments names, and hands it the others.
func inNamedZone(position int, build func(zone *calendar.Zone) Scalar) Scalar {
	return func(call *Call) Kernel {
		zone, find := new(calendar.Zone), zoneFinder(call)
		kernel := build(zone)(call)
		var others []*types.Vector
		return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
			names := types.Data[string](args[position])
			others = append(append(others[:0], args[:position]...), args[position+1:]...)
			for len(rows) > 0 {
				name, run := names[rows[0]], 1
				for run < len(rows) && names[rows[run]] == name {
					run++
				}
				named, err := find(name)
				if err != nil {
					return err
				}
				zone.UseNamed(named)
				if err := kernel(others, rows[:run], out); err != nil {
					return err
				}
				rows = rows[run:]
			}
			return nil
		}
	}
}

func (f Function) namesZone() Function {
	f.NamesZone = true
	return f
}

// zoneFinder remembers the last name, for as long as the session's zone, which has a say in it, stays the same.
func zoneFinder(call *Call) func(name string) (calendar.NamedZone, error) {
	var session *time.Location
	lookUp := func(name string) (calendar.NamedZone, error) { return calendar.FindZone(name, session) }
	find := rememberLast(lookUp)
	return func(name string) (calendar.NamedZone, error) {
		if !call.Indexed && call.Env.Zone() != session {
			session, find = call.Env.Zone(), rememberLast(lookUp)
		}
		return find(name)
	}
}

// Dates and timestamps compare with each other through these casts, so that an index on one
// serves a constant of the other.
var datetimeCasts = []Function{
	castFn(types.Date, types.Timestamp, Implicit, Unary(midnight)),
	castFn(types.Date, types.Timestamptz, Implicit, inSessionZone(instantOfDate)).zoned(),
	castFn(types.Timestamp, types.Date, Assignment, pure(calendar.DatePart)),
	castFn(types.Timestamp, types.Time, Assignment, inUTC(localTime)),
	castFn(types.Timestamp, types.Timestamptz, Implicit, inSessionZone(instantOfLocal)).zoned(),
	castFn(types.Timestamptz, types.Date, Assignment, inSessionZone(localDate)).zoned(),
	castFn(types.Timestamptz, types.Time, Assignment, inSessionZone(localTime)).zoned(),
	castFn(types.Timestamptz, types.Timestamp, Assignment, inSessionZone(localTimestamp)).zoned(),
	castFn(types.Time, types.Interval, Implicit, pure(func(clock int64) calendar.Interval {
		return calendar.Interval{Micros: clock}
	})),
	castFn(types.Interval, types.Time, Assignment, Unary(func(v calendar.Interval) (int64, error) {
		return calendar.AddToClock(0, v)
	})),
}

func midnight(date int64) (int64, error) { return calendar.Join(date, 0) }

func instantOfLocal(zone *calendar.Zone) Scalar { return Unary(zone.NamedInstant) }

func instantOfDate(zone *calendar.Zone) Scalar {
	return Unary(func(date int64) (int64, error) {
		local, err := midnight(date)
		if err != nil {
			return 0, err
		}
		return zone.Instant(local)
	})
}

func instantOfDateAndTime(zone *calendar.Zone) Scalar {
	return Binary(func(date, clock int64) (int64, error) {
		local, err := calendar.Join(date, clock)
		if err != nil {
			return 0, err
		}
		return zone.Instant(local)
	})
}

func localTimestamp(zone *calendar.Zone) Scalar {
	return Unary(func(instant int64) (int64, error) { return calendar.Shift(zone.NamedLocal(instant), 0) })
}

func localDate(zone *calendar.Zone) Scalar {
	return pure(func(instant int64) int64 { return calendar.DatePart(zone.Local(instant)) })
}

func localTime(zone *calendar.Zone) Scalar {
	return OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		if !calendar.IsFinite(args[0].Int()) {
			return types.Null, nil
		}
		_, clock := calendar.Split(zone.Local(args[0].Int()))
		return types.Int(clock), nil
	})
}

// zoneFunctions stand behind AT TIME ZONE and AT LOCAL.
var zoneFunctions = []Function{
	fn("timezone", types.Timestamp, inNamedZone(0, localTimestamp), types.Text, types.Timestamptz).namesZone(),
	fn("timezone", types.Timestamptz, inNamedZone(0, instantOfLocal), types.Text, types.Timestamp).namesZone(),
	fn("timezone", types.Timestamp, shiftByOffset(1), types.Interval, types.Timestamptz),
	fn("timezone", types.Timestamptz, shiftByOffset(-1), types.Interval, types.Timestamp),
	fn("timezone", types.Timestamp, inSessionZone(localTimestamp), types.Timestamptz).zoned(),
	fn("timezone", types.Timestamptz, inSessionZone(instantOfLocal), types.Timestamp).zoned(),
}

func shiftByOffset(sign int64) Scalar {
	return Binary(func(zone calendar.Interval, timestamp int64) (int64, error) {
		offset, err := calendar.OffsetOf(zone)
		if err != nil {
			return 0, err
		}
		return calendar.Shift(timestamp, sign*offset)
	})
}

var clockFunctions = []Function{
	fn("now", types.Timestamptz, readClock(Env.Now)).stable(),
	fn("transaction_timestamp", types.Timestamptz, readClock(Env.Now)).stable(),
	fn("statement_timestamp", types.Timestamptz, readClock(Env.StatementStart)).stable(),
	fn("clock_timestamp", types.Timestamptz, readClock(func(Env) time.Time { return time.Now() })).volatile(),
	fn("timeofday", types.Text, OnValues(func(call *Call, _ []types.Value) (types.Value, error) {
		return types.Of(time.Now().In(call.Env.Zone()).Format("Mon Jan 02 15:04:05.000000 2006 MST")), nil
	})).volatile(),
}

func readClock(read func(env Env) time.Time) Scalar {
	return OnValues(func(call *Call, _ []types.Value) (types.Value, error) {
		return types.Int(calendar.FromTime(read(call.Env))), nil
	})
}

var datetimeConstructors = []Function{
	fn("make_date", types.Date, Ternary(calendar.MakeDate), types.Int4, types.Int4, types.Int4).
		named("year", "month", "day"),
	fn("make_time", types.Time, Ternary(calendar.MakeTime), types.Int4, types.Int4, types.Float8).
		named("hour", "min", "sec"),
	timestampConstructor("make_timestamp", types.Timestamp, inUTC(makeInstant)),
	timestampConstructor("make_timestamptz", types.Timestamptz, inSessionZone(makeInstant)).zoned(),
	timestampConstructor("make_timestamptz", types.Timestamptz, OnValues(makeInstantInZone), types.Text),
	fn("make_interval", types.Interval, OnValues(makeInterval),
		types.Int4, types.Int4, types.Int4, types.Int4, types.Int4, types.Int4, types.Float8).
		named("years", "months", "weeks", "days", "hours", "mins", "secs").
		defaults(types.Int(0), types.Int(0), types.Int(0), types.Int(0), types.Int(0), types.Int(0), types.Of(0.0)),
	fn("timestamp", types.Timestamp, Binary(calendar.Join), types.Date, types.Time),
	fn("timestamptz", types.Timestamptz, inSessionZone(instantOfDateAndTime), types.Date, types.Time).zoned(),
	fn("to_timestamp", types.Timestamptz, Unary(calendar.FromUnix), types.Float8),
}

func timestampConstructor(name string, result *types.Type, scalar Scalar, zone ...*types.Type) Function {
	args := append([]*types.Type{types.Int4, types.Int4, types.Int4, types.Int4, types.Int4, types.Float8}, zone...)
	names := []string{"year", "month", "mday", "hour", "min", "sec", "timezone"}
	return fn(name, result, scalar, args...).named(names[:len(args)]...)
}

func makeInstant(zone *calendar.Zone) Scalar {
	return OnValues(func(_ *Call, args []types.Value) (types.Value, error) { return instantFromFields(zone, args) })
}

func makeInstantInZone(call *Call, args []types.Value) (types.Value, error) {
	named, err := calendar.FindZoneOrOffset(args[6].Text(), call.Env.Zone())
	if err != nil {
		return types.Null, err
	}
	zone := new(calendar.Zone)
	zone.UseNamed(named)
	return instantFromFields(zone, args)
}

func instantFromFields(zone *calendar.Zone, args []types.Value) (types.Value, error) {
	date, err := calendar.MakeDate(args[0].Int(), args[1].Int(), args[2].Int())
	if err != nil {
		return types.Null, err
	}
	clock, err := calendar.MakeTime(args[3].Int(), args[4].Int(), args[5].Float())
	if err != nil {
		return types.Null, err
	}
	local, err := calendar.Join(date, clock)
	if err != nil {
		return types.Null, err
	}
	instant, err := zone.NamedInstant(local)
	return types.Int(instant), err
}

func makeInterval(_ *Call, args []types.Value) (types.Value, error) {
	months := args[0].Int()*12 + args[1].Int()
	days := args[2].Int()*7 + args[3].Int()
	minutes := args[4].Int()*60 + args[5].Int()
	v, err := calendar.MakeInterval(months, days, minutes, args[6].Float())
	return types.Of(v), err
}
