// Package optimize rewrites a plan into one with the same rows that runs faster.
//
// Passes may reorder or add to a node's output columns. Wherever columns are matched by position
// (the result, a set operation's inputs, a subquery) the binder has put a node with a fixed
// output, usually a Project, and no pass moves that node or removes it before the last.
package optimize

import (
	"cmp"
	"context"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/storage"
)

// Env is what the optimiser needs to fold constants, match indexes and weigh scans.
type Env interface {
	builtin.Env
	Functions() *builtin.Library
	Catalog() *catalog.Catalog
	Rules(table *catalog.Relation) (*plan.Rules, error)
	Txn() *storage.Txn
	Segments() *segment.Cache
}

// optimizer is the state of one call of Tree.
type optimizer struct {
	env Env
	*estimator
	// readsForeign says that some size is a source's guess. A batch of changes, say, is mostly far smaller.
	readsForeign bool
	// blind says that no choice may depend on the tables' sizes.
	blind bool
	// err is the first failure. The passes go on, and Tree reports it.
	err error
}

// Tree returns a tree with the same output columns and rows as root.
func Tree(env Env, root plan.Node) (plan.Node, error) {
	o := &optimizer{env: env, estimator: newEstimator()}
	return o.apply(root,
		pinOutput,
		o.simplify,
		flatten,
		o.unnestSubqueries,
		o.measureTables,
		o.pushFilters,
		dissolveBarriers,
		o.implement,
		o.expandPartitions,
		pruneColumns,
	)
}

// Logical is those of Tree's rewrites that choose no way to run a tree. Its result depends on the tree alone, and
// never on statistics.
func Logical(env Env, root plan.Node) (plan.Node, error) {
	o := &optimizer{env: env, estimator: newEstimator(), blind: true}
	return o.apply(root, pinOutput, o.simplify, flatten, o.unnestSubqueries, o.pushFilters, shortlistAllRanks)
}

func (o *optimizer) apply(root plan.Node, passes ...func(plan.Node) plan.Node) (plan.Node, error) {
	for _, pass := range passes {
		root = pass(root)
		if o.cancelled() {
			break
		}
	}
	return root, o.err
}

// cancelled lets the planning of a very large query end early.
func (o *optimizer) cancelled() bool {
	cause := context.Cause(o.env.Context())
	o.err = cmp.Or(o.err, cause)
	return cause != nil
}

// pinOutput gives a tree that did not come from the binder a fixed output.
func pinOutput(root plan.Node) plan.Node {
	switch root.(type) {
	case *plan.Project, *plan.Insert, *plan.Modify, *plan.With:
		return root
	}
	return &plan.Project{Input: root, Items: plan.Pass(root.Output()...)}
}

func outputSet(n plan.Node) plan.ColumnSet { return plan.SetOf(n.Output()...) }

func isVolatile(e plan.Expr) bool { return plan.VolatilityOf(e) == builtin.Volatile }

// isPlain reports whether an expression may stand in several places of a plan.
func isPlain(e plan.Expr) bool { return !plan.HasSubquery(e) && !isVolatile(e) }

func arePlain(exprs []plan.Expr) bool {
	return !slices.ContainsFunc(exprs, func(e plan.Expr) bool { return !isPlain(e) })
}

func is[T plan.Expr](e plan.Expr) bool {
	_, ok := e.(T)
	return ok
}

// partition splits conditions into those that pass a test and the rest, each in their order.
func partition(conditions []plan.Expr, test func(plan.Expr) bool) (passed, rest []plan.Expr) {
	for _, condition := range conditions {
		if test(condition) {
			passed = append(passed, condition)
		} else {
			rest = append(rest, condition)
		}
	}
	return passed, rest
}

func containsEqual(exprs []plan.Expr, e plan.Expr) bool {
	return slices.ContainsFunc(exprs, func(other plan.Expr) bool { return plan.Equal(other, e) })
}

// splitFilter separates a node's own filter, if it has one, from what it filters.
func splitFilter(n plan.Node) (plan.Node, []plan.Expr) {
	if filter, ok := n.(*plan.Filter); ok {
		return filter.Input, plan.Conjuncts(filter.Condition)
	}
	return n, nil
}
