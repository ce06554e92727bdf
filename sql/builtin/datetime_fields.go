package builtin

import (
	"math"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() { register(extractFunctions, truncateFunctions, templateFunctions) }

var extractFunctions = []Function{
	fn("extract", types.Numeric, inUTC(extracting(dateFields, exactAmount)), types.Text, types.Date),
	fn("extract", types.Numeric, inUTC(extracting(timeFields, exactAmount)), types.Text, types.Time),
	fn("extract", types.Numeric, inUTC(extracting(timestampFields, exactAmount)), types.Text, types.Timestamp),
	fn("extract", types.Numeric, inSessionZone(extracting(instantFields, exactAmount)), types.Text,
		types.Timestamptz).zoned(),
	fn("extract", types.Numeric, inUTC(extracting(intervalFields, exactAmount)), types.Text, types.Interval),
	fn("date_part", types.Float8, inUTC(extracting(midnightFields, floatAmount)), types.Text, types.Date),
	fn("date_part", types.Float8, inUTC(extracting(timeFields, floatAmount)), types.Text, types.Time),
	fn("date_part", types.Float8, inUTC(extracting(timestampFields, floatAmount)), types.Text, types.Timestamp),
	fn("date_part", types.Float8, inSessionZone(extracting(instantFields, floatAmount)), types.Text,
		types.Timestamptz).zoned(),
	fn("date_part", types.Float8, inUTC(extracting(intervalFields, floatAmount)), types.Text, types.Interval),
}

// Extractions declares extract and date_part for a type that is held as int64 and has no infinities.
func Extractions(
	t *types.Type, has func(calendar.Unit) bool, read func(int64, calendar.Unit) calendar.Amount,
) []Function {
	fields := pointFields(has, func(_ *calendar.Zone, x int64, unit calendar.Unit) calendar.Amount {
		return read(x, unit)
	})
	return []Function{
		fn("extract", types.Numeric, inUTC(extracting(fields, exactAmount)), types.Text, t),
		fn("date_part", types.Float8, inUTC(extracting(fields, floatAmount)), types.Text, t),
	}
}

// fieldReader is how extract sees one type.
type fieldReader[T types.Native] struct {
	has func(unit calendar.Unit) bool
	// An infinite value has the fields that only grow; the others are NULL.
	infinite func(x T) int
	grows    func(unit calendar.Unit) bool
	read     func(zone *calendar.Zone, x T, unit calendar.Unit) calendar.Amount
}

func pointFields(
	has func(calendar.Unit) bool, read func(*calendar.Zone, int64, calendar.Unit) calendar.Amount,
) fieldReader[int64] {
	grows := func(unit calendar.Unit) bool { return unit >= calendar.Year && unit <= calendar.ISOYear }
	return fieldReader[int64]{has: has, infinite: calendar.Infinite, grows: grows, read: read}
}

func isZoneless(unit calendar.Unit) bool { return unit < calendar.Timezone }

var (
	dateFields = pointFields(
		func(unit calendar.Unit) bool { return unit >= calendar.Day && isZoneless(unit) },
		func(_ *calendar.Zone, date int64, unit calendar.Unit) calendar.Amount {
			return calendar.Amount{Whole: calendar.ExtractDate(date, unit)}
		})
	midnightFields = pointFields(isZoneless, func(zone *calendar.Zone, date int64, unit calendar.Unit) calendar.Amount {
		if unit < calendar.Day {
			return calendar.Amount{}
		}
		return dateFields.read(zone, date, unit)
	})
	timeFields = pointFields(
		func(unit calendar.Unit) bool { return unit < calendar.Day || unit == calendar.Epoch },
		func(_ *calendar.Zone, clock int64, unit calendar.Unit) calendar.Amount {
			return calendar.ExtractClock(clock, unit)
		})
	timestampFields = pointFields(isZoneless, (*calendar.Zone).Extract)
	instantFields   = pointFields(func(calendar.Unit) bool { return true }, (*calendar.Zone).Extract)
	intervalFields  = fieldReader[calendar.Interval]{
		has:      func(unit calendar.Unit) bool { return unit <= calendar.Epoch },
		infinite: calendar.Interval.Infinite,
		grows: func(unit calendar.Unit) bool {
			return unit == calendar.Hour || unit == calendar.Day || unit >= calendar.Year
		},
		read: func(_ *calendar.Zone, v calendar.Interval, unit calendar.Unit) calendar.Amount {
			return v.Extract(unit)
		},
	}
)

// unitReader reads the names of the units that a function has for a type.
func unitReader(t *types.Type, has func(calendar.Unit) bool) func(name string) (calendar.Unit, error) {
	return rememberLast(func(name string) (calendar.Unit, error) {
		unit, err := calendar.ParseUnit(name, t.Display)
		if err == nil && !has(unit) {
			return 0, pgerr.New(pgerr.FeatureNotSupported, `unit "%s" not supported for type %s`,
				strings.ToLower(name), t)
		}
		return unit, err
	})
}

func extracting[T, R types.Native](
	fields fieldReader[T], convert func(amount calendar.Amount, infinite int) R,
) func(*calendar.Zone) Scalar {
	return func(zone *calendar.Zone) Scalar {
		return func(call *Call) Kernel {
			readUnit := unitReader(call.Args[1], fields.has)
			return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
				names, x, r := types.Data[string](args[0]), types.Data[T](args[1]), types.Data[R](out)
				for _, i := range rows {
					unit, err := readUnit(names[i])
					if err != nil {
						return err
					}
					if sign := fields.infinite(x[i]); sign != 0 {
						r[i], out.Nulls[i] = convert(calendar.Amount{}, sign), !fields.grows(unit)
					} else {
						r[i] = convert(fields.read(zone, x[i], unit), 0)
					}
				}
				return nil
			}
		}
	}
}

