// Package timetz is the type time with time zone: a time of day, and its offset from UTC.
//
// Values sort by their time in UTC, and then from east to west, so two are equal only if both parts are. One int64
// holds them in that order.
package timetz

import (
	"encoding/binary"
	"fmt"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// Type is time with time zone.
var Type = types.Declare(&types.Type{
	OID: 1266, Name: "timetz", Display: "time with time zone", Category: types.CategoryDateTime, Rep: types.RepInt,
	Size: 12,
}, 1270)

func init() {
	types.Define(Type, codec())
	builtin.Register(builtin.Comparisons(Type), builtin.MinMax(Type), functions, arithmetic(),
		builtin.Extractions(Type, hasField, field), []builtin.Function{builtin.Overlaps(Type)})
}

// The low offsetBits of a value say by how many seconds its offset is less than offsetLimit.
const (
	offsetBits  = 17
	offsetLimit = 16 * calendar.MicrosPerHour
)

// Join makes a value of a time and an offset east of UTC, both in microseconds.
func Join(clock, offset int64) (int64, error) {
	if offset <= -offsetLimit || offset >= offsetLimit {
		return 0, pgerr.New(pgerr.InvalidTimeZoneDisplacementValue, "time zone displacement out of range")
	}
	return (clock-offset)<<offsetBits | (offsetLimit-offset)/calendar.MicrosPerSecond, nil
}

// Split undoes [Join].
func Split(v int64) (clock, offset int64) {
	offset = offsetLimit - v&(1<<offsetBits-1)*calendar.MicrosPerSecond
	return v>>offsetBits + offset, offset
}

func codec() types.Codec[int64] {
	c := types.IntCodec()
	c.Parse = func(env types.Env, text string) (int64, error) {
		clock, offset, err := calendar.ParseZonedTime(text, env)
		if err != nil {
			return 0, err
		}
		return Join(clock, offset)
	}
	c.AppendText = func(_ types.Env, buf []byte, v int64) []byte {
		clock, offset := Split(v)
		return calendar.AppendZonedTime(buf, clock, offset)
	}
	// On the wire, a time is followed by its offset in seconds west of UTC.
	c.AppendBinary = func(env types.Env, buf []byte, v int64) []byte {
		clock, offset := Split(v)
		buf = types.Time.AppendBinary(env, buf, types.Of(clock))
		return binary.BigEndian.AppendUint32(buf, uint32(-offset/calendar.MicrosPerSecond))
	}
	c.ParseBinary = parseBinary
	c.ParseMod = types.Time.ParseMod
	c.Format = func(mod types.Mod) string { return fmt.Sprintf("time(%d) with time zone", mod) }
	c.Fit = func(v int64, mod types.Mod, _ bool) (int64, error) {
		clock, offset := Split(v)
		return Join(calendar.Round(clock, int(mod)), offset)
	}
	return c
}

func parseBinary(env types.Env, data []byte) (int64, error) {
	if err := types.CheckBinarySize(data, int(Type.Size)); err != nil {
		return 0, err
	}
	clock, err := types.Time.ParseBinary(env, data[:8])
	if err != nil {
		return 0, err
	}
	return Join(clock.Int(), -int64(int32(binary.BigEndian.Uint32(data[8:])))*calendar.MicrosPerSecond)
}
