package optimize

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
)

const (
	// maxArms bounds an OR that is read arm by arm, since each arm's rows are tested against all before it.
	maxArms = 32
	// maxSplits bounds the ORs of one scan that are tried.
	maxSplits = 4
)

// armsOf gives the operands of an OR, or any other condition alone.
func armsOf(condition plan.Expr) (arms []plan.Expr) {
	or, ok := condition.(*plan.Logic)
	if !ok || !or.Or {
		return []plan.Expr{condition}
	}
	for _, arg := range or.Args {
		arms = append(arms, armsOf(arg)...)
	}
	return arms
}

// impliedList gives the `key IN (…)` that follows from an OR whose every arm fixes the key, or nil. It is exact if the
// arms say nothing more.
func impliedList(key, condition plan.Expr) (_ []plan.Comparison, exact bool) {
	arms := armsOf(condition)
	if len(arms) == 1 {
		return nil, false
	}
	list, exact := &plan.MakeArray{}, true
	for _, arm := range arms {
		conjuncts := plan.Conjuncts(arm)
		value := fixedValue(key, conjuncts)
		if value == nil || value.Type().Array == nil || list.T != nil && list.T != value.Type().Array {
			return nil, false
		}
		list.T, list.Args, exact = value.Type().Array, append(list.Args, value), exact && len(conjuncts) == 1
	}
	return []plan.Comparison{{Subject: key, Value: list, Op: builtin.Equal, List: true}}, exact
}

// fixedValue is what one of the conditions says that a key equals, or nil. It is never computed, since that could fail
// where an OR would have stopped at an earlier arm.
func fixedValue(key plan.Expr, conditions []plan.Expr) plan.Expr {
	for _, condition := range conditions {
		for _, c := range plan.Comparisons(condition) {
			isGiven := is[*plan.Const](c.Value) || is[*plan.Param](c.Value) || is[*plan.Column](c.Value)
			if c.Op == builtin.Equal && !c.List && isGiven && plan.Equal(c.Subject, key) {
				return c.Value
			}
		}
	}
	return nil
}

// splitPaths gives a path for each OR among the conditions whose every arm has an index.
func (o *optimizer) splitPaths(scan *plan.Scan, conditions []plan.Expr) (paths []path) {
	plain, rest := leadingPlain(conditions)
	for i, tried := 0, 0; i < len(plain) && tried < maxSplits; i++ {
		arms := armsOf(plain[i])
		if len(arms) == 1 || len(arms) > maxArms {
			continue
		}
		tried++
		union := path{table: scan, residual: rest}
		if o.split(&union, armConditions(plain[:i], arms, plain[i+1:])) {
			paths = append(paths, union)
		}
	}
	return paths
}

// armConditions gives, for each arm, the conditions of the rows that no earlier arm has. They keep their order, so that
// one still guards the next.
func armConditions(before, arms, after []plan.Expr) (branches [][]plan.Expr) {
	var notEarlier []plan.Expr
	for _, arm := range arms {
		branches = append(branches, slices.Concat(before, notEarlier, plan.Conjuncts(arm), after))
		notEarlier = append(notEarlier, &plan.Test{Arg: arm, Is: plan.IsTrue, Negated: true})
	}
	return branches
}

// split makes a path the union of an index scan for each list of conditions, if it can.
func (o *optimizer) split(whole *path, branches [][]plan.Expr) bool {
	union := &plan.SetOp{Kind: plan.Union, All: true, Columns: whole.table.Output()}
	for _, conditions := range branches {
		scan, conditions := copyScan(whole.table, conditions)
		p, _ := o.bestIndexPath(scan, conditions, wish{})
		// Rows that are the same for each outer row are better hashed once.
		if p.table.Access == nil || len(plan.OuterRefs(p.table)) == 0 && len(plan.OuterRefs(p.node())) > 0 {
			return false
		}
		union.Inputs = append(union.Inputs, p.node())
		whole.rows, whole.cost = whole.rows+p.rows, whole.cost+seekCost+p.cost
	}
	whole.source = union
	return true
}

// copyScan gives a scan with columns of its own, and conditions restated over those.
func copyScan(scan *plan.Scan, conditions []plan.Expr) (_ *plan.Scan, restated []plan.Expr) {
	copied, copies := *scan, map[*plan.Column]plan.Expr{}
	fresh := func(column *plan.Column) *plan.Column {
		twin := *column
		copies[column] = &twin
		return &twin
	}
	copied.Columns = nil
	for _, column := range scan.Columns {
		copied.Columns = append(copied.Columns, fresh(column))
	}
	if scan.Locator != nil {
		copied.Locator = fresh(scan.Locator)
	}
	for _, condition := range conditions {
		restated = append(restated, plan.Substitute(condition, copies))
	}
	return &copied, restated
}
