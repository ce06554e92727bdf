package builtin

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// Inverse says how an aggregate's result follows from a [Tally], out of which a value can be taken again.
type Inverse struct {
	// degree is the highest power of the values that the result needs.
	degree int
	result func(*exactMoments) (types.Value, error)
}

func (f Function) invertible(degree int, result func(*exactMoments) (types.Value, error)) Function {
	f.Inverse = &Inverse{degree, result}
	return f
}

func (f Function) picks(which Comparison) Function { f.Picks = which; return f }

// Tally holds the exact sums of a group's values. The zero Tally has none.
type Tally []tallyClass

// tallyClass sums some of the values. Classes are kept apart so that the last value of one leaves no trace: a
// numeric sum has as many decimals as its longest term, and NaN cannot be subtracted.
type tallyClass struct {
	// name is a scale, or one of the negative names of what is not finite.
	name, count  int64
	sum, squares decimal.Decimal
}

const (
	notANumber = -1 - iota
	plusInfinity
	minusInfinity
)

// Add puts a value that is not NULL in a tally so many times, or with a negative weight takes it out.
func (v *Inverse) Add(t *Tally, value types.Value, weight int64) error {
	var number decimal.Decimal
	var name int64
	if v.degree > 0 {
		number, name = classify(value)
	}
	i := slices.IndexFunc(*t, func(c tallyClass) bool { return c.name == name })
	if i < 0 {
		i, *t = len(*t), append(*t, tallyClass{name: name})
	}
	class := &(*t)[i]
	class.count += weight
	switch {
	case class.count == 0:
		*t = slices.Delete(*t, i, i+1)
	case name < 0:
		class.sum, class.squares = number, number.Abs()
	case v.degree > 0:
		return class.add(number, weight, v.degree)
	}
	return nil
}

func (c *tallyClass) add(number decimal.Decimal, weight int64, degree int) error {
	term, err := number.Mul(decimal.FromInt(weight))
	if err != nil {
		return err
	}
	c.sum = c.sum.Add(term)
	if degree > 1 {
		term, err = term.Mul(number)
		c.squares = c.squares.Add(term)
	}
	return err
}

func classify(value types.Value) (number decimal.Decimal, class int64) {
	switch value.Rep() {
	case types.RepInt:
		return decimal.FromInt(value.Int()), 0
	case types.RepFloat:
		number = exactDecimal(value.Float())
	case types.RepInterval:
		number = packInterval(types.As[calendar.Interval](value))
	default:
		number = types.As[decimal.Decimal](value)
		class = int64(number.Scale)
	}
	switch {
	case number.IsFinite():
		return number, class
	case number.IsNaN():
		return number, notANumber
	case number.Sign() > 0:
		return number, plusInfinity
	}
	return number, minusInfinity
}

// exactDecimal has every digit of a float, since m / 2^k is m * 5^k / 10^k.
func exactDecimal(f float64) decimal.Decimal {
	exact := new(big.Rat).SetFloat64(f)
	if exact == nil {
		return decimal.FromFloat(f)
	}
	k := exact.Denom().BitLen() - 1
	coefficient := new(big.Int).Exp(big.NewInt(5), big.NewInt(int64(k)), nil)
	return decimal.FromBig(coefficient.Mul(coefficient, exact.Num()), k)
}

// Result is the aggregate of the values in a tally.
func (v *Inverse) Result(t Tally) (types.Value, error) {
	var m exactMoments
	for _, class := range t {
		m.values.count += class.count
		m.values.carried = m.values.carried.Add(class.sum)
		m.squares.carried = m.squares.carried.Add(class.squares)
	}
	return v.result(&m)
}

// AppendStored appends the tally's stored form.
func (t Tally) AppendStored(dst []byte) []byte {
	var scratch [32]byte
	for _, class := range t {
		dst = binary.AppendVarint(binary.AppendVarint(dst, class.name), class.count)
		for _, sum := range [...]decimal.Decimal{class.sum, class.squares} {
			stored := sum.AppendStored(scratch[:0])
			dst = append(binary.AppendUvarint(dst, uint64(len(stored))), stored...)
		}
	}
	return dst
}

