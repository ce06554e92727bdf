package eval

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// logic is OR, which TRUE decides, or AND, which FALSE does.
type logic struct {
	decisive  bool
	args      []Node
	undecided types.Selection
	out       *types.Vector
}

func (l *logic) Eval(input []*types.Vector, rows types.Selection) (*types.Vector, error) {
	l.out.Fill(rows.Span(), types.Of(!l.decisive))
	for _, arg := range l.args {
		values, err := arg.Eval(input, rows)
		if err != nil {
			return nil, err
		}
		rows = fold(l.out, values, l.decisive, rows, &l.undecided)
		if len(rows) == 0 {
			break
		}
	}
	return l.out, nil
}

// fold combines one more operand of an AND or OR into out, and returns the rows still undecided.
func fold(out, operand *types.Vector, decisive bool, rows types.Selection, scratch *types.Selection) types.Selection {
	result, truth := types.Data[bool](out), types.Data[bool](operand)
	undecided := room(scratch, len(rows))[:0]
	for _, i := range rows {
		if !operand.Nulls[i] && truth[i] == decisive {
			out.Nulls[i], result[i] = false, decisive
			continue
		}
		out.Nulls[i] = out.Nulls[i] || operand.Nulls[i]
		undecided = append(undecided, i)
	}
	return undecided
}

type not struct {
	arg Node
	out *types.Vector
}

func (n *not) Eval(input []*types.Vector, rows types.Selection) (*types.Vector, error) {
	values, err := n.arg.Eval(input, rows)
	if err != nil {
		return nil, err
	}
	n.out.Reset(rows.Span())
	result, truth := types.Data[bool](n.out), types.Data[bool](values)
	for _, i := range rows {
		n.out.Nulls[i], result[i] = values.Nulls[i], !truth[i]
	}
	return n.out, nil
}

type test struct {
	arg     Node
	is      plan.Truth
	negated bool
	out     *types.Vector
}

func (t *test) Eval(input []*types.Vector, rows types.Selection) (*types.Vector, error) {
	values, err := t.arg.Eval(input, rows)
	if err != nil {
		return nil, err
	}
	t.out.Reset(rows.Span())
	result := types.Data[bool](t.out)
	switch {
	case t.is != plan.IsNull:
		truth, wanted := types.Data[bool](values), t.is == plan.IsTrue
		for _, i := range rows {
			result[i] = (!values.Nulls[i] && truth[i] == wanted) != t.negated
		}
	case values.Type.Rep == types.RepRecord:
		records := types.Data[*types.Record](values)
		fails := func(field types.Value) bool { return field.IsNull() == t.negated }
		for _, i := range rows {
			result[i] = !t.negated
			if !values.Nulls[i] {
				result[i] = !slices.ContainsFunc(records[i].Values, fails)
			}
		}
	default:
		for _, i := range rows {
			result[i] = values.Nulls[i] != t.negated
		}
	}
	return t.out, nil
}
