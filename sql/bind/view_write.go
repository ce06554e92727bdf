package bind

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
)

// writeThrough turns a write to a view into one to the table beneath, with the view owner's rights.
func (b *binder) writeThrough(item *fromItem, need catalog.Privilege) *writeTarget {
	defer inStoredText()
	view := item.table
	stmt, inner := parseQuery(*view.Query()).GetSelectStmt(), b.enterView(view)
	refusal := problem(pgerr.ObjectNotInPrerequisiteState, nowhere, "cannot write to view \"%s\"", view.Name).
		hint("Only a view that filters and projects one table can be written to.")
	if len(stmt.FromClause) != 1 || stmt.FromClause[0].GetRangeVar() == nil || stmt.WithClause != nil ||
		stmt.HavingClause != nil ||
		len(stmt.DistinctClause)+len(stmt.GroupClause) > 0 || stmt.LimitCount != nil || stmt.LimitOffset != nil {
		panic(refusal)
	}
	t := inner.writeTarget(stmt.FromClause[0].GetRangeVar(), need)
	s := newScope(nil).seeing(t.item)
	t.visible = plan.And(t.visible, inner.where(stmt.WhereClause, s, false))
	targets := inner.targets(&stmt.TargetList, s.in("the select list", permitAll))
	if len(s.level.aggregates)+len(s.level.windows)+len(s.level.sets) > 0 {
		panic(refusal)
	}
	for i := range item.fields {
		item.fields[i].expr = inner.known(targets[i].expr)
		item.row[i] = item.fields[i].expr
	}
	t.item = item
	b.addViewDefaults(t)
	return t
}

func (b *binder) addViewDefaults(t *writeTarget) {
	for i, column := range t.item.table.Columns {
		position := slices.Index(exprsOf(t.row), t.item.fields[i].expr)
		if column.Default == nil || position < 0 {
			continue
		}
		if t.viewDefaults == nil {
			t.viewDefaults = map[int]plan.Expr{}
		}
		t.viewDefaults[position] = b.defaultValue(t.item.table, i)
	}
}
