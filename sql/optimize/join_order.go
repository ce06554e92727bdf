package optimize

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
)

const (
	// maxExhaustive is the most inputs for which every order is tried. More are joined greedily.
	maxExhaustive = 8
	// maxGraphInputs is what fits in an inputSet. Further joins become inputs of their own.
	maxGraphInputs = 64
)

// inputSet has a bit for each input of a joinGraph.
type inputSet uint64

// joinGraph is a tree of inner joins, taken apart.
type joinGraph struct {
	*optimizer
	inputs     []*joinTree
	conditions []joinCondition
	// lookups remembers the path into an input under the conditions that some set of others allows.
	lookups map[[2]inputSet]*path
}

type joinCondition struct {
	expr  plan.Expr
	needs inputSet
	share float64
	// sides are those of an equality, or the point's and the shape's of a spatial test.
	sides   [2]inputSet
	spatial bool
}

// joinTree is a way to join a set of inputs.
type joinTree struct {
	set        inputSet
	rows, cost float64
	// An input has its logical and its implemented node. Any other tree has two sides.
	logical, node plan.Node
	left, right   *joinTree
	// lookup, if set, is how each row of left searches right.
	lookup *path
}

func reorderable(n plan.Node) bool {
	join, ok := n.(*plan.Join)
	return ok && join.Kind == plan.Inner && !join.Lateral
}

func (o *optimizer) orderJoins(root *plan.Join) plan.Node {
	g := &joinGraph{optimizer: o, lookups: map[[2]inputSet]*path{}}
	nodes, conditions := takeApart(root)
	implemented := make([]plan.Node, len(nodes))
	for i, logical := range nodes {
		implemented[i] = o.implement(logical)
	}
	if o.readsForeign {
		nodes, implemented, conditions = o.joinAtSources(nodes, implemented, conditions)
	}
	if len(nodes) == 1 {
		return absorb(plan.MapNode(plan.Where(nodes[0], conditions...), nil, o.implementSubqueries))
	}
	owners := map[*plan.Column]inputSet{}
	for i, logical := range nodes {
		node := implemented[i]
		g.inputs = append(g.inputs, &joinTree{
			set: 1 << i, rows: o.rows(node), cost: o.readCost(node), logical: logical, node: node,
		})
		for _, column := range logical.Output() {
			owners[column] = 1 << i
		}
	}
	var above []plan.Expr
	shares := joinShares{estimator: o.estimator}
	for _, e := range conditions {
		if c := describe(e, shares.next(e), owners); bits.OnesCount64(uint64(c.needs)) > 1 && !isVolatile(e) {
			g.conditions = append(g.conditions, c)
		} else {
			above = append(above, o.implementSubqueries(e))
		}
	}
	search := g.greedy
	if len(nodes) <= maxExhaustive {
		search = g.exhaustive
	}
	return plan.Where(g.build(search()), above...)
}

func takeApart(root *plan.Join) (nodes []plan.Node, conditions []plan.Expr) {
	nodes = []plan.Node{root}
	for len(nodes) < maxGraphInputs {
		i := slices.IndexFunc(nodes, reorderable)
		if i < 0 {
			break
		}
		join := nodes[i].(*plan.Join)
		nodes = slices.Replace(nodes, i, i+1, join.Left, join.Right)
		conditions = slices.Concat(plan.Conjuncts(join.On), conditions)
	}
	return nodes, conditions
}

func describe(e plan.Expr, share float64, owners map[*plan.Column]inputSet) joinCondition {
	needs := func(exprs ...plan.Expr) (set inputSet) {
		for column := range plan.Uses(exprs...) {
			set |= owners[column]
		}
		return set
	}
	c := joinCondition{expr: e, needs: needs(e), share: share}
	switch e := e.(type) {
	case *plan.Same:
		c.sides = [2]inputSet{needs(e.Left), needs(e.Right)}
	case *plan.Call:
		if at := e.Func.Spatial; at != nil {
			c.sides, c.spatial = [2]inputSet{needs(e.Args[at.X], e.Args[at.Y]), needs(e.Args[at.Shape])}, true
		} else if e.Func.Comparison == builtin.Equal {
			c.sides = [2]inputSet{needs(e.Args[0]), needs(e.Args[1])}
		}
	}
	return c
}

// joins reports whether a condition is applied where these two sets meet.
func (c *joinCondition) joins(left, right inputSet) bool {
	return c.needs&^(left|right) == 0 && c.needs&left != 0 && c.needs&right != 0
}

