package types

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

func init() {
	Define(Date, dateCodec())
	Define(Time, timeCodec())
	Define(Timestamp, timestampCodec())
	Define(Timestamptz, timestamptzCodec())
	Define(Interval, intervalCodec())
}

func dateCodec() Codec[int64] {
	c := IntCodec()
	c.Parse = func(env Env, text string) (int64, error) { return calendar.ParseDate(text, env) }
	c.AppendText = func(env Env, buf []byte, date int64) []byte {
		return calendar.AppendDate(buf, date, calendar.StyleOf(env))
	}
	// On the wire, the infinities are the ends of 32 bits.
	c.AppendBinary = func(_ Env, buf []byte, date int64) []byte {
		return appendBigEndian(buf, min(max(date, math.MinInt32), math.MaxInt32), 4)
	}
	c.ParseBinary = func(_ Env, data []byte) (int64, error) {
		if err := CheckBinarySize(data, 4); err != nil {
			return 0, err
		}
		switch date := signedBigEndian(data); date {
		case math.MaxInt32:
			return calendar.Infinity, nil
		case math.MinInt32:
			return calendar.NegativeInfinity, nil
		default:
			return calendar.CheckDate(date)
		}
	}
	return c
}

// microsCodec is what the types that count microseconds share. nameFormat has a place for the precision.
func microsCodec(nameFormat string, check func(int64) (int64, error)) Codec[int64] {
	c := IntCodec()
	c.AppendBinary = func(_ Env, buf []byte, micros int64) []byte { return appendBigEndian(buf, micros, 8) }
	c.ParseBinary = func(_ Env, data []byte) (int64, error) {
		if err := CheckBinarySize(data, 8); err != nil {
			return 0, err
		}
		return check(signedBigEndian(data))
	}
	c.ParseMod = parseSecondsPrecision
	c.Fit = func(micros int64, mod Mod, _ bool) (int64, error) { return check(calendar.Round(micros, int(mod))) }
	c.Format = func(mod Mod) string { return fmt.Sprintf(nameFormat, mod) }
	return c
}

func parseSecondsPrecision(args []int) (Mod, error) {
	if len(args) != 1 || args[0] < 0 {
		return NoMod, pgerr.New(pgerr.InvalidParameterValue, "invalid type modifier")
	}
	return Mod(min(args[0], 6)), nil
}

func timeCodec() Codec[int64] {
	c := microsCodec("time(%d) without time zone", func(clock int64) (int64, error) {
		if clock < 0 || clock > calendar.MicrosPerDay {
			return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "time out of range")
		}
		return clock, nil
	})
	c.Parse = func(env Env, text string) (int64, error) { return calendar.ParseTime(text, env) }
	c.AppendText = func(_ Env, buf []byte, clock int64) []byte { return calendar.AppendTime(buf, clock) }
	return c
}

func checkTimestamp(timestamp int64) (int64, error) {
	if !calendar.IsFinite(timestamp) {
		return timestamp, nil
	}
	return calendar.CheckTimestamp(timestamp)
}

func timestampCodec() Codec[int64] {
	c := microsCodec("timestamp(%d) without time zone", checkTimestamp)
	c.Parse = func(env Env, text string) (int64, error) { return calendar.ParseTimestamp(text, env) }
	c.AppendText = func(env Env, buf []byte, timestamp int64) []byte {
		return calendar.AppendTimestamp(buf, timestamp, calendar.StyleOf(env))
	}
	return c
}

func timestamptzCodec() Codec[int64] {
	c := microsCodec("timestamp(%d) with time zone", checkTimestamp)
	c.Parse = func(env Env, text string) (int64, error) { return calendar.ParseInstant(text, env) }
	c.AppendText = func(env Env, buf []byte, instant int64) []byte {
		return calendar.AppendInstant(buf, instant, env.Zone(), calendar.StyleOf(env))
	}
	return c
}

// An interval is stored as it travels: microseconds, days and months, big-endian.
func intervalCodec() Codec[calendar.Interval] {
	return Codec[calendar.Interval]{
		Parse: func(env Env, text string) (calendar.Interval, error) {
			return calendar.ParseInterval(text, calendar.FullRange, env)
		},
		AppendText: func(env Env, buf []byte, v calendar.Interval) []byte {
			return calendar.AppendInterval(buf, v, env)
		},
		ParseBinary: func(_ Env, data []byte) (calendar.Interval, error) {
			if err := CheckBinarySize(data, int(Interval.Size)); err != nil {
				return calendar.Interval{}, err
			}
			return unpackInterval(data), nil
		},
		AppendBinary: func(_ Env, buf []byte, v calendar.Interval) []byte { return packInterval(buf, v) },
		AppendStored: packInterval,
		LoadStored: func(data string) (calendar.Interval, error) {
			if len(data) != int(Interval.Size) {
				return calendar.Interval{}, errStoredFormat(Interval.Name)
			}
			return unpackInterval([]byte(data)), nil
		},
		Compare: calendar.Interval.Compare,
		AppendKey: func(buf []byte, v calendar.Interval) []byte {
			days, micros := v.Length()
			return AppendIntKey(AppendIntKey(buf, days), micros)
		},
		ParseMod: parseIntervalMod,
		Format:   formatIntervalType,
		Fit: func(v calendar.Interval, mod Mod, _ bool) (calendar.Interval, error) {
			return v.Restrict(splitIntervalMod(mod))
		},
	}
}

func packInterval(buf []byte, v calendar.Interval) []byte {
	buf = binary.BigEndian.AppendUint64(buf, uint64(v.Micros))
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(buf, uint32(v.Days)), uint32(v.Months))
}

func unpackInterval(data []byte) calendar.Interval {
	return calendar.Interval{
		Micros: int64(binary.BigEndian.Uint64(data)),
		Days:   int32(binary.BigEndian.Uint32(data[8:])),
		Months: int32(binary.BigEndian.Uint32(data[12:])),
	}
}

// An interval's modifier has its fields in the upper half, and its precision in the lower.
const fullPrecision = 0xffff

func splitIntervalMod(mod Mod) (fields calendar.Fields, precision int) {
	return calendar.Fields(mod >> 16), int(mod & fullPrecision)
}

// parseIntervalMod takes the fields and an optional precision, as the grammar lists them.
func parseIntervalMod(args []int) (mod Mod, err error) {
	fields, precision := calendar.Fields(args[0]), Mod(fullPrecision)
	if _, ok := fields.Words(); !ok {
		return NoMod, pgerr.New(pgerr.InvalidParameterValue, "invalid INTERVAL type modifier")
	}
	if len(args) > 1 {
		precision, err = parseSecondsPrecision(args[1:])
	}
	return Mod(fields)<<16 | precision, err
}

func formatIntervalType(mod Mod) string {
	fields, precision := splitIntervalMod(mod)
	words, _ := fields.Words()
	if precision == fullPrecision {
		return "interval" + words
	}
	return fmt.Sprintf("interval%s(%d)", words, precision)
}

// ParseInterval reads a literal such as INTERVAL '3' DAY, where the modifier says what a bare
// number counts. The result meets the modifier.
func ParseInterval(env Env, text string, mod Mod) (Value, error) {
	fields, _ := splitIntervalMod(max(mod, 0))
	v, err := calendar.ParseInterval(text, cmp.Or(fields, calendar.FullRange), env)
	if err != nil {
		return Null, err
	}
	return Interval.Fit(Of(v), mod, true)
}
