package builtin

import (
	"math"
	"strconv"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() {
	for _, t := range integerTypes {
		register(integerCasts(t))
	}
	for _, t := range types.Builtins() {
		if t == types.Oid || t.IsReg() {
			register(oidCasts(t))
		}
	}
	for _, t := range []*types.Type{types.Text, types.Varchar, types.Bpchar} {
		register(stringCasts(t))
	}
	register(otherCasts)
}

func integerCasts(t *types.Type) []Function {
	r := rangeOf(t)
	casts := []Function{
		castFn(t, types.Float4, Implicit, pure(func(n int64) float64 { return float64(float32(n)) })),
		castFn(t, types.Float8, Implicit, pure(func(n int64) float64 { return float64(n) })),
		castFn(t, types.Numeric, Implicit, pure(decimal.FromInt)),
		castFn(types.Float4, t, Assignment, Unary(r.fromFloat)),
		castFn(types.Float8, t, Assignment, Unary(r.fromFloat)),
		castFn(types.Numeric, t, Assignment, Unary(r.fromNumeric)),
		castFn(t, types.Bytea, Explicit,
			pure(func(n int64) string { return string(t.AppendBinary(types.UTC, nil, types.Of(n))) })),
		castFn(types.Bytea, t, Explicit, Unary(r.fromBytes)),
	}
	for _, from := range integerTypes {
		switch {
		case from.Size < t.Size:
			casts = append(casts, castFn(from, t, Implicit, nil))
		case from.Size > t.Size:
			casts = append(casts, castFn(from, t, Assignment, Unary(r.narrow)))
		}
	}
	return casts
}

func (r *integerRange) fromFloat(x float64) (int64, error) {
	x = math.RoundToEven(x)
	return r.checked(int64(x), math.IsNaN(x) || x < -0x1p63 || x >= 0x1p63)
}

func (r *integerRange) fromNumeric(d decimal.Decimal) (int64, error) {
	switch {
	case d.IsNaN():
		return 0, pgerr.New(pgerr.FeatureNotSupported, "cannot convert NaN to %s", r.of)
	case d.IsInf():
		return 0, pgerr.New(pgerr.FeatureNotSupported, "cannot convert infinity to %s", r.of)
	}
	n, fits := d.Int64()
	return r.checked(n, !fits)
}

func (r *integerRange) fromBytes(data string) (n int64, _ error) {
	for i := range len(data) {
		n = n<<8 | int64(data[i])
	}
	return r.checked(wrapTo(r.of, n), len(data) > int(r.of.Size))
}

func oidCasts(t *types.Type) []Function {
	unsigned := pure(func(n int64) int64 { return int64(uint32(n)) })
	casts := []Function{
		castFn(types.Int2, t, Implicit, unsigned),
		castFn(types.Int4, t, Implicit, unsigned),
		castFn(types.Int8, t, Implicit, Unary(bigintToOID)),
		castFn(t, types.Int4, Assignment, pure(func(n int64) int64 { return wrapTo(types.Int4, n) })),
		castFn(t, types.Int8, Assignment, nil),
	}
	if t == types.Oid {
		return casts
	}
	return append(casts, castFn(types.Oid, t, Implicit, nil), castFn(t, types.Oid, Implicit, nil))
}

func bigintToOID(n int64) (int64, error) {
	if n < 0 || n > math.MaxUint32 {
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, "OID out of range")
	}
	return n, nil
}

// stringCasts converts between text, varchar or char and the types that are not among those.
func stringCasts(t *types.Type) []Function {
	toName := types.ClipName
	fromInternal := Assignment
	switch t {
	case types.Text:
		fromInternal = Implicit
	case types.Bpchar:
		toName = func(s string) string { return types.TrimPadding(types.ClipName(s)) }
	}
	return []Function{
		castFn(t, types.Name, Implicit, pure(toName)),
		castFn(types.Name, t, fromInternal, nil),
		castFn(t, types.Char, Assignment, throughText),
		castFn(types.Char, t, fromInternal, throughText),
		castFn(types.Bool, t, Assignment, pure(strconv.FormatBool)),
	}
}

var otherCasts = []Function{
	castFn(types.Float4, types.Float8, Implicit, nil),
	castFn(types.Float8, types.Float4, Assignment, Unary(func(x float64) (float64, error) {
		return checkedFloat(float64(float32(x)), isInfinite(x), x == 0)
	})),
	castFn(types.Float4, types.Numeric, Assignment,
		pure(func(x float64) decimal.Decimal { return decimal.FromFloatDigits(x, 6) })),
	castFn(types.Float8, types.Numeric, Assignment, pure(decimal.FromFloat)),
	castFn(types.Numeric, types.Float4, Implicit, throughText),
	castFn(types.Numeric, types.Float8, Implicit, Unary(numericToFloat)),

	castFn(types.Int4, types.Bool, Explicit, pure(func(n int64) bool { return n != 0 })),
	castFn(types.Bool, types.Int4, Explicit, pure(func(b bool) int64 { return types.Of(b).Int() })),
	castFn(types.Char, types.Int4, Explicit, pure(func(c string) int64 { return int64(int8((c + "\x00")[0])) })),
	castFn(types.Int4, types.Char, Explicit, Unary(func(n int64) (string, error) {
		n, err := rangeOf(types.Char).narrow(n)
		return types.CharOf(byte(n)), err
	})),

	castFn(types.Text, types.Varchar, Implicit, nil),
	castFn(types.Text, types.Bpchar, Implicit, nil),
	castFn(types.Varchar, types.Text, Implicit, nil),
	castFn(types.Varchar, types.Bpchar, Implicit, nil),
	castFn(types.Bpchar, types.Text, Implicit, pure(types.TrimPadding)),
	castFn(types.Bpchar, types.Varchar, Implicit, pure(types.TrimPadding)),
	castFn(types.NodeTree, types.Text, Implicit, nil),

	castFn(types.Text, types.Regclass, Implicit, throughText).stable(),
	castFn(types.Varchar, types.Regclass, Implicit, throughText).stable(),
	castFn(types.Regproc, types.Regprocedure, Implicit, nil),
	castFn(types.Regprocedure, types.Regproc, Implicit, nil),
}

func numericToFloat(d decimal.Decimal) (float64, error) {
	x := d.Float64()
	if isInfinite(x) && !d.IsInf() || x == 0 && !d.IsZero() {
		return 0, pgerr.New(pgerr.NumericValueOutOfRange, "\"%s\" is out of range for type double precision", d)
	}
	return x, nil
}
