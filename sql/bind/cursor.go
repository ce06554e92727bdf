package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// placeTargets are what a cursor's query gives beyond its columns, for WHERE CURRENT OF: the locators of the rows
// that it locks, or else that of its one table's row, if each of its rows stands for one of those.
func (b *binder) placeTargets(s *scope, t *tail, isGrouped bool) (targets []target) {
	add := func(place plan.Target) {
		targets, b.places = append(targets, target{"place", place.Locator}), append(b.places, place.Table.ID)
	}
	switch {
	case t.lock != nil:
		for _, rowLock := range t.lock.Locks {
			add(rowLock.Target)
		}
	case isGrouped || t.distinct != nil || len(s.level.windows)+len(s.level.sets) > 0:
	case len(t.order) > 0 && t.count != nil: // a locator would keep it from the column cache's short cuts
	case len(s.items) == 1 && s.items[0].scan != nil:
		add(locate(s.items[0].scan))
	}
	return targets
}

// currentRow reads the row of a write's target that a cursor is on. It has no columns yet.
func (b *binder) currentRow(current *pg.CurrentOfExpr, t *writeTarget) *plan.Foreign {
	if t.item.table.Kind() != catalog.TableKind {
		panic(unsupported(nowhere, "WHERE CURRENT OF on a view"))
	}
	variable := &pg.ColumnRef{Fields: []*pg.Node{pg.MakeStrNode(current.CursorName)}, Location: nowhere}
	name := b.variableRef(variable, newScope(nil))
	if name == nil || name.Type() != types.Refcursor {
		name = &plan.Const{Value: types.Of(current.CursorName), T: types.Text}
	}
	return &plan.Foreign{Table: t.table, Alias: t.item.alias, Args: []plan.Expr{name}, Request: b.session.CurrentRow()}
}
