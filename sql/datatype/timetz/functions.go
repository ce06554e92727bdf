package timetz

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// A time has no date, so a zone gives it the offset of today. That makes those functions stable.
var functions = []builtin.Function{
	builtin.CastFn(types.Time, Type, builtin.Implicit, builtin.OnValues(fromTime)).With(builtin.Stable),
	builtin.CastFn(types.Timestamptz, Type, builtin.Assignment, builtin.OnValues(fromInstant)).With(builtin.Zoned),
	builtin.CastFn(Type, types.Time, builtin.Assignment, builtin.Pure(func(v int64) int64 {
		clock, _ := Split(v)
		return clock
	})),
	builtin.Fn("timestamptz", types.Timestamptz, builtin.Binary(onDate), types.Date, Type),
	builtin.Fn("timezone", Type, builtin.Binary(atInterval), types.Interval, Type),
	builtin.Fn("timezone", Type, builtin.OnValues(atZone), types.Text, Type).With(builtin.Stable),
	builtin.Fn("timezone", Type, builtin.OnValues(atZone), Type).With(builtin.Stable),
}

func arithmetic() []builtin.Function {
	return slices.Concat(
		builtin.Commuted(builtin.Fn("+", types.Timestamptz, builtin.Binary(onDate), types.Date, Type)),
		builtin.Commuted(builtin.Fn("+", Type, builtin.Binary(add), Type, types.Interval)),
		[]builtin.Function{builtin.Fn("-", Type, builtin.Binary(subtract), Type, types.Interval)})
}

func fromTime(call *builtin.Call, args []types.Value) (types.Value, error) {
	offset, err := calendar.OffsetToday(args[0].Int(), call.Env)
	if err != nil {
		return types.Null, err
	}
	v, err := Join(args[0].Int(), offset)
	return types.Of(v), err
}

func fromInstant(call *builtin.Call, args []types.Value) (types.Value, error) {
	instant := args[0].Int()
	if !calendar.IsFinite(instant) {
		return types.Null, nil
	}
	v, err := atOffset(instant, calendar.In(call.Env.Zone()).Offset(instant))
	return types.Of(v), err
}

// atOffset is what the clock shows, at an offset, so many microseconds after some midnight of UTC.
func atOffset(utc, offset int64) (int64, error) {
	_, clock := calendar.Split(utc + offset)
	return Join(clock, offset)
}

func inUTC(v int64) int64 { return v >> offsetBits }

func atInterval(zone calendar.Interval, v int64) (int64, error) {
	offset, err := calendar.OffsetOf(zone)
	if err != nil {
		return 0, err
	}
	return atOffset(inUTC(v), offset)
}

// atZone uses the session's zone unless the first argument names one.
func atZone(call *builtin.Call, args []types.Value) (types.Value, error) {
	zone := calendar.In(call.Env.Zone())
	if len(args) > 1 {
		named, err := calendar.FindZone(args[0].Text(), call.Env.Zone())
		if err != nil {
			return types.Null, err
		}
		zone.UseNamed(named)
	}
	now := calendar.FromTime(call.Env.Now())
	v, err := atOffset(inUTC(args[len(args)-1].Int()), zone.NamedLocal(now)-now)
	return types.Of(v), err
}

func onDate(date, v int64) (int64, error) {
	midnight, err := calendar.Join(date, 0)
	if err != nil {
		return 0, err
	}
	return calendar.Shift(midnight, inUTC(v))
}

func add(v int64, span calendar.Interval) (int64, error) {
	clock, offset := Split(v)
	clock, err := calendar.AddToClock(clock, span)
	if err != nil {
		return 0, err
	}
	return Join(clock, offset)
}

func subtract(v int64, span calendar.Interval) (int64, error) {
	span, err := span.Negate()
	if err != nil {
		return 0, err
	}
	return add(v, span)
}

// Slide is the operator + or - for the edge of a window's frame, which does not go round the clock. Its result is
// good only for comparing.
func Slide(operator string) *builtin.Function {
	const beyondAll = 3 * calendar.MicrosPerDay
	return new(builtin.Fn(operator, Type, builtin.Pure2(func(v int64, span calendar.Interval) int64 {
		distance := min(max(span.Micros, 0), beyondAll) << offsetBits
		if operator == "-" {
			return v - distance
		}
		return v + distance
	}), Type, types.Interval))
}

func hasField(unit calendar.Unit) bool {
	return unit < calendar.Day || unit == calendar.Epoch || unit >= calendar.Timezone
}

func field(v int64, unit calendar.Unit) calendar.Amount {
	switch clock, offset := Split(v); {
	case unit >= calendar.Timezone:
		return calendar.ExtractOffset(offset, unit)
	case unit == calendar.Epoch:
		return calendar.ExtractClock(inUTC(v), unit)
	default:
		return calendar.ExtractClock(clock, unit)
	}
}
