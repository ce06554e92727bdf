package optimize

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
)

// buildCost is that of keeping one row in a hash table, in the units of seekCost.
const buildCost = 2

// implementJoin chooses the method of a join whose sides are fixed.
func (o *optimizer) implementJoin(original *plan.Join) plan.Node {
	join := *original
	if join.Kind == plan.RightOuter {
		join.Kind, join.Left, join.Right = plan.LeftOuter, join.Right, join.Left
	}
	searched := join.Right
	join.Left, join.Right = o.implement(join.Left), o.implement(join.Right)
	on := plan.Conjuncts(join.On)
	if join.Lateral {
		return plan.MapNode(&join, nil, o.implementSubqueries)
	}
	if joined, rest := o.joinAtSource(join.Kind, join.Left, join.Right, on); joined != nil && rest == nil {
		return joined
	}
	leftRows, rightRows := o.rows(join.Left), o.rows(join.Right)
	if p, found := o.lookupPath(searched, on, outputSet(join.Left)); found && join.Kind != plan.FullOuter &&
		o.lookupCost(p, leftRows) < o.readCost(join.Right)+rightRows*buildCost+o.unkeyedPairs(&join) {
		return o.lookupJoin(join.Kind, join.Left, p)
	}
	if inverted := o.invertSemiJoin(original, join.Right); inverted != nil {
		return inverted
	}
	// The smaller side is the one to keep, unless the larger one is kept from run to run.
	if join.Kind == plan.LeftOuter && leftRows*buildCost*buildCost < rightRows && !isVersioned(join.Right) {
		join.Kind, join.Left, join.Right = plan.RightOuter, join.Right, join.Left
	}
	return o.buildJoin(join.Kind, join.Left, join.Right, on)
}

// unkeyedPairs is how many pairs a join must test if nothing in its condition finds a row's matches directly.
func (o *optimizer) unkeyedPairs(join *plan.Join) float64 {
	left, right := outputSet(join.Left), outputSet(join.Right)
	for _, condition := range plan.Conjuncts(join.On) {
		if _, isKey := keyPair(condition, left, right); isKey || spatialKey(condition, left, right) != nil {
			return 0
		}
	}
	return o.rows(join.Left) * o.rows(join.Right)
}

// lookupPath finds an index through which each row of the other side can search n.
func (o *optimizer) lookupPath(n plan.Node, on []plan.Expr, other plan.ColumnSet) (path, bool) {
	input, own := splitFilter(n)
	scan, ok := input.(*plan.Scan)
	if !ok || len(scan.Table.Indexes()) == 0 || slices.ContainsFunc(own, isVolatile) {
		return path{}, false
	}
	p := o.bestPath(scan, slices.Concat(own, on), wish{})
	return p, plan.OuterRefs(p.source).Meets(other)
}

func (o *optimizer) lookupJoin(kind plan.JoinKind, left plan.Node, p path) plan.Node {
	return &plan.Join{Kind: kind, Left: left, Right: o.implementExprs(p.node()), Lateral: true}
}

// joinInOrder reads one side in order and looks up the other, or gives nil. It does so only if a good
// share of that side is among the wanted rows, so that the first few of them are soon found.
func (o *optimizer) joinInOrder(join *plan.Join, wantedRows float64, want wish) plan.Node {
	const leastShare = 0.25
	sides := [][2]plan.Node{{join.Left, join.Right}}
	switch {
	case join.Lateral, join.Kind == plan.RightOuter, join.Kind == plan.FullOuter:
		return nil
	case join.Kind == plan.Inner:
		sides = append(sides, [2]plan.Node{join.Right, join.Left})
	}
	for _, side := range sides {
		read, searched := side[0], side[1]
		p, found := o.lookupPath(searched, plan.Conjuncts(join.On), outputSet(read))
		if !found || p.cost > cheapLookupCost/seekCost || wantedRows < o.rows(read)*leastShare {
			continue
		}
		if sorted := o.readInOrder(read, want); sorted != nil {
			return o.lookupJoin(join.Kind, sorted, p)
		}
	}
	return nil
}

// invertSemiJoin lets the few rows of an IN look up the many that it filters, or gives nil.
func (o *optimizer) invertSemiJoin(join *plan.Join, right plan.Node) plan.Node {
	if join.Kind != plan.Semi {
		return nil
	}
	on, left, searched := plan.Conjuncts(join.On), outputSet(join.Left), outputSet(right)
	distinct := &plan.Distinct{Input: right}
	for _, condition := range on {
		key, isKey := keyPair(condition, left, searched)
		if !isKey || plan.HasSubquery(key.Right) {
			return nil
		}
		distinct.Keys = append(distinct.Keys, key.Right)
	}
	p, found := o.lookupPath(join.Left, on, searched)
	if !found || o.lookupCost(p, o.rows(right)) >= o.readCost(o.implement(join.Left)) {
		return nil
	}
	return o.lookupJoin(plan.Inner, distinct, p)
}

// buildJoin joins implemented inputs by keeping the right one: hashed if there is an equality,
// by their envelopes if there is a spatial test, and otherwise as a list.
func (o *optimizer) buildJoin(kind plan.JoinKind, left, right plan.Node, on []plan.Expr) plan.Node {
	join := &plan.Join{Kind: kind, Left: left, Right: right}
	lefts, rights := outputSet(left), outputSet(right)
	var rest []plan.Expr
	for _, condition := range on {
		condition = o.implementSubqueries(condition)
		if key, isKey := keyPair(condition, lefts, rights); isKey {
			join.Keys = append(join.Keys, key)
		} else {
			rest = append(rest, condition)
		}
	}
	join.On = plan.And(rest...)
	for _, condition := range rest {
		if join.Keys == nil && join.Spatial == nil {
			join.Spatial = spatialKey(condition, lefts, rights)
		}
	}
	if kind == plan.Inner || kind == plan.Semi || kind == plan.RightOuter {
		hintKeys(join)
	}
	return join
}

// hintKeys tells a foreign source on the left which keys the right side has.
func hintKeys(join *plan.Join) {
	input, conditions := splitFilter(join.Left)
	scan, isForeign := input.(*plan.Foreign)
	if !isForeign {
		return
	}
	for i, key := range join.Keys {
		source, canHint := scan.Request.(plan.Absorber)
		column, isColumn := key.Left.(*plan.Column)
		if !canHint || !isColumn || key.NullsMatch || key.Right.Type().Array == nil {
			continue
		}
		seen := plan.NewColumn("keys", key.Right.Type().Array)
		if hinted := source.Hint(scan, column, seen); hinted != nil && hinted != scan {
			scan, join.Keys[i].Seen = hinted, seen
		}
	}
	join.Left = plan.Where(scan, conditions...)
}

// isVersioned reports whether n reads rows that a join need not read again on each run.
func isVersioned(n plan.Node) bool {
	input, _ := splitFilter(n)
	scan, ok := input.(*plan.Foreign)
	if ok {
		_, ok = scan.Request.(plan.Versioned)
	}
	return ok
}

// readCost is the work of producing an implemented node's rows, as far as it can be avoided.
func (o *optimizer) readCost(n plan.Node) float64 {
	input, _ := splitFilter(n)
	if scan, ok := input.(*plan.Scan); ok && scan.Access != nil && scan.Access.Index.Space != 0 {
		return o.rows(scan) * seekCost
	}
	return o.rows(input)
}
