package optimize

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
)

// pruneColumns stops nodes from reading, computing or keeping columns that nothing uses.
func pruneColumns(root plan.Node) plan.Node { return pruner{}.whole(root) }

// pruner is the set of columns that some node seen so far uses. Nodes are visited from the top, so
// a column's users have all been seen by the time its maker is.
type pruner plan.ColumnSet

// whole keeps all of a node's output, in order.
func (p pruner) whole(n plan.Node) plan.Node {
	if !isSilentWrite(n) {
		plan.ColumnSet(p).Add(n.Output()...)
	}
	return p.prune(n)
}

func isSilentWrite(n plan.Node) bool {
	if with, ok := n.(*plan.With); ok {
		return isSilentWrite(with.Input)
	}
	modify, ok := n.(*plan.Modify)
	return ok && !modify.Returning
}

func (p pruner) prune(n plan.Node) plan.Node {
	n = plan.MapNode(p.trim(n), nil, p.use)
	switch n := n.(type) {
	case *plan.Join:
		// The right side comes first, since in a lateral join it uses the left's columns.
		join := *n
		join.Right = p.narrow(n.Right)
		join.Left = p.narrow(n.Left)
		return &join
	case *plan.Sort, *plan.Window, *plan.Shortlist:
		return plan.MapNode(n, p.narrow, nil)
	case *plan.SetOp, *plan.Recursive, *plan.Insert:
		return plan.MapNode(n, p.whole, nil)
	case *plan.With:
		return &plan.With{Shared: n.Shared, Input: p.prune(n.Input), Body: p.whole(n.Body), Writes: n.Writes}
	case *plan.Modify:
		p.reread(n.Target)
		plan.ColumnSet(p).Add(n.HasSource)
	case *plan.LockRows:
		for _, rowLock := range n.Locks {
			p.reread(rowLock.Target)
		}
	case *plan.Project:
		input := p.prune(n.Input)
		if slices.Equal(n.Items, plan.Pass(input.Output()...)) {
			return input
		}
		return &plan.Project{Input: input, Items: n.Items}
	}
	return plan.MapNode(n, p.prune, nil)
}

// reread notes that a write fetches its row again, and needs of its input only the locator.
func (p pruner) reread(target plan.Target) {
	for _, column := range target.Row {
		delete(p, column)
	}
	p[target.Locator] = true
}

// use records an expression's columns, and prunes its subqueries.
func (p pruner) use(e plan.Expr) plan.Expr {
	return plan.Rewrite(e, func(e plan.Expr) plan.Expr {
		switch e := e.(type) {
		case *plan.Column:
			p[e] = true
		case *plan.Subquery:
			if e.Kind == plan.Exists {
				return e.WithPlan(p.prune(e.Plan))
			}
			return e.WithPlan(p.whole(e.Plan))
		}
		return e
	})
}

// narrow prunes the input of a node that copies rows, and drops what the input only used itself.
func (p pruner) narrow(n plan.Node) plan.Node {
	wanted := p.used(n.Output())
	n = p.prune(n)
	if len(n.Output()) > len(wanted) {
		return &plan.Project{Input: n, Items: plan.Pass(wanted...)}
	}
	return n
}

func (p pruner) used(columns []*plan.Column) []*plan.Column {
	return atUsed(p, columns, columns)
}

// atUsed keeps the items at the positions of the columns that are used.
func atUsed[T any](p pruner, columns []*plan.Column, items []T) []T {
	kept := make([]T, 0, len(items))
	for i, item := range items {
		if p[columns[i]] {
			kept = append(kept, item)
		}
	}
	return kept
}

// trim removes the unused columns that a node makes itself.
func (p pruner) trim(n plan.Node) plan.Node {
	unused := func(call plan.FuncCall) bool { return !p[call.Column] }
	switch n := n.(type) {
	case *plan.Scan:
		scan := *n
		scan.Columns = p.used(n.Columns)
		return &scan
	case *plan.Foreign:
		scan := *n
		scan.Columns = p.used(n.Columns)
		if n.Local != nil {
			scan.Local = pruner(plan.SetOf(scan.Columns...)).prune(n.Local)
		}
		return &scan
	case *plan.SharedScan:
		return &plan.SharedScan{
			Shared: n.Shared, Columns: p.used(n.Columns), Positions: atUsed(p, n.Columns, n.Positions),
		}
	case *plan.Project:
		items := slices.DeleteFunc(slices.Clone(n.Items), func(item plan.Item) bool {
			return !p[item.Column] && !isVolatile(item.Expr)
		})
		return &plan.Project{Input: n.Input, Items: items}
	case *plan.Aggregate:
		aggregate := *n
		aggregate.Calls = slices.DeleteFunc(slices.Clone(n.Calls), unused)
		return &aggregate
	case *plan.Window:
		window := *n
		window.Calls = slices.DeleteFunc(slices.Clone(n.Calls), unused)
		return &window
	case *plan.SetOp:
		if kept := p.used(n.Columns); n.Kind == plan.Union && len(kept) < len(n.Columns) {
			union := &plan.SetOp{Kind: plan.Union, All: true, Columns: kept, Pruning: n.Pruning}
			for _, input := range n.Inputs {
				union.Inputs = append(union.Inputs, &plan.Project{
					Input: input, Items: plan.Pass(atUsed(p, n.Columns, input.Output())...),
				})
			}
			return union
		}
	}
	return n
}
