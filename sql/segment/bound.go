package segment

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// Bound is a comparison of a column with a value that is not NULL. It rules out segments by their least and greatest
// values.
type Bound struct {
	// Column is a position in Request.Columns, and Type has that column's order.
	Column int
	Type   *types.Type
	Op     builtin.Comparison
	Value  types.Value
}

func (s *Scan) rulesOut(segment *segment) bool {
	for i := range s.Bounds {
		b := &s.Bounds[i]
		if c := segment.column(s.fields[b.Column]); c != nil && !c.least.IsNull() && b.rulesOut(c.least, c.greatest) {
			return true
		}
	}
	return false
}

func (b *Bound) rulesOut(least, greatest types.Value) bool {
	low, high := b.Type.Compare(least, b.Value), b.Type.Compare(greatest, b.Value)
	mayHold := b.Op.Holds(low) || b.Op.Holds(high) || b.Op == builtin.Equal && low < 0 && high > 0
	return !mayHold
}
