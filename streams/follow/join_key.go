package follow

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// joinKey is the part of a join's condition that finds the rows which a change may match.
type joinKey struct {
	// probe is over a change, and stored over a row of the lookup table. They are either equal pair
	// by pair, or if spatial, a point's coordinates and a shape whose envelope has the point.
	probe, stored []plan.Expr
	spatial       bool
	// nullsMatch has an entry for each pair.
	nullsMatch []bool
	// filter is the conditions on the change alone.
	filter []plan.Expr

	// pattern is stored with parameters in the place of columns, and types has the type of its every
	// part. pattern is nil if the values depend on more than the row, such as settings or a function's body.
	pattern []plan.Expr
	types   []*types.Type
}

// findJoinKey reads the conditions of a tree with one inner or semi join. It gives nil if none is of use.
func findJoinKey(root plan.Node, changes, table *plan.Foreign) *joinKey {
	left, right := plan.SetOf(changes.Columns...), plan.SetOf(table.Columns...)
	var equal, spatial joinKey
	for _, condition := range conditionsOf(root) {
		if within(condition, left) {
			equal.filter = append(equal.filter, condition)
			continue
		}
		equal.addEquality(condition, left, right)
		if call, isCall := condition.(*plan.Call); isCall && call.Func.Spatial != nil {
			at := call.Func.Spatial
			x, y, shape := call.Args[at.X], call.Args[at.Y], call.Args[at.Shape]
			if within(x, left) && within(y, left) && within(shape, right) {
				spatial = joinKey{probe: []plan.Expr{x, y}, stored: []plan.Expr{shape}, spatial: true}
			}
		}
	}
	key := &equal
	if equal.stored == nil {
		spatial.filter, key = equal.filter, &spatial
	}
	if key.stored == nil {
		return nil
	}
	key.describe(table)
	return key
}

func conditionsOf(root plan.Node) (conditions []plan.Expr) {
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Filter:
			conditions = append(conditions, plan.Conjuncts(n.Condition)...)
		case *plan.Join:
			conditions = append(conditions, plan.Conjuncts(n.On)...)
		}
	})
	return conditions
}

// within reports whether an expression uses no columns but these.
func within(e plan.Expr, columns plan.ColumnSet) bool {
	for column := range plan.Uses(e) {
		if !columns[column] {
			return false
		}
	}
	return true
}

func (k *joinKey) addEquality(condition plan.Expr, left, right plan.ColumnSet) {
	same, nullsMatch := condition.(*plan.Same)
	if nullsMatch {
		condition = &plan.Call{Func: same.Equal, Args: []plan.Expr{same.Left, same.Right}, T: types.Bool}
	}
	for _, c := range plan.Comparisons(condition) {
		joins := plan.Uses(c.Subject).Meets(left) && within(c.Subject, left) && within(c.Value, right)
		if joins && c.Op == builtin.Equal && !c.List {
			k.probe, k.stored = append(k.probe, c.Subject), append(k.stored, c.Value)
			k.nullsMatch = append(k.nullsMatch, nullsMatch)
		}
	}
}

func (k *joinKey) describe(table *plan.Foreign) {
	parameters := map[*plan.Column]plan.Expr{}
	for _, column := range table.Columns {
		parameters[column] = &plan.Param{Index: int(column.ID), T: column.T}
	}
	callsUserFunction := func(e plan.Expr) bool {
		call, isCall := e.(*plan.Call)
		return isCall && call.Func.ID != 0
	}
	for _, e := range k.stored {
		if plan.VolatilityOf(e) != builtin.Immutable || plan.Contains(e, callsUserFunction) {
			k.pattern = nil
			return
		}
		k.pattern = append(k.pattern, plan.Substitute(e, parameters))
		plan.Visit(e, func(part plan.Expr) bool {
			k.types = append(k.types, part.Type())
			return true
		})
	}
}

// same reports whether one index serves both keys.
func (k *joinKey) same(other *joinKey) bool {
	return k == other || k.pattern != nil && k.spatial == other.spatial &&
		slices.EqualFunc(k.pattern, other.pattern, plan.Equal) && slices.Equal(k.types, other.types)
}

// values is the query that gives some expressions for each row of its input.
func values(input plan.Node, exprs []plan.Expr) plan.Node {
	project := &plan.Project{Input: input}
	for _, e := range exprs {
		project.Items = append(project.Items, plan.Item{Column: plan.NewColumn("key", e.Type()), Expr: e})
	}
	return project
}

// matchesNothing reports whether a change's key has a NULL that no row can match.
func (k *joinKey) matchesNothing(probe []*types.Vector, row int32) bool {
	for i, part := range probe {
		if part.Nulls[row] && (k.spatial || !k.nullsMatch[i]) {
			return true
		}
	}
	return false
}
