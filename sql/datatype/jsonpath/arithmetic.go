package jsonpath

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/decimal"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

func (r *run) arithmetic(n *node, it Item) (_ Item, err error) {
	var sides [2][]Item
	for i := range sides {
		if sides[i], err = r.operand(n.operands[i], it); err != nil {
			return Item{}, err
		}
	}
	for i, side := range [...]string{"left", "right"} {
		if len(sides[i]) != 1 || !sides[i][0].is(jsonb.Number) {
			return Item{}, Mismatch(pgerr.SingletonSQLJSONItemRequired,
				"%s operand of jsonpath operator %s is not a single numeric value", side, n.text)
		}
	}
	result, err := calculate(sides[0][0].JSON.Number(), n.text, sides[1][0].JSON.Number())
	return number(result), AsMismatch(err)
}

func calculate(a decimal.Decimal, operator string, b decimal.Decimal) (decimal.Decimal, error) {
	switch operator {
	case "+":
		return a.Add(b).Checked()
	case "-":
		return a.Sub(b).Checked()
	case "*":
		return a.Mul(b)
	case "/":
		return a.Div(b)
	}
	return a.Mod(b)
}

// sign applies to each item of its operand.
func (r *run) sign(n *node, it Item, out *sequence) error {
	items, err := r.operand(n.operands[0], it)
	for i := 0; err == nil && i < len(items); i++ {
		switch operand := items[i]; {
		case operand.is(jsonb.Number) && n.text == "-":
			err = r.apply(n.next, number(operand.JSON.Number().Neg()), out)
		case operand.is(jsonb.Number):
			err = r.apply(n.next, operand, out)
		case !out.wantsAny || n.next != nil:
			err = Mismatch(pgerr.SQLJSONNumberNotFound,
				"operand of unary jsonpath operator %s is not a numeric value", n.text)
		}
	}
	return err
}
