package flow

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// CallsVolatileRoutine reports whether an expression may run a user's function that has effects, or that sees those of
// the statement so far. Each row must then go all its way before the call is made for the next.
func CallsVolatileRoutine(e plan.Expr) bool {
	return callsDirectly(e) || plan.Contains(e, func(e plan.Expr) (calls bool) {
		if subquery, ok := e.(*plan.Subquery); ok {
			plan.Walk(subquery.Plan, func(n plan.Node) {
				calls = calls || slices.ContainsFunc(plan.Exprs(n), callsDirectly)
			})
		}
		return calls
	})
}

func callsDirectly(e plan.Expr) bool {
	return plan.Contains(e, func(e plan.Expr) bool {
		call, isCall := e.(*plan.Call)
		return isCall && (call.Func.ID != 0 && call.Func.Volatility == builtin.Volatile || call.Func.SeesEffects)
	})
}

// stepwise hands on its input's rows one at a time.
type stepwise struct {
	Operator
	rest types.Selection
	out  types.Batch
}

// pacedFor gives an input in the batches that some expressions can take.
func pacedFor(input Operator, exprs ...plan.Expr) Operator {
	if slices.ContainsFunc(exprs, CallsVolatileRoutine) {
		return &stepwise{Operator: input}
	}
	return input
}

func (s *stepwise) Open() error {
	s.rest = nil
	return s.Operator.Open()
}

func (s *stepwise) Next() (*types.Batch, error) {
	if len(s.rest) == 0 {
		batch, err := s.Operator.Next()
		if batch == nil || err != nil {
			return nil, err
		}
		s.out.Columns, s.rest = batch.Columns, batch.Rows
	}
	s.out.Rows, s.rest = s.rest[:1], s.rest[1:]
	return &s.out, nil
}
