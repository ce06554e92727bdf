package exec

import (
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/group"
	"github.com/freshetdb/freshet/sql/exec/join"
	"github.com/freshetdb/freshet/sql/exec/modify"
	"github.com/freshetdb/freshet/sql/exec/partition"
	"github.com/freshetdb/freshet/sql/exec/scan"
	"github.com/freshetdb/freshet/sql/exec/sort"
	"github.com/freshetdb/freshet/sql/exec/subquery"
	"github.com/freshetdb/freshet/sql/exec/window"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
)

// compiler picks the operator for each node of one plan.
type compiler struct {
	withs  subquery.WithQueries
	tables *join.LastingTables
}

func (c *compiler) compile(b flow.Builder, node plan.Node) flow.Operator {
	switch node.(type) {
	case *plan.Aggregate, *plan.Sort, *plan.Window:
		b.ReadsAll = true
	case *plan.Limit:
		b.ReadsAll = false
	}
	if table, condition := scanOf(node); table != nil {
		return scan.Table(b, table, condition)
	}
	if _, keepsCount := node.(*plan.Project); !keepsCount {
		b.Wanted = nil
	}
	switch n := node.(type) {
	case *plan.Foreign:
		return scan.Foreign(b, n)
	case *plan.Values:
		return scan.Values(b, n)
	case *plan.Filter:
		return b.Filter(b.Build(n.Input), n.Condition, n.Input.Output())
	case *plan.Barrier:
		return b.Build(n.Input)
	case *plan.Project:
		return b.Project(b.Build(n.Input), n)
	case *plan.Join:
		return join.New(b, n, c.tables)
	case *plan.Aggregate:
		return group.Aggregate(b, n)
	case *plan.Distinct:
		return group.Distinct(b, n)
	case *plan.Window:
		return window.New(b, n)
	case *plan.Sort:
		return sort.New(b, n)
	case *plan.Shortlist:
		return sort.Shortlist(b, n)
	case *plan.Limit:
		return newLimit(b, n)
	case *plan.SetOp:
		if n.Kind == plan.Union {
			return newUnion(b, n)
		}
		return group.Difference(b, n)
	case *plan.Expand:
		return b.Expand(b.Build(n.Input), n)
	case *plan.With:
		return c.withs.With(b, n)
	case *plan.SharedScan:
		return c.withs.Scan(b, n)
	case *plan.Recursive:
		return c.withs.Recursive(b, n)
	case *plan.Insert:
		return modify.Insert(b, n)
	case *plan.Modify:
		return modify.Change(b, n)
	case *plan.LockRows:
		return modify.LockRows(b, n)
	case *partition.Numbered:
		return partition.Numbering(b, n)
	}
	b.Fail(pgerr.Unsupported("running a %T", node))
	return nil
}

// scanOf takes apart a scan, or a filter directly above one. For any other node it gives nil.
func scanOf(node plan.Node) (table *plan.Scan, condition plan.Expr) {
	if filter, ok := node.(*plan.Filter); ok {
		node, condition = filter.Input, filter.Condition
	}
	table, _ = node.(*plan.Scan)
	return table, condition
}
