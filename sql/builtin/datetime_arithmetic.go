package builtin

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

func init() {
	register(datetimeOperators, intervalFunctions, timestampFunctions,
		Commuted(fn("+", types.Date, Binary(calendar.AddDays), types.Date, types.Int4)),
		Commuted(fn("+", types.Timestamp, Binary(calendar.Join), types.Date, types.Time)),
		Commuted(fn("+", types.Timestamp, inUTC(addToDate), types.Date, types.Interval)),
		Commuted(fn("+", types.Time, Binary(calendar.AddToClock), types.Time, types.Interval)),
		Commuted(fn("+", types.Timestamp, inUTC(addInterval), types.Timestamp, types.Interval)),
		Commuted(fn("+", types.Timestamptz, inSessionZone(addInterval), types.Timestamptz, types.Interval).zoned()),
		Commuted(fn("*", types.Interval, Binary(calendar.Interval.Mul), types.Interval, types.Float8)),
		overlapFunctions(types.Time, Immutable, func(_ types.Env, clock int64, v calendar.Interval) (int64, error) {
			return calendar.AddToClock(clock, v)
		}),
		overlapFunctions(types.Timestamp, Immutable,
			func(_ types.Env, timestamp int64, v calendar.Interval) (int64, error) {
				return calendar.In(types.UTC.Zone()).Add(timestamp, v)
			}),
		overlapFunctions(types.Timestamptz, Zoned,
			func(env types.Env, instant int64, v calendar.Interval) (int64, error) {
				return calendar.In(env.Zone()).Add(instant, v)
			}))
}

// Commuted declares an operator with its operands in both orders.
func Commuted(operator Function) []Function {
	mirror := operator
	mirror.Args = []*types.Type{operator.Args[1], operator.Args[0]}
	mirror.Scalar = func(call *Call) Kernel {
		kernel, swapped := operator.Scalar(call), make([]*types.Vector, 2)
		return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
			swapped[0], swapped[1] = args[1], args[0]
			return kernel(swapped, rows, out)
		}
	}
	return []Function{operator, mirror}
}

var datetimeOperators = []Function{
	fn("-", types.Date, Binary(func(date, days int64) (int64, error) { return calendar.AddDays(date, -days) }),
		types.Date, types.Int4),
	fn("-", types.Int4, Binary(daysBetween), types.Date, types.Date),
	fn("-", types.Timestamp, inUTC(subtractFromDate), types.Date, types.Interval),
	fn("-", types.Time, Binary(backwards(calendar.AddToClock)), types.Time, types.Interval),
	fn("-", types.Interval, pure2(func(a, b int64) calendar.Interval { return calendar.Interval{Micros: a - b} }),
		types.Time, types.Time),
	fn("-", types.Timestamp, inUTC(subtractInterval), types.Timestamp, types.Interval),
	fn("-", types.Timestamptz, inSessionZone(subtractInterval), types.Timestamptz, types.Interval).zoned(),
	fn("-", types.Interval, Binary(calendar.Difference), types.Timestamp, types.Timestamp),
	fn("-", types.Interval, Binary(calendar.Difference), types.Timestamptz, types.Timestamptz),
	fn("+", types.Interval, Binary(calendar.Interval.Add), types.Interval, types.Interval),
	fn("-", types.Interval, Binary(calendar.Interval.Sub), types.Interval, types.Interval),
	fn("-", types.Interval, Unary(calendar.Interval.Negate), types.Interval),
	fn("/", types.Interval, Binary(calendar.Interval.Div), types.Interval, types.Float8),
}

// mover adds an interval to a date, time or timestamp.
type mover = func(from int64, v calendar.Interval) (int64, error)

func backwards(move mover) mover {
	return func(from int64, v calendar.Interval) (int64, error) {
		negated, err := v.Negate()
		if err != nil {
			return 0, err
		}
		return move(from, negated)
	}
}

func fromMidnight(move mover) mover {
	return func(date int64, v calendar.Interval) (int64, error) {
		timestamp, err := midnight(date)
		if err != nil {
			return 0, err
		}
		return move(timestamp, v)
	}
}

