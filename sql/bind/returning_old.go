package bind

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
)

// offerOld lets an INSERT's RETURNING name the columns of old, the row that ON CONFLICT has updated. Whatever else
// has that name keeps it. Elsewhere, and in stored text, old is not supported.
func (b *binder) offerOld(t *writeTarget, s *scope) *scope {
	name := []string{"old"}
	if t.item.table != t.table || t.viewRows != nil || b.mentions != nil || b.renamer != nil {
		return s
	}
	if b.variables != nil {
		if value, _, err := b.variables.Find(name); value != nil || err != nil {
			return s
		}
	}
	if item, _ := b.findItem(s, name, nowhere); item != nil {
		return s
	}
	t.old = b.copyColumns(t.row)
	old := newItem("old", t.old)
	old.joined, old.isOld = true, true
	return s.seeing(t.item, old)
}

// readOld counts each use of old's columns as one of the table's, so that it needs the same privilege.
func (b *binder) readOld(node plan.Node, t *writeTarget, s *scope) {
	for i, column := range t.old {
		if b.used[column] {
			b.useField(t.item.fields[i], s, nowhere)
		}
	}
	if slices.ContainsFunc(t.old, func(column *plan.Column) bool { return b.used[column] }) {
		node.(*plan.Insert).Old = t.old
	}
}
