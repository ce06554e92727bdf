// Package reduce restates a query in the few forms that a circuit can follow.
//
// It works in three passes. The first (basic.go) leaves only filters, projections, set-returning functions, joins,
// UNION ALL, plain aggregates, windows and WITH. The second is the optimiser's, which moves conditions down and turns
// EXISTS and IN into joins. The third (unnest.go) takes the other subqueries and the clock out of expressions.
//
// A part of the query that reads neither a table nor the clock is left as it is, for the executor.
package reduce

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Env is what reducing needs of a statement.
type Env interface {
	Functions() *builtin.Library
	Simplify(root plan.Node) (plan.Node, error)
	Formula(e plan.Expr) run.Formula
}

// Unfit is why a query can only be computed whole.
type Unfit struct{ Reason string }

func (u *Unfit) Error() string { return u.Reason }

// MaxNodes bounds a reduced tree, since reducing repeats some parts of a query.
const MaxNodes = 4000

// TooLarge is the reason for a query that passes MaxNodes.
const TooLarge = "the query has too many parts"

// Constant is rows that never change.
type Constant struct{ Rows plan.Node }

// Output implements plan.Node.
func (n *Constant) Output() []*plan.Column { return n.Rows.Output() }

// Repeat yields each row Times times, which is an int8.
type Repeat struct {
	Input plan.Node
	Times plan.Expr
}

// Output implements plan.Node.
func (n *Repeat) Output() []*plan.Column { return n.Input.Output() }

type reducer struct {
	env   Env
	nodes int
	// unfit is the first refusal. After one, what the methods return is only fit to be thrown away.
	unfit *Unfit
}

// Query reduces a bound query, or fails with an [Unfit]. The result depends on the query alone. A join in it is
// lateral only if its right side is for the executor, and an aggregate yields nothing for no rows.
func Query(env Env, root plan.Node) (plan.Node, error) {
	if function := Unsteady(root, func(f *builtin.Function) bool { return !isClock(f) }); function != nil {
		return nil, &Unfit{fmt.Sprintf("the result of %s can change while its arguments do not", function.Name)}
	}
	r := &reducer{env: env}
	root = r.unordered(root)
	if r.unfit != nil {
		return nil, r.unfit
	}
	root, err := env.Simplify(root)
	if err != nil {
		return nil, err
	}
	root = r.unnest(root)
	if r.unfit != nil {
		return nil, r.unfit
	}
	return root, nil
}

func (r *reducer) refuse(n plan.Node, reason string) plan.Node {
	if r.unfit == nil {
		r.unfit = &Unfit{reason}
	}
	return &plan.Values{Columns: n.Output()}
}

// spent counts a step, and reports whether there may be no more.
func (r *reducer) spent() bool {
	r.nodes++
	if r.nodes > 4*MaxNodes && r.unfit == nil {
		r.unfit = &Unfit{TooLarge}
	}
	return r.unfit != nil
}

// Unsteady finds a function of a tree that passes a test, among those whose result depends on more than their
// arguments and the settings.
func Unsteady(root plan.Node, test func(*builtin.Function) bool) (found *builtin.Function) {
	see := func(f *builtin.Function, result *types.Type) {
		// Reading a text as a time is steady unless the text is a word such as "now", which its user must watch for.
		readsText := f != nil && f.ID == 0 && (f.Cast != 0 && !result.IsReg() || f.WithColumns != nil)
		if found == nil && f != nil && f.Volatility > builtin.Zoned && !readsText && test(f) {
			found = f
		}
	}
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Expand:
			for _, call := range n.Calls {
				see(call.Func, types.Row)
			}
		case *plan.Aggregate:
			for _, call := range n.Calls {
				see(call.Func, call.Column.T)
			}
		}
		for _, e := range plan.Exprs(n) {
			plan.Visit(e, func(e plan.Expr) bool {
				switch e := e.(type) {
				case *plan.Call:
					see(e.Func, e.T)
				case *plan.Cast:
					see(e.Convert, e.T)
				}
				return true
			})
		}
	})
	return found
}

// varies reports whether a tree's rows can change: whether it reads a table, the clock, or shared rows from outside.
func varies(root plan.Node) (found bool) {
	read, made := map[*plan.Shared]bool{}, map[*plan.Shared]bool{}
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan, *plan.Foreign:
			found = true
		case *plan.SharedScan:
			read[n.Shared] = true
		case *plan.With:
			made[n.Shared] = true
		case *plan.Recursive:
			made[n.Shared] = true
		}
		for _, e := range plan.Exprs(n) {
			found = found || readsClock(e)
		}
	})
	for shared := range read {
		found = found || !made[shared]
	}
	return found
}

// exprVaries is varies for an expression, which may be nil.
func exprVaries(e plan.Expr) bool {
	return plan.Contains(e, func(e plan.Expr) bool {
		subquery, isSubquery := e.(*plan.Subquery)
		return isNow(e) || isSubquery && varies(subquery.Plan)
	})
}