func addInterval(zone *calendar.Zone) Scalar      { return Binary(zone.Add) }
func subtractInterval(zone *calendar.Zone) Scalar { return Binary(backwards(zone.Add)) }
func addToDate(zone *calendar.Zone) Scalar        { return Binary(fromMidnight(zone.Add)) }
func subtractFromDate(zone *calendar.Zone) Scalar { return Binary(fromMidnight(backwards(zone.Add))) }

func daysBetween(a, b int64) (int64, error) {
	if !calendar.IsFinite(a) || !calendar.IsFinite(b) {
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
	}
	return a - b, nil
}

var intervalFunctions = []Function{
	fn("justify_hours", types.Interval, Unary(calendar.Interval.JustifyHours), types.Interval),
	fn("justify_days", types.Interval, Unary(calendar.Interval.JustifyDays), types.Interval),
	fn("justify_interval", types.Interval, Unary(calendar.Interval.Justify), types.Interval),
	fn("isfinite", types.Bool, pure(func(v calendar.Interval) bool { return v.Infinite() == 0 }), types.Interval),
	aggregateFn("sum", types.Interval, combining(foldBatches(addIntervals, intervalSum), (*intervalTotal).merge),
		types.Interval).invertible(1, unpacked(intervalSum)),
	aggregateFn("avg", types.Interval, combining(foldBatches(addIntervals, intervalAverage), (*intervalTotal).merge),
		types.Interval).invertible(1, unpacked(intervalAverage)),
}

type intervalTotal struct {
	total calendar.Interval
	count int64
}

func addIntervals(totals []intervalTotal, groups []int32, args []*types.Vector, rows types.Selection) error {
	values := types.Data[calendar.Interval](args[0])
	for _, i := range rows {
		if err := totals[groups[i]].merge(&intervalTotal{values[i], 1}); err != nil {
			return err
		}
	}
	return nil
}

func (s *intervalTotal) merge(later *intervalTotal) (err error) {
	s.count += later.count
	s.total, err = s.total.Add(later.total)
	return err
}

func intervalSum(s *intervalTotal) (types.Value, error) {
	if s.count == 0 {
		return types.Null, nil
	}
	return types.Of(s.total), nil
}

func intervalAverage(s *intervalTotal) (types.Value, error) {
	if s.count == 0 {
		return types.Null, nil
	}
	average, err := s.total.Div(float64(s.count))
	return types.Of(average), err
}

var timestampFunctions = []Function{
	fn("isfinite", types.Bool, pure(calendar.IsFinite), types.Date),
	fn("isfinite", types.Bool, pure(calendar.IsFinite), types.Timestamp),
	fn("isfinite", types.Bool, pure(calendar.IsFinite), types.Timestamptz),
	fn("age", types.Interval, Binary(calendar.Age), types.Timestamp, types.Timestamp),
	fn("age", types.Interval, inSessionZone(ageBetweenInstants), types.Timestamptz, types.Timestamptz).zoned(),
	fn("age", types.Interval, OnValues(ageToday), types.Timestamp).stable(),
	fn("age", types.Interval, OnValues(ageToday), types.Timestamptz).stable(),
	fn("date_bin", types.Timestamp, Ternary(calendar.Bin), types.Interval, types.Timestamp, types.Timestamp),
	fn("date_bin", types.Timestamptz, Ternary(calendar.Bin), types.Interval, types.Timestamptz, types.Timestamptz),
	fn("date_add", types.Timestamptz, inSessionZone(addInterval), types.Timestamptz, types.Interval).zoned(),
	fn("date_add", types.Timestamptz, inNamedZone(2, addInterval), types.Timestamptz, types.Interval, types.Text).
		namesZone(),
	fn("date_subtract", types.Timestamptz, inSessionZone(subtractInterval), types.Timestamptz, types.Interval).zoned(),
	fn("date_subtract", types.Timestamptz, inNamedZone(2, subtractInterval),
		types.Timestamptz, types.Interval, types.Text).namesZone(),
	rowsFn("generate_series", types.Timestamp, timestampSeries, types.Timestamp, types.Timestamp, types.Interval),
	rowsFn("generate_series", types.Timestamptz, timestampSeries, types.Timestamptz, types.Timestamptz,
		types.Interval).zoned(),
	rowsFn("generate_series", types.Timestamptz, timestampSeries, types.Timestamptz, types.Timestamptz,
		types.Interval, types.Text),
}