// indexes reports whether the condition lets a row of left find its matches in right directly.
func (c *joinCondition) indexes(left, right inputSet) bool {
	fits := func(a, b inputSet) bool { return a != 0 && b != 0 && a&^left == 0 && b&^right == 0 }
	return fits(c.sides[0], c.sides[1]) || !c.spatial && fits(c.sides[1], c.sides[0])
}

func (g *joinGraph) between(left, right inputSet) (on []plan.Expr) {
	for i := range g.conditions {
		if g.conditions[i].joins(left, right) {
			on = append(on, g.conditions[i].expr)
		}
	}
	return on
}

// pair costs the cheaper method of joining two trees in this order.
func (g *joinGraph) pair(left, right *joinTree) joinTree {
	tree := joinTree{set: left.set | right.set, rows: left.rows * right.rows, left: left, right: right}
	compared, build := tree.rows, right.rows*buildCost
	partners, keys := inputSet(0), 0.0
	for i := range g.conditions {
		if c := &g.conditions[i]; c.joins(left.set, right.set) {
			tree.rows, partners = tree.rows*c.share, partners|c.needs
			if c.indexes(left.set, right.set) {
				keys++
			}
		}
	}
	tree.rows = max(tree.rows, 1)
	if keys > 0 {
		// A further key costs as much as a further join, or a star would meet the product of its dimensions.
		work := 2*keys - 1
		compared, build = left.rows*work, build*work
	}
	build += right.cost
	if right.node != nil && isVersioned(right.node) {
		build = 0
	}
	tree.cost = left.cost + build + compared + tree.rows
	if p := g.lookup(partners&left.set, right); p != nil {
		if cost := left.cost + g.lookupCost(*p, left.rows) + tree.rows; cost < tree.cost {
			tree.cost, tree.lookup = cost, p
		}
	}
	return tree
}

func (g *joinGraph) lookup(partners inputSet, input *joinTree) *path {
	if input.logical == nil || partners == 0 {
		return nil
	}
	key := [2]inputSet{partners, input.set}
	if _, known := g.lookups[key]; !known {
		on := g.between(partners, input.set)
		others := plan.Uses(on...)
		for _, column := range input.logical.Output() {
			delete(others, column)
		}
		g.lookups[key] = nil
		if p, found := g.lookupPath(input.logical, on, others); found {
			g.lookups[key] = &p
		}
	}
	return g.lookups[key]
}

// exhaustive finds the cheapest tree for every subset of the inputs, from the smallest up.
func (g *joinGraph) exhaustive() *joinTree {
	best := make([]*joinTree, 1<<len(g.inputs))
	for _, input := range g.inputs {
		best[input.set] = input
	}
	for set := range inputSet(len(best)) {
		if bits.OnesCount64(uint64(set)) < 2 {
			continue
		}
		// The order of the text is tried first, and so wins a tie.
		for right := (set - 1) & set; right > 0; right = (right - 1) & set {
			if tree := g.pair(best[set&^right], best[right]); best[set] == nil || tree.cost < best[set].cost {
				cheapest := tree
				best[set] = &cheapest
			}
		}
	}
	return best[len(best)-1]
}

// greedy keeps making the join that yields the fewest rows, among those that have a condition.
func (g *joinGraph) greedy() *joinTree {
	trees := slices.Clone(g.inputs)
	for len(trees) > 1 {
		slices.SortStableFunc(trees, func(a, b *joinTree) int { return cmp.Compare(a.rows, b.rows) })
		best, connected := g.pair(trees[1], trees[0]), false
		for _, c := range g.conditions {
			a, b, found := twoTouched(trees, c.needs)
			if !found {
				continue
			}
			for _, tree := range []joinTree{g.pair(a, b), g.pair(b, a)} {
				if !connected || cmp.Or(cmp.Compare(tree.rows, best.rows), cmp.Compare(tree.cost, best.cost)) < 0 {
					best, connected = tree, true
				}
			}
		}
		trees = append(slices.DeleteFunc(trees, func(t *joinTree) bool { return t.set&best.set != 0 }), &best)
	}
	return trees[0]
}

// twoTouched finds the trees that hold a set's inputs, if there are exactly two.
func twoTouched(trees []*joinTree, set inputSet) (a, b *joinTree, found bool) {
	for _, tree := range trees {
		if tree.set&set != 0 {
			a, b = b, tree
		}
	}
	return a, b, a != nil && set&^(a.set|b.set) == 0
}

func (g *joinGraph) build(tree *joinTree) plan.Node {
	switch {
	case tree.node != nil:
		return tree.node
	case tree.lookup != nil:
		return g.lookupJoin(plan.Inner, g.build(tree.left), *tree.lookup)
	}
	return g.buildJoin(plan.Inner, g.build(tree.left), g.build(tree.right), g.between(tree.left.set, tree.right.set))
}
