package optimize

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// implement chooses how each node is carried out: access paths, join order and methods, and what
// a foreign source takes over.
func (o *optimizer) implement(n plan.Node) plan.Node {
	if o.cancelled() {
		return n
	}
	switch n := n.(type) {
	case *plan.Join:
		if reorderable(n) {
			return o.orderJoins(n)
		}
		return o.implementJoin(n)
	case *plan.Filter:
		if scan, ok := n.Input.(*plan.Scan); ok {
			return hashCorrelation(o.implementExprs(o.bestPath(scan, plan.Conjuncts(n.Condition), wish{}).node()))
		}
		return hashCorrelation(absorb(plan.MapChildren(shortlistRanks(n), o.implement)))
	case *plan.Distinct:
		return shortlistDistinct(plan.MapChildren(n, o.implement).(*plan.Distinct))
	case *plan.Sort:
		if sorted := o.readInOrder(n.Input, wish{order: n.Keys}); sorted != nil {
			return sorted
		}
	case *plan.Limit:
		return o.implementLimit(*n)
	case *plan.Aggregate:
		if extremes := o.readExtremes(n); extremes != nil {
			return extremes
		}
	}
	return absorb(plan.MapChildren(n, o.implement))
}

// implementExprs implements the subqueries of a path, whose nodes need nothing more.
func (o *optimizer) implementExprs(n plan.Node) plan.Node {
	return plan.MapNode(n, o.implementExprs, o.implementSubqueries)
}

func (o *optimizer) implementSubqueries(e plan.Expr) plan.Expr { return mapSubqueries(e, o.implement) }

// readInOrder gives the filtered rows of a table, or the first of a join, through an index that has the order, or nil.
func (o *optimizer) readInOrder(n plan.Node, want wish) plan.Node {
	input, conditions := splitFilter(n)
	if scan, ok := input.(*plan.Scan); ok {
		if p := o.bestPath(scan, conditions, want); p.sorted {
			return o.implementExprs(p.node())
		}
	}
	if join, ok := input.(*plan.Join); ok && want.limited {
		if sorted := o.joinInOrder(join, o.rows(n), want); sorted != nil {
			return plan.MapNode(plan.Where(sorted, conditions...), nil, o.implementSubqueries)
		}
	}
	return nil
}

func (o *optimizer) implementLimit(limit plan.Limit) plan.Node {
	limit.Input = o.limitWindows(&limit)
	rows := limit.Input
	locks, isLocked := rows.(*plan.LockRows)
	if isLocked {
		rows = locks.Input
	}
	if sort, ok := rows.(*plan.Sort); ok && limit.Count != nil {
		if sorted := o.readInOrder(sort.Input, wish{order: sort.Keys, limited: true}); sorted != nil {
			if isLocked {
				sorted = plan.MapNode(locks, func(plan.Node) plan.Node { return sorted }, o.implementSubqueries)
			}
			return plan.MapNode(&limit, func(plan.Node) plan.Node { return sorted }, o.implementSubqueries)
		}
	}
	implemented := plan.MapChildren(&limit, o.implement).(*plan.Limit)
	if sort, ok := implemented.Input.(*plan.Sort); ok && limit.Ties == nil {
		implemented.Input = &plan.Sort{Input: sort.Input, Keys: sort.Keys, Keep: o.rowsKept(implemented)}
	}
	return absorb(implemented)
}

// rowsKept is how many leading rows a Limit can need, or nil if that is not plain.
func (o *optimizer) rowsKept(limit *plan.Limit) plan.Expr {
	switch {
	case limit.Count == nil || !isPlain(limit.Count) || !isPlain(limit.Offset):
		return nil
	case limit.Offset == nil:
		return limit.Count
	}
	return o.simplifyStep(&plan.Call{
		Func: builtin.RowsRead, Args: []plan.Expr{limit.Count, limit.Offset}, T: types.Int8,
	})
}

// readExtremes answers an aggregate of nothing but min and max from the ends of indexes, or gives nil.
func (o *optimizer) readExtremes(aggregate *plan.Aggregate) (extremes plan.Node) {
	if len(aggregate.Keys) > 0 || aggregate.Sets != nil {
		return nil
	}
	if _, conditions := splitFilter(aggregate.Input); len(aggregate.Calls) > 1 &&
		slices.ContainsFunc(conditions, isVolatile) {
		return nil // the calls must see the same rows
	}
	for _, call := range aggregate.Calls {
		switch extreme := o.readExtreme(aggregate.Input, call); {
		case extreme == nil:
			return nil
		case extremes == nil:
			extremes = extreme
		default:
			extremes = &plan.Join{Kind: plan.Inner, Left: extremes, Right: extreme}
		}
	}
	return extremes
}

func (o *optimizer) readExtreme(input plan.Node, call plan.FuncCall) plan.Node {
	if name := call.Func.Name; name != "min" && name != "max" || call.Filter != nil {
		return nil
	}
	descending, present := call.Func.Name == "max", &plan.Test{Arg: call.Args[0], Negated: true}
	order := []plan.SortKey{{Expr: call.Args[0], Descending: descending, NullsFirst: descending}}
	table, conditions := splitFilter(input)
	sorted := o.readInOrder(plan.Where(table, append(conditions, present)...), wish{order: order, limited: true})
	if sorted == nil {
		return nil
	}
	first := &plan.Limit{Input: sorted, Count: &plan.Const{Value: types.Int(1), T: types.Int8}}
	return &plan.Aggregate{Input: first, Calls: []plan.FuncCall{call}}
}

// absorb offers a node to the foreign source directly beneath it.
func absorb(n plan.Node) plan.Node {
	switch n.(type) {
	case *plan.Filter, *plan.Aggregate, *plan.Sort, *plan.Limit:
		if scan, ok := plan.Inputs(n)[0].(*plan.Foreign); ok {
			if source, ok := scan.Request.(plan.Absorber); ok {
				return cmp.Or(source.Absorb(n, scan), n)
			}
		}
	}
	return n
}
