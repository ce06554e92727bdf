// Package xid8 is the type of a transaction's id.
//
// An id is unsigned. It is held with its top bit flipped, so that int64's order is its own.
package xid8

import (
	"cmp"
	"encoding/binary"
	"errors"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Type is xid8.
var Type = types.Declare(&types.Type{
	OID: 5069, Name: "xid8", Category: types.CategoryUser, Rep: types.RepInt, Size: 8,
}, 271)

func init() {
	types.Define(Type, codec())
	builtin.Register(builtin.Comparisons(Type), builtin.MinMax(Type), []builtin.Function{
		builtin.CastFn(Type, types.Xid, builtin.Explicit, builtin.Pure(func(v int64) int64 { return int64(uint32(v)) })),
		builtin.Fn("xid8cmp", types.Int4, builtin.Pure2(func(a, b int64) int64 { return int64(cmp.Compare(a, b)) }),
			Type, Type),
	})
}

// Of is the value of an id.
func Of(id uint64) types.Value { return types.Int(hold(id)) }

func hold(id uint64) int64 { return int64(id ^ 1<<63) }
func id(held int64) uint64 { return uint64(held) ^ 1<<63 }

func codec() types.Codec[int64] {
	c := types.IntCodec()
	c.Parse = parse
	c.AppendText = func(_ types.Env, buf []byte, v int64) []byte { return strconv.AppendUint(buf, id(v), 10) }
	c.ParseBinary = func(_ types.Env, data []byte) (int64, error) {
		if err := types.CheckBinarySize(data, 8); err != nil {
			return 0, err
		}
		return hold(binary.BigEndian.Uint64(data)), nil
	}
	c.AppendBinary = func(_ types.Env, buf []byte, v int64) []byte { return binary.BigEndian.AppendUint64(buf, id(v)) }
	return c
}

// parse reads as C does: in octal after a zero, in hexadecimal after 0x, and counting back after a minus.
func parse(_ types.Env, text string) (int64, error) {
	digits, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	n, err := strconv.ParseUint(digits, 0, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, `value "%s" is out of range for type xid8`, text)
	case err != nil || strings.Contains(digits, "_"):
		return 0, types.ErrSyntax(Type, text)
	case negative:
		n = -n
	}
	return hold(n), nil
}
