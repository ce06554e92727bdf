package eval

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// condition picks the rows for which an expression is true. Since NULL counts as false, it can
// drop rows sooner than evaluation could, and often needs no vector of results.
type condition interface {
	filter(input []*types.Vector, rows types.Selection) (types.Selection, error)
}

func conditionOf(node Node) condition {
	switch node := node.(type) {
	case *logic:
		args := make([]condition, len(node.args))
		for i, arg := range node.args {
			args[i] = conditionOf(arg)
		}
		if node.decisive {
			return &anyOf{args: args}
		}
		return allOf(args)
	case *call:
		if node.direct != 0 {
			return &comparison{call: node}
		}
	}
	return &whereTrue{node: node}
}

type whereTrue struct {
	node Node
	kept types.Selection
}

func (w *whereTrue) filter(input []*types.Vector, rows types.Selection) (types.Selection, error) {
	result, err := w.node.Eval(input, rows)
	if err != nil {
		return nil, err
	}
	truth, kept, n := types.Data[bool](result), room(&w.kept, len(rows)), 0
	for _, i := range rows {
		kept[n] = i
		n += count(truth[i]) &^ count(result.Nulls[i])
	}
	return kept[:n], nil
}

type allOf []condition

func (args allOf) filter(input []*types.Vector, rows types.Selection) (_ types.Selection, err error) {
	for _, arg := range args {
		rows, err = arg.filter(input, rows)
		if err != nil || len(rows) == 0 {
			return nil, err
		}
	}
	return rows, nil
}

type anyOf struct {
	args       []condition
	rest, kept types.Selection
}

func (a *anyOf) filter(input []*types.Vector, rows types.Selection) (types.Selection, error) {
	rest := rows
	for _, arg := range a.args {
		passed, err := arg.filter(input, rest)
		if err != nil {
			return nil, err
		}
		if len(passed) == len(rest) {
			return rows, nil
		}
		rest = subtract(rest, passed, &a.rest)
	}
	return subtract(rows, rest, &a.kept), nil
}

// comparesDirectly reports whether a comparison has a loop for these types.
func comparesDirectly(a, b *types.Type) bool {
	return types.SameKeys(a, b) && (a.Rep == types.RepInt || a == types.Numeric || types.SameKeys(a, types.Text))
}

// comparison filters by an ordering operator over integers, numerics or text.
type comparison struct {
	*call
	kept types.Selection
}

func (c *comparison) filter(input []*types.Vector, rows types.Selection) (types.Selection, error) {
	if err := evalAll(c.args, input, rows, c.values); err != nil {
		return nil, err
	}
	rows = WithoutNulls(c.values, rows, &c.kept)
	a, b, kept := c.values[0], c.values[1], room(&c.kept, len(rows))
	switch a.Type.Rep {
	case types.RepInt:
		return compare(c.direct, types.Data[int64](a), types.Data[int64](b), rows, kept), nil
	case types.RepDecimal:
		return compareDecimals(c.direct, types.Data[decimal.Decimal](a), types.Data[decimal.Decimal](b), rows,
			kept), nil
	}
	return compare(c.direct, types.Data[string](a), types.Data[string](b), rows, kept), nil
}

func compareDecimals(op builtin.Comparison, a, b []decimal.Decimal, rows, kept types.Selection) types.Selection {
	passes, n := [...]int{count(op.Holds(-1)), count(op.Holds(0)), count(op.Holds(1))}, 0
	for _, i := range rows {
		kept[n] = i
		n += passes[a[i].Cmp(b[i])+1]
	}
	return kept[:n]
}

func compare[T int64 | string](op builtin.Comparison, a, b []T, rows, kept types.Selection) types.Selection {
	if op == builtin.Greater || op == builtin.LessOrEqual {
		a, b = b, a
	}
	negate := count(op == builtin.NotEqual || op == builtin.GreaterOrEqual || op == builtin.LessOrEqual)
	n := 0
	if op == builtin.Equal || op == builtin.NotEqual {
		for _, i := range rows {
			kept[n] = i
			n += count(a[i] == b[i]) ^ negate
		}
		return kept[:n]
	}
	for _, i := range rows {
		kept[n] = i
		n += count(a[i] < b[i]) ^ negate
	}
	return kept[:n]
}
