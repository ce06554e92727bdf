package segment

import (
	"slices"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// column is one field's values in one segment. It never changes.
type column struct {
	field *field
	// nulls is nil if there are none.
	nulls  []bool
	values values
	// least and greatest are NULL if they are not known.
	least, greatest types.Value
	bytes           int
}

// values is a way to keep a column. Few pointers are involved, so the collector has little to follow.
type values interface {
	// unpack fills a vector that has its length, its NULLs, and room for its codes.
	unpack(out *types.Vector, s *scratch) error
	bytes() int
}

// scratch is a reader's working memory.
type scratch struct {
	integers [2][types.BatchSize]int64
	stored   []byte
	// distinct and seen are for finding the values that repeat.
	distinct types.Selection
	seen     map[uint64]int32
}

func packColumn(f *field, v *types.Vector, rows int, s *scratch) *column {
	c, nulls := &column{field: f}, v.Nulls[:rows]
	if slices.Contains(nulls, true) {
		c.nulls = slices.Clone(nulls)
	}
	switch v.Type.Rep {
	case types.RepBool:
		c.values = plain[bool]{slices.Clone(types.Data[bool](v)[:rows]), 1}
	case types.RepFloat:
		c.values = plain[float64]{slices.Clone(types.Data[float64](v)[:rows]), 8}
	case types.RepInt:
		c.values = integers{packIntegers(types.Data[int64](v)[:rows], nulls)}
	case types.RepDecimal:
		c.values = packDecimals(types.Data[decimal.Decimal](v)[:rows], nulls, s)
	case types.RepText:
		c.values = f.dictionary.encode(types.Data[string](v)[:rows], nulls, s)
	}
	if c.values == nil {
		c.values = packStored(v, rows, s)
	}
	c.bytes = overheadBytes + len(c.nulls) + c.values.bytes()
	c.findExtremes(v, rows)
	return c
}

// findExtremes is for numbers and times, which tend to grow with a table's keys and are cheap to compare.
func (c *column) findExtremes(v *types.Vector, rows int) {
	rep, first := v.Type.Rep, slices.Index(v.Nulls[:rows], false)
	if first < 0 || rep != types.RepInt && rep != types.RepFloat && rep != types.RepDecimal || !v.Type.Ordered() {
		return
	}
	if packed, ok := c.values.(integers); ok {
		c.least, c.greatest = types.Int(packed.least), types.Int(packed.greatest)
		return
	}
	compare, least, greatest := v.Comparer(v), int32(first), int32(first)
	for _, i := range types.All(rows)[first:] {
		switch {
		case v.Nulls[i]:
		case compare(i, least) < 0:
			least = i
		case compare(i, greatest) > 0:
			greatest = i
		}
	}
	c.least, c.greatest = v.Get(int(least)), v.Get(int(greatest))
}

func (c *column) unpack(out *types.Vector, s *scratch) error {
	copy(out.Nulls, c.nulls)
	return c.values.unpack(out, s)
}

// plain keeps values as a vector has them.
type plain[T bool | float64] struct {
	values       []T
	bytesPerItem int
}

func (p plain[T]) bytes() int { return len(p.values) * p.bytesPerItem }

func (p plain[T]) unpack(out *types.Vector, _ *scratch) error {
	copy(types.Data[T](out), p.values)
	return nil
}

type integers struct{ packed }

func (n integers) unpack(out *types.Vector, _ *scratch) error {
	n.widen(types.Data[int64](out))
	return nil
}

// decimals keeps numbers whose digits fit in an int64. The scales take no room when they are all alike.
type decimals struct{ coefficients, scales packed }

// packDecimals gives nil if a number is too large.
func packDecimals(numbers []decimal.Decimal, nulls []bool, s *scratch) values {
	coefficients, scales := s.integers[0][:len(numbers)], s.integers[1][:len(numbers)]
	for i, number := range numbers {
		if number.Big != nil && !nulls[i] {
			return nil
		}
		coefficients[i], scales[i] = number.Coefficient, int64(number.Scale)
	}
	return &decimals{packIntegers(coefficients, nulls), packIntegers(scales, nulls)}
}

func (d *decimals) bytes() int { return d.coefficients.bytes() + d.scales.bytes() }

func (d *decimals) unpack(out *types.Vector, s *scratch) error {
	numbers := types.Data[decimal.Decimal](out)
	coefficients, scales := s.integers[0][:len(numbers)], s.integers[1][:len(numbers)]
	d.coefficients.widen(coefficients)
	d.scales.widen(scales)
	for i := range numbers {
		number := &numbers[i]
		number.Coefficient, number.Scale = coefficients[i], int32(scales[i])
		if number.Big != nil {
			number.Big = nil // a pointer is costly to write while the collector runs
		}
	}
	return nil
}
