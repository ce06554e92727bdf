// Package lsn is the type pg_lsn, a position in a write-ahead log, written as two hexadecimal halves: 16/B374D848.
//
// A position is unsigned. It is held with its top bit flipped, so that int64's order is its own.
package lsn

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// Type is pg_lsn.
var Type = types.Declare(&types.Type{
	OID: 3220, Name: "pg_lsn", Category: types.CategoryUser, Rep: types.RepInt, Size: 8,
}, 3221)

func init() {
	types.Define(Type, codec())
	builtin.Register(builtin.Comparisons(Type), builtin.MinMax(Type), functions)
}

func hold(position uint64) int64 { return int64(position ^ 1<<63) }
func position(held int64) uint64 { return uint64(held) ^ 1<<63 }

func codec() types.Codec[int64] {
	c := types.IntCodec()
	c.Parse = parse
	c.AppendText = func(_ types.Env, buf []byte, v int64) []byte {
		return fmt.Appendf(buf, "%X/%X", position(v)>>32, uint32(v))
	}
	c.ParseBinary = func(_ types.Env, data []byte) (int64, error) {
		if err := types.CheckBinarySize(data, 8); err != nil {
			return 0, err
		}
		return hold(binary.BigEndian.Uint64(data)), nil
	}
	c.AppendBinary = func(_ types.Env, buf []byte, v int64) []byte {
		return binary.BigEndian.AppendUint64(buf, position(v))
	}
	return c
}

func parse(_ types.Env, text string) (int64, error) {
	var whole uint64
	high, low, _ := strings.Cut(text, "/")
	for _, digits := range [...]string{high, low} {
		half, err := strconv.ParseUint(digits, 16, 32)
		if err != nil || len(digits) > 8 {
			return 0, types.ErrSyntax(Type, text)
		}
		whole = whole<<32 | half
	}
	return hold(whole), nil
}

var functions = []builtin.Function{
	builtin.Fn("-", types.Numeric, builtin.Pure2(distance), Type, Type),
	builtin.Fn("pg_wal_lsn_diff", types.Numeric, builtin.Pure2(distance), Type, Type),
	builtin.Fn("+", Type, builtin.Binary(advance), Type, types.Numeric),
	builtin.Fn("+", Type, builtin.Binary(func(bytes decimal.Decimal, v int64) (int64, error) {
		return advance(v, bytes)
	}), types.Numeric, Type),
	builtin.Fn("-", Type, builtin.Binary(func(v int64, bytes decimal.Decimal) (int64, error) {
		return advance(v, bytes.Neg())
	}), Type, types.Numeric),
	builtin.Fn("pg_lsn", Type, builtin.Unary(fromNumber), types.Numeric),
}

func distance(a, b int64) decimal.Decimal { return decimal.FromInt(a).Sub(decimal.FromInt(b)) }

// origin is the position that is held as zero.
var origin = decimal.FromBig(new(big.Int).SetUint64(position(0)), 0)

func advance(v int64, bytes decimal.Decimal) (int64, error) {
	return fromNumber(decimal.FromInt(v).Add(origin).Add(bytes))
}

func fromNumber(n decimal.Decimal) (int64, error) {
	if !n.IsFinite() {
		return 0, pgerr.New(pgerr.FeatureNotSupported, "cannot convert %s to pg_lsn", n)
	}
	held, fits := n.Round(0).Sub(origin).Int64()
	if !fits {
		return 0, pgerr.New(pgerr.InvalidParameterValue, "pg_lsn out of range")
	}
	return held, nil
}
