package watch

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// maxShapes keeps the number of a shape within a byte.
const maxShapes = 256

// shapes describe the rows of a result as a table, which is what encoding them takes. The last is the present one.
//
// A result gets another when the same stored row would read differently, as after an enum's label is renamed. A
// row's key has the number of its shape, so every row then leaves as the client knew it, and enters anew.
type shapes []*catalog.Relation

func shapeOf(columns []*plan.Column) *catalog.Relation {
	shape := &catalog.Relation{Header: catalog.Header{Name: "result"}, Form: &catalog.Table{}}
	for _, c := range columns {
		shape.AddColumn(catalog.Column{Name: c.Name, Type: c.T, TypeID: c.T.OID, Mod: c.Mod})
	}
	return shape
}

// with returns a copy whose present shape is next.
func (s shapes) with(next *catalog.Relation) (shapes, error) {
	last := len(s) - 1
	matches := func(match func(now, old *types.Type) bool) bool {
		return slices.EqualFunc(next.Columns, s[last].Columns, func(now, old catalog.Column) bool {
			return match(now.Type, old.Type)
		})
	}
	switch {
	case matches(extends):
		return append(s[:last:last], next), nil
	case matches(func(now, old *types.Type) bool { return now.OID == old.OID }) && len(s) < maxShapes:
		return append(slices.Clip(s), next), nil
	}
	return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "the columns of the subscribed query have changed").
		WithHint("Subscribe again.")
}

// extends reports whether a type reads every stored value of an older version as that did.
func extends(now, old *types.Type) bool {
	switch {
	case now == old:
		return true
	case now.OID != old.OID:
		return false
	case old.Elem != nil:
		return extends(now.Elem, old.Elem)
	case old.Range != nil:
		return extends(now.Range.Subtype, old.Range.Subtype)
	}
	lost := func(label types.Label) bool { return !slices.Contains(now.Labels, label) }
	return !slices.ContainsFunc(old.Labels, lost) &&
		slices.EqualFunc(now.Fields, old.Fields, func(now, old types.Field) bool { return extends(now.Type, old.Type) })
}
