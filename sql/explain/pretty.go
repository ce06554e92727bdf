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
	disjunction binding = iota
	conjunction
	negation
	otherOperator
	sum
	product
	atom
)

var arithmetic = map[string]binding{"+": sum, "-": sum, "*": product, "/": product, "%": product}

func operatorBinding(name string) binding { return max(arithmetic[name], otherOperator) }

func bindingOf(e plan.Expr) binding {
	switch e := e.(type) {
	case *plan.Logic:
		if e.Or {
			return disjunction
		}
		return conjunction
	case *plan.Not:
		if _, isDistinct := e.Arg.(*plan.Same); isDistinct {
			return otherOperator
		}
		return negation
	case *plan.Same:
		return negation
	case *plan.Test, *plan.Quantified:
		return otherOperator
	case *plan.Let:
		return bindingOf(e.Body)
	case *plan.Call:
		if e.Func.IsOperator() && len(e.Args) == 1 {
			return otherOperator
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
	case parent <= conjunction:
		bare = own >= parent
	case parent == negation:
		bare = own > negation
	case parent == sum || parent == product:
		bare = own > parent || own == parent && isLeft
	}
	return either(bare || !p.pretty, text, "("+text+")")
}
