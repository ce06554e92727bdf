package system

import (
	"slices"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
)

// writableColumns says of each of a relation's columns whether a statement can assign to it. A view
// is judged by how it is read, since binding a write would take a writer's locks.
func (r *reader) writableColumns(table *catalog.Relation) []bool {
	if table.Kind() != catalog.ViewKind || table.Query() == nil {
		return slices.Repeat([]bool{bind.Writable(table) == nil}, len(table.Columns))
	}
	query, err := bind.StoredAs(r.Env, *table.Query(), catalog.BootstrapRole)
	if err != nil {
		return make([]bool, len(table.Columns))
	}
	return mapped(query.Columns, func(column *plan.Column) bool { return comesFromOneTable(query.Root, column) })
}

func (r *reader) isWritable(table *catalog.Relation) bool {
	return bind.Writable(table) == nil || slices.Contains(r.writableColumns(table), true)
}

// comesFromOneTable follows a column down through nodes that only filter, sort and project.
func comesFromOneTable(n plan.Node, column *plan.Column) bool {
	switch n := n.(type) {
	case *plan.Scan:
		return bind.Writable(n.Table) == nil
	case *plan.Filter, *plan.Sort:
		return comesFromOneTable(plan.Inputs(n)[0], column)
	case *plan.Project:
		for _, item := range n.Items {
			if source, isColumn := item.Expr.(*plan.Column); isColumn && item.Column == column {
				return comesFromOneTable(n.Input, source)
			}
		}
	}
	return false
}
