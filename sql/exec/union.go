package exec

import (
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// union opens each input only when the one before has ended.
type union struct {
	inputs  []flow.Operator
	current int
}

func newUnion(b flow.Builder, n *plan.SetOp) flow.Operator {
	u := &union{}
	for _, input := range n.Inputs {
		u.inputs = append(u.inputs, b.Build(input))
	}
	return u
}

func (u *union) Open() error {
	u.current = 0
	return u.inputs[0].Open()
}

func (u *union) Next() (*types.Batch, error) {
	for {
		batch, err := u.inputs[u.current].Next()
		if batch != nil || err != nil || u.current == len(u.inputs)-1 {
			return batch, err
		}
		u.Close()
		u.current++
		if err := u.inputs[u.current].Open(); err != nil {
			return nil, err
		}
	}
}

func (u *union) Close() { u.inputs[u.current].Close() }
