package exec

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// union opens each input only when the one before has ended.
type union struct {
	inputs []flow.Operator
	// wanted has the positions of the inputs that this pass reads, of which current is open.
	wanted  []int
	current int

	pruning *plan.Pruning
	values  []*eval.Expr
}

func newUnion(b flow.Builder, n *plan.SetOp) flow.Operator {
	u := &union{pruning: n.Pruning}
	for i, input := range n.Inputs {
		u.inputs, u.wanted = append(u.inputs, b.Build(input)), append(u.wanted, i)
	}
	for i := 0; n.Pruning != nil && i < len(n.Pruning.Values); i++ {
		u.values = append(u.values, b.Scope.Compile(n.Pruning.Values[i], nil))
	}
	return u
}

func (u *union) Open() error {
	u.current = 0
	if u.pruning != nil {
		u.prune()
	}
	if len(u.wanted) == 0 {
		return nil
	}
	return u.input().Open()
}

// prune leaves the error of a value to the filter that has it, if a row gets that far.
func (u *union) prune() {
	known := make([]*types.Value, len(u.values))
	for i, e := range u.values {
		if value, err := e.Value(); err == nil {
			known[i] = &value
		}
	}
	u.wanted = u.pruning.Inputs(known)
}

func (u *union) input() flow.Operator { return u.inputs[u.wanted[u.current]] }

func (u *union) Next() (*types.Batch, error) {
	for len(u.wanted) > 0 {
		batch, err := u.input().Next()
		if batch != nil || err != nil || u.current == len(u.wanted)-1 {
			return batch, err
		}
		u.Close()
		u.current++
		if err := u.input().Open(); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (u *union) Close() {
	if len(u.wanted) > 0 {
		u.input().Close()
	}
}
