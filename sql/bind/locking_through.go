package bind

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
)

// itemsBeneath puts in the place of each view and subquery what that reads.
func itemsBeneath(items []*fromItem) (beneath []*fromItem) {
	for _, item := range items {
		switch {
		case len(item.hosts) > 0:
			fail(pgerr.FeatureNotSupported, nowhere, "FOR UPDATE cannot be applied to the nullable side of an outer join")
		case item.query.from == nil:
			beneath = append(beneath, item)
		default:
			if item.table != nil {
				item.binder.authorizeColumns(item.table, catalog.Update)
			}
			beneath = append(beneath, itemsBeneath(lockableItems(item.query.from))...)
		}
	}
	return beneath
}

// reachThrough has the views and subqueries among items pass up the rows that node locks. Only the rows that
// the whole query picks are then locked, and each is judged again by the conditions on its way up.
func reachThrough(node *plan.LockRows, items []*fromItem, targets []target) {
	p := passage{locks: node.Locks, meanings: map[*plan.Column]plan.Expr{}}
	for _, item := range items {
		if item.scan != nil {
			p.open(item.scan)
		} else if item.query.from != nil {
			p.open(item.query.node)
		}
	}
	if p.reached < len(node.Locks) {
		panic(unsupported(nowhere,
			"FOR UPDATE of a view or subquery with DISTINCT, GROUP BY, LIMIT, or aggregate, window or set-returning functions"))
	}
	if node.Recheck = plan.And(p.condition, node.Recheck); node.Recheck != nil {
		node.Recheck = plan.Substitute(node.Recheck, p.meanings)
	}
	for i := range targets {
		targets[i].expr = plan.Substitute(targets[i].expr, p.meanings)
	}
}

// passage is the way from locked tables up to the query that locks them.
type passage struct {
	locks   []plan.RowLock
	reached int
	// meanings has the columns that are computed on the way, and condition what is required there, innermost first.
	meanings  map[*plan.Column]plan.Expr
	condition plan.Expr
}

// open reports whether a node's rows are, one for one, made of locked rows, and if so has it keep their columns.
func (p *passage) open(node plan.Node) (opened bool) {
	var condition plan.Expr
	switch n := node.(type) {
	case *plan.Scan:
		if opened = slices.ContainsFunc(p.locks, func(l plan.RowLock) bool { return l.Locator == n.Locator }); opened {
			p.reached++
		}
	case *plan.Barrier:
		opened = p.open(n.Input)
	case *plan.Sort:
		opened = p.open(n.Input)
	case *plan.Filter:
		opened, condition = p.open(n.Input), n.Condition
	case *plan.Join:
		left, right := p.open(n.Left), p.open(n.Right)
		if opened = left || right; n.Kind == plan.Inner {
			condition = n.On
		}
	case *plan.Project:
		if opened = p.open(n.Input); opened {
			p.widen(n)
		}
	}
	if opened {
		p.condition = plan.And(p.condition, condition)
	}
	return opened
}

// widen has a projection pass on all of its input.
func (p *passage) widen(n *plan.Project) {
	for _, item := range n.Items {
		if item.Expr != item.Column && plan.VolatilityOf(item.Expr) != builtin.Volatile {
			p.meanings[item.Column] = plan.Substitute(item.Expr, p.meanings)
		}
	}
	has := plan.SetOf(n.Output()...)
	for _, column := range n.Input.Output() {
		if !has[column] {
			n.Items = append(n.Items, plan.Item{Column: column, Expr: column})
		}
	}
}
