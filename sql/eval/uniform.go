package eval

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// uniform has one value for all the rows of a batch. Its vector is refilled only on a change.
type uniform struct {
	source source
	typ    *types.Type
	filled types.Value
	out    *types.Vector
}

// source is where a uniform gets its value.
type source interface {
	current() (types.Value, error)
}

func (u *uniform) Eval(_ []*types.Vector, rows types.Selection) (*types.Vector, error) {
	value, err := u.source.current()
	if err != nil {
		return nil, err
	}
	if u.out == nil {
		u.out = types.NewVector(u.typ)
	}
	if value != u.filled || u.out.Len() < rows.Span() {
		u.out.Fill(rows.Span(), value)
		u.filled = value
	}
	return u.out, nil
}

// valueOf computes a node that reads no input.
func valueOf(node Node) (types.Value, error) {
	if u, ok := node.(*uniform); ok {
		return u.source.current()
	}
	result, err := node.Eval(nil, types.All(1))
	if err != nil {
		return types.Null, err
	}
	return result.Get(0), nil
}

type constant plan.Const

func (c *constant) current() (types.Value, error) { return c.Value, nil }

type param struct {
	program *program
	index   int
}

func (p *param) current() (types.Value, error) {
	if p.index >= len(p.program.params) {
		return types.Null, pgerr.New(pgerr.UndefinedParameter, "there is no parameter $%d", p.index+1)
	}
	return p.program.params[p.index], nil
}

func (s *Slot) current() (types.Value, error) { return s.value, nil }

// hoisted is an expression that is the same for all rows. It is still computed no sooner than a
// row needs it.
type hoisted struct {
	node    Node
	program *program
	pace    pace
	run     uint64
	value   types.Value
}

func (h *hoisted) current() (types.Value, error) {
	if h.pace == perRun && h.run == h.program.started {
		return h.value, nil
	}
	value, err := valueOf(h.node)
	if err == nil {
		h.value, h.run = value, h.program.started
	}
	return value, err
}