// LoadTally reads what AppendStored wrote, and reports whether it was well formed.
func LoadTally(stored []byte) (t Tally, ok bool) {
	for len(stored) > 0 {
		var class tallyClass
		for _, number := range [...]*int64{&class.name, &class.count} {
			value, n := binary.Varint(stored)
			if n <= 0 {
				return nil, false
			}
			*number, stored = value, stored[n:]
		}
		for _, sum := range [...]*decimal.Decimal{&class.sum, &class.squares} {
			size, n := binary.Uvarint(stored)
			if n <= 0 || size > uint64(len(stored)-n) {
				return nil, false
			}
			value, err := decimal.LoadStored(string(stored[n : n+int(size)]))
			if err != nil {
				return nil, false
			}
			*sum, stored = value, stored[n+int(size):]
		}
		t = append(t, class)
	}
	return t, true
}

func countOf(m *exactMoments) (types.Value, error) { return types.Int(m.values.count), nil }

// summed gives an exact sum's result from moments.
func summed(final func(*exactTotal) (types.Value, error)) func(*exactMoments) (types.Value, error) {
	return func(m *exactMoments) (types.Value, error) { return final(&m.values) }
}

// rounded gives a sum of floats' result from their exact sum, which is rounded once.
func rounded[F float32 | float64](
	final func(*floatTotal) (types.Value, error),
) func(*exactMoments) (types.Value, error) {
	return func(m *exactMoments) (types.Value, error) {
		exact := m.values.sum()
		sum, err := checkedFloat(float64(F(exact.Float64())), !exact.IsFinite(), true)
		if err != nil {
			return types.Null, err
		}
		return final(&floatTotal{float64(m.values.count), sum})
	}
}

// roundedSpread is the spread of floats, from their exact sums.
func (s spread) rounded(m *exactMoments) (types.Value, error) {
	count, sum := m.values.count, m.values.sum()
	moments := floatMoments{count: float64(count), deviations: math.NaN()}
	if count == 0 || !sum.IsFinite() {
		return s.float(&moments)
	}
	// The sums of floats are far too short to overflow a numeric.
	scaledSquares, _ := m.squares.sum().Mul(decimal.FromInt(count))
	squaredSum, _ := sum.Mul(sum)
	deviations, err := checkedFloat(scaledSquares.Sub(squaredSum).Float64()/moments.count, false, true)
	if err != nil {
		return types.Null, err
	}
	moments.deviations = deviations
	return s.float(&moments)
}

// fieldBits is the room for each field in a packed interval, which no sum of them can fill.
const fieldBits = 128

// packInterval makes one number of an interval's fields, so that adding such numbers adds each field.
func packInterval(v calendar.Interval) decimal.Decimal {
	if sign := v.Infinite(); sign != 0 {
		return decimal.Inf(sign)
	}
	packed := new(big.Int)
	for _, field := range [...]int64{v.Micros, int64(v.Days), int64(v.Months)} {
		packed.Lsh(packed, fieldBits).Add(packed, big.NewInt(field))
	}
	return decimal.FromBig(packed, 0)
}

// unpacked gives a sum of intervals' result from the sum of their packed forms.
func unpacked(final func(*intervalTotal) (types.Value, error)) func(*exactMoments) (types.Value, error) {
	return func(m *exactMoments) (types.Value, error) {
		total, fits := unpackInterval(m.values.sum())
		if !fits {
			return types.Null, pgerr.New(pgerr.DatetimeFieldOverflow, "interval out of range")
		}
		return final(&intervalTotal{total, m.values.count})
	}
}

func unpackInterval(sum decimal.Decimal) (v calendar.Interval, fits bool) {
	if !sum.IsFinite() {
		v, err := calendar.Interval{Days: 1}.Mul(sum.Float64())
		return v, err == nil
	}
	packed := cmp.Or(sum.Big, big.NewInt(sum.Coefficient))
	var fields [3]int64
	for i := range fields {
		// Rounding to the nearest leaves a field that may be negative.
		above := new(big.Int).Lsh(big.NewInt(1), fieldBits-1)
		above.Add(above, packed).Rsh(above, fieldBits)
		field := new(big.Int).Lsh(above, fieldBits)
		if !field.Sub(packed, field).IsInt64() {
			return v, false
		}
		fields[i], packed = field.Int64(), above
	}
	v = calendar.Interval{Months: int32(fields[0]), Days: int32(fields[1]), Micros: fields[2]}
	return v, int64(v.Months) == fields[0] && int64(v.Days) == fields[1] && v.Infinite() == 0
}