func ageBetweenInstants(zone *calendar.Zone) Scalar {
	return Binary(func(a, b int64) (calendar.Interval, error) { return calendar.Age(zone.Local(a), zone.Local(b)) })
}

// ageToday counts from the midnight that began the current date.
func ageToday(call *Call, args []types.Value) (types.Value, error) {
	zone, born := calendar.In(call.Env.Zone()), args[0].Int()
	if call.Args[0] == types.Timestamptz {
		born = zone.Local(born)
	}
	age, err := calendar.Age(calendar.Truncate(zone.Local(calendar.FromTime(call.Env.Now())), calendar.Day), born)
	return types.Of(age), err
}

func timestampSeries(call *Call, args []types.Value) (_ Generator, err error) {
	location := types.UTC.Zone()
	if len(args) > 3 {
		var named calendar.NamedZone
		named, err = calendar.FindZone(args[3].Text(), call.Env.Zone())
		location = named.Location
	} else if call.Args[0] == types.Timestamptz {
		location = call.Env.Zone()
	}
	next, last, step := args[0].Int(), args[1].Int(), types.As[calendar.Interval](args[2])
	direction := step.Compare(calendar.Interval{})
	switch {
	case err != nil:
		return nil, err
	case direction == 0:
		return nil, pgerr.New(pgerr.InvalidParameterValue, "step size cannot equal zero")
	case step.Infinite() != 0:
		return nil, pgerr.New(pgerr.InvalidParameterValue, "step size cannot be infinite")
	}
	zone := calendar.In(location)
	return func(out []*types.Vector, limit int) (n int, err error) {
		for ; n < limit && err == nil && (direction > 0 && next <= last || direction < 0 && next >= last); n++ {
			out[0].Append(types.Int(next))
			next, err = zone.Add(next, step)
		}
		return n, err
	}, nil
}

// overlapFunctions stand behind OVERLAPS, where each period has a start and an end or a length.
func overlapFunctions(
	t *types.Type, withLength Volatility, add func(types.Env, int64, calendar.Interval) (int64, error),
) []Function {
	scalar := OnValues(func(call *Call, args []types.Value) (types.Value, error) {
		for end := 1; end < len(args); end += 2 {
			if call.Args[end] != types.Interval || args[end].IsNull() {
				continue
			}
			if args[end-1].IsNull() {
				return types.Null, nil
			}
			sum, err := add(call.Env, args[end-1].Int(), types.As[calendar.Interval](args[end]))
			if err != nil {
				return types.Null, err
			}
			args[end] = types.Int(sum)
		}
		return newPeriod(args[0], args[1]).overlaps(newPeriod(args[2], args[3])), nil
	})
	var functions []Function
	for first, second := range pairs([]*types.Type{t, types.Interval}) {
		function := fn("overlaps", types.Bool, scalar, t, first, t, second).seesNull()
		if first != t || second != t {
			function.Volatility = withLength
		}
		functions = append(functions, function)
	}
	return functions
}

// Overlaps declares OVERLAPS of two starts and two ends, for a type that is held as int64.
func Overlaps(t *types.Type) Function {
	return fn("overlaps", types.Bool, OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		return newPeriod(args[0], args[1]).overlaps(newPeriod(args[2], args[3])), nil
	}), t, t, t, t).seesNull()
}

// period has its ends in order. If just one is known, that is the start.
type period struct{ start, end types.Value }

func newPeriod(a, b types.Value) period {
	if a.IsNull() || !b.IsNull() && a.Int() > b.Int() {
		return period{b, a}
	}
	return period{a, b}
}

func (p period) overlaps(q period) types.Value {
	switch {
	case p.start.IsNull() || q.start.IsNull():
		return types.Null
	case p.start.Int() > q.start.Int():
		return q.overlaps(p)
	case p.end.IsNull():
		return types.Null
	case p.start.Int() < q.start.Int() && q.start.Int() < p.end.Int():
		return types.Of(true)
	case q.end.IsNull():
		return types.Null
	}
	return types.Of(p.start.Int() == q.start.Int())
}