func exactAmount(amount calendar.Amount, infinite int) decimal.Decimal {
	whole := decimal.FromInt(amount.Whole)
	switch {
	case infinite != 0:
		return decimal.Inf(infinite)
	case amount.Per == 0:
		return whole
	case amount.Per == 1000:
		return whole.Add(decimal.New(amount.Part, 3))
	case amount.Per == calendar.MicrosPerSecond:
		return whole.Add(decimal.New(amount.Part, 6))
	}
	fraction, _ := decimal.FromInt(amount.Part).Div(decimal.FromInt(amount.Per)) // Per is not zero
	return whole.Add(fraction)
}

func floatAmount(amount calendar.Amount, infinite int) float64 {
	switch {
	case infinite != 0:
		return math.Inf(infinite)
	case amount.Per == 0:
		return float64(amount.Whole)
	}
	return float64(amount.Whole) + float64(amount.Part)/float64(amount.Per)
}

var truncateFunctions = []Function{
	fn("date_trunc", types.Timestamp, inUTC(truncateInstant), types.Text, types.Timestamp),
	fn("date_trunc", types.Timestamptz, inSessionZone(truncateInstant), types.Text, types.Timestamptz).zoned(),
	fn("date_trunc", types.Timestamptz, inNamedZone(2, truncateInstant), types.Text, types.Timestamptz, types.Text).
		namesZone(),
	fn("date_trunc", types.Interval,
		truncating(func(v calendar.Interval, unit calendar.Unit) (calendar.Interval, error) {
			return v.Truncate(unit), nil
		}), types.Text, types.Interval),
}

func truncateInstant(zone *calendar.Zone) Scalar { return truncating(zone.Truncate) }

func truncating[T types.Native](truncate func(x T, unit calendar.Unit) (T, error)) Scalar {
	return PerCall(func(call *Call) Scalar {
		t := call.Args[1]
		readUnit := unitReader(t, func(unit calendar.Unit) bool {
			return isZoneless(unit) && (unit != calendar.Week || t != types.Interval)
		})
		return Binary(func(name string, x T) (T, error) {
			unit, err := readUnit(name)
			if err != nil {
				return x, err
			}
			if unit > calendar.Millennium {
				return x, pgerr.New(pgerr.InvalidParameterValue, `unit "%s" not recognized for type %s`,
					strings.ToLower(name), t)
			}
			return truncate(x, unit)
		})
	})
}

var templateFunctions = []Function{
	fn("to_char", types.Text, withTemplate(formatByTemplate), types.Timestamp, types.Text).zoned(),
	fn("to_char", types.Text, withTemplate(formatByTemplate), types.Timestamptz, types.Text).zoned(),
	fn("to_char", types.Text, withTemplate(formatByTemplate), types.Interval, types.Text).zoned(),
	fn("to_date", types.Date,
		withTemplate(func(call *Call, template *calendar.Template, text types.Value) (types.Value, error) {
			date, err := template.ParseDate(text.Text(), call.Env)
			return types.Int(date), err
		}), types.Text, types.Text).zoned(),
	fn("to_timestamp", types.Timestamptz,
		withTemplate(func(call *Call, template *calendar.Template, text types.Value) (types.Value, error) {
			instant, err := template.ParseInstant(text.Text(), call.Env)
			return types.Int(instant), err
		}), types.Text, types.Text).zoned(),
}

// withTemplate lifts a function whose second argument is a pattern.
func withTemplate(f func(call *Call, template *calendar.Template, arg types.Value) (types.Value, error)) Scalar {
	return PerCall(func(*Call) Scalar {
		var pattern string
		template := calendar.CompileTemplate(pattern)
		return OnValues(func(call *Call, args []types.Value) (types.Value, error) {
			if args[1].Text() != pattern {
				if err := checkTemplate(args[1].Text()); err != nil {
					return types.Null, err
				}
				pattern, template = args[1].Text(), calendar.CompileTemplate(args[1].Text())
			}
			return f(call, template, args[0])
		})
	})
}

// formatByTemplate gives NULL for an infinite value or an empty pattern.
func formatByTemplate(call *Call, template *calendar.Template, arg types.Value) (_ types.Value, err error) {
	text := make([]byte, 0, 64)
	switch t, v := call.Args[0], types.As[calendar.Interval](arg); {
	case template.IsEmpty(), t == types.Interval && v.Infinite() != 0, t != types.Interval &&
		!calendar.IsFinite(arg.Int()):
		return types.Null, nil
	case t == types.Interval:
		text, err = template.FormatInterval(text, v)
	case t == types.Timestamptz:
		text, err = template.FormatTimestamp(text, arg.Int(), calendar.In(call.Env.Zone()))
	default:
		text, err = template.FormatTimestamp(text, arg.Int(), nil)
	}
	return types.Of(string(text)), err
}
