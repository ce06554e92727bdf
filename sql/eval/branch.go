package eval

import (
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// choice is CASE. results has one more entry than conditions: the ELSE.
type choice struct {
	conditions []condition
	results    []Node
	rest       types.Selection
	out        *types.Vector
}

func (c *compiler) choice(e *plan.Case) Node {
	node := &choice{out: types.NewVector(e.Type())}
	for _, when := range e.Whens {
		node.conditions = append(node.conditions, conditionOf(c.compile(when.If)))
		node.results = append(node.results, c.compile(when.Then))
	}
	node.results = append(node.results, c.compile(e.Else))
	return node
}

func (c *choice) Eval(input []*types.Vector, rows types.Selection) (_ *types.Vector, err error) {
	c.out.Reset(rows.Span())
	for branch := 0; len(rows) > 0; branch++ {
		taken := rows
		if branch < len(c.conditions) {
			if taken, err = c.conditions[branch].filter(input, rows); err != nil {
				return nil, err
			}
		}
		if len(taken) == 0 {
			continue
		}
		values, err := c.results[branch].Eval(input, taken)
		if err != nil {
			return nil, err
		}
		c.out.Copy(values, taken)
		rows = subtract(rows, taken, &c.rest)
	}
	return c.out, nil
}

type coalesce struct {
	args    []Node
	missing types.Selection
	out     *types.Vector
}

func (c *coalesce) Eval(input []*types.Vector, rows types.Selection) (*types.Vector, error) {
	c.out.Reset(rows.Span())
	for _, arg := range c.args {
		values, err := arg.Eval(input, rows)
		if err != nil {
			return nil, err
		}
		c.out.Copy(values, rows)
		missing, n := room(&c.missing, len(rows)), 0
		for _, i := range rows {
			missing[n] = i
			n += count(values.Nulls[i])
		}
		rows = missing[:n]
		if n == 0 {
			break
		}
	}
	return c.out, nil
}

type let struct {
	value, body Node
	bound       letValue
}

// letValue is a use of a Let's column.
type letValue struct{ values *types.Vector }

func (c *compiler) let(e *plan.Let) Node {
	node := &let{value: c.compile(e.Value)}
	if c.lets == nil {
		c.lets = map[*plan.Column]*letValue{}
	}
	shadowed, shadows := c.lets[e.Column]
	c.lets[e.Column] = &node.bound
	node.body = c.compile(e.Body)
	delete(c.lets, e.Column)
	if shadows {
		c.lets[e.Column] = shadowed
	}
	return node
}

func (l *let) Eval(input []*types.Vector, rows types.Selection) (_ *types.Vector, err error) {
	if l.bound.values, err = l.value.Eval(input, rows); err != nil {
		return nil, err
	}
	return l.body.Eval(input, rows)
}

func (v *letValue) Eval([]*types.Vector, types.Selection) (*types.Vector, error) {
	return v.values, nil
}
