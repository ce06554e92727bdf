package explain

import (
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// PrettySQL is [SQL] without the parentheses that PostgreSQL's pretty form leaves out.
func PrettySQL(env types.Env, e plan.Expr) string {
	return (&printer{env: env, texts: map[*plan.Column]string{}, pretty: true}).expr(e)
}

// binding ranks how tightly an expression holds its operands, as far as the pretty form cares.
type binding uint8

const (
	never binding = iota // always parenthesised as an operand
	byOr
	byAnd
	byNot
	byOperator
	bySum
	byProduct
	atom
)

var arithmetic = map[string]binding{"+": bySum, "-": bySum, "*": byProduct, "/": byProduct, "%": byProduct}

func operatorBinding(name string) binding { return max(arithmetic[name], byOperator) }

func bindingOf(e plan.Expr) binding {
	switch e := e.(type) {
	case *plan.Logic:
		if e.Or {
			return byOr
		}
		return byAnd
	case *plan.Not:
		if _, isDistinct := e.Arg.(*plan.Same); isDistinct {
			return byOperator
		}
		return byNot
	case *plan.Same:
		return byNot
	case *plan.Quantified:
		return never
	case *plan.Test:
		return byOperator
	case *plan.Cast:
		if e.Collate != nil {
			return never
		}
		if e.T.Order != nil {
			return bindingOf(e.Arg)
		}
	case *plan.Let:
		return bindingOf(e.Body)
	case *plan.Call:
		if e.Func.IsOperator() && len(e.Args) == 1 {
			return byOperator
		} else if e.Func.IsOperator() {
			return operatorBinding(e.Func.Name)
		}
	}
	return atom
}

// group parenthesises a whole expression, unless that is left to whatever it is an operand of.
func (p *printer) group(text string) string { return either(p.pretty, text, "("+text+")") }

// operand writes an operand of a parent. Between operators, only arithmetic is trusted to precedence.
func (p *printer) operand(e plan.Expr, parent binding, isLeft bool) string {
	own, text := bindingOf(e), p.expr(e)
	bare := own == atom
	switch {
	case parent <= byAnd:
		bare = own >= parent
	case parent == byNot:
		bare = own > byNot
	case parent == bySum || parent == byProduct:
		bare = own > parent || own == parent && isLeft
	}
	return either(bare || !p.pretty, text, "("+text+")")
}
