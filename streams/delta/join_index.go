package delta

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// index files the rows of one side of a join by what they cover: a range of values, or a box in the plane.
//
// A row is filed under its size class and then its lowest corner. So the rows of one class that overlap something
// lie in a few spans of keys, together with some that only come near. The join's condition still decides.
type index interface {
	// measure reads what row i covers from the index's values, none of which is NULL.
	measure(values []*types.Vector, i int) extent
	// file appends a row's class, which is one byte, and its corner.
	file(dst []byte, e extent) []byte
	// spans are where the rows of a class that overlap an extent are. class is the start of their keys.
	spans(class []byte, e extent) []kv.Span
}

// extent is what a row covers. A range has keys for its ends, or nil for one that it lacks.
type extent struct {
	low, high []byte
	box       box
}

// nearness is a condition of a join that its indexes serve. The zero nearness is none.
type nearness struct {
	name    string
	indexes [2]index
	// values are what each index measures.
	values [2][]plan.Expr
}

func findNearness(conditions []plan.Expr, sides [2]plan.ColumnSet) nearness {
	for _, condition := range conditions {
		if near, found := findOverlap(condition, sides); found {
			return near
		}
	}
	return findRanges(conditions, sides)
}

func (n nearness) describe(b *builder) string {
	if n.name == "" {
		return ""
	}
	return " and the " + n.name + " " + b.spell(n.values[0]...) + " and " + b.spell(n.values[1]...)
}

// search shows found the rows that may overlap an extent, among those whose keys start with keys.
func search(rows reader, in index, keys []byte, e extent, found func(member) (bool, error)) error {
	for rest := kv.PrefixSpan(keys); ; {
		first, err := rows.first(rest)
		if first.weight == 0 {
			return err
		}
		class := slices.Clip(slices.Clone(first.key[:len(keys)+1]))
		for _, span := range in.spans(class, e) {
			if err := rows.each(span, found); err != nil {
				return err
			}
		}
		rest.Start = kv.PrefixEnd(class)
	}
}
