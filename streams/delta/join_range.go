package delta

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// rangeIndex serves inequalities. Two in opposite directions say that two ranges overlap, as BETWEEN does with a
// range of one value. A range's size is the distance between the leads of its ends' keys.
type rangeIndex struct{ hasLow, hasHigh bool }

func findRanges(conditions []plan.Expr, sides [2]plan.ColumnSet) (near nearness) {
	var below, above *plan.Comparison
	for _, condition := range slices.Backward(conditions) {
		switch c, found := across(condition, sides); {
		case found && (c.Op == builtin.Less || c.Op == builtin.LessOrEqual):
			below = &c
		case found && (c.Op == builtin.Greater || c.Op == builtin.GreaterOrEqual):
			above = &c
		}
	}
	if below == nil && above == nil {
		return near
	}
	if below != nil {
		near.values = [2][]plan.Expr{{below.Subject}, {below.Value}}
	}
	if above != nil {
		near.values = [2][]plan.Expr{append(near.values[0], above.Subject), slices.Insert(near.values[1], 0, above.Value)}
	}
	near.name = "ranges"
	near.indexes = [2]index{rangeIndex{below != nil, above != nil}, rangeIndex{above != nil, below != nil}}
	return near
}

func (x rangeIndex) measure(values []*types.Vector, i int) (e extent) {
	if x.hasLow {
		e.low = values[0].AppendKey(nil, i)
	}
	if x.hasHigh {
		e.high = lists.Last(values).AppendKey(nil, i)
	}
	return e
}

// file gives class 0 to a single value, and class n to a range that is shorter than 2^(n-1).
func (x rangeIndex) file(dst []byte, e extent) []byte {
	class := 0
	switch {
	case !x.hasLow:
		return append(append(dst, 0), e.high...)
	case x.hasHigh && bytes.Compare(e.high, e.low) > 0:
		class = 1 + bits.Len64(kv.LeadOf(e.high)-kv.LeadOf(e.low))
	}
	return append(append(dst, byte(class)), e.low...)
}

func (x rangeIndex) spans(class []byte, e extent) []kv.Span {
	span, start := kv.PrefixSpan(class), e.low
	if n := lists.Last(class); n > 0 {
		start = nil
		if reach, lead := uint64(1)<<(n-1), kv.LeadOf(e.low); reach != 0 && lead > reach {
			start = binary.BigEndian.AppendUint64(nil, lead-reach)
		}
	}
	span.Start = slices.Concat(class, start)
	if x.hasLow {
		span.End = kv.PrefixEnd(slices.Concat(class, e.high))
	}
	return []kv.Span{span}
}
