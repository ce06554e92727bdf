// Package filter is the small language of conditions that can run at a remote source.
//
// A condition comes from a query's plan ([Pushed]) or from a client's MySQL text ([Parse]). It
// leaves as MySQL text ([Text]) or as SQL with bound values ([Format]), or is evaluated here
// ([Compile]). Where the source's types are not the declared ones, [Relax] first reduces it to what
// cannot lose a row.
package filter

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Expr is a [Column], a [Literal], an [*Operation], or a value that is not known yet.
type Expr interface{ isExpr() }

// Column names a column of the source. Type is nil in a parsed filter.
type Column struct {
	Name string
	Type *types.Type
	// Origin is set in a condition that comes from a plan.
	Origin *plan.Column
}

// Literal is a constant. A quoted string of a parsed filter has the type unknown.
type Literal struct {
	Value types.Value
	Type  *types.Type
}

// parameter is one of a scan's Args. An array stands for its elements, in an IN list.
type parameter struct {
	index int
	t     *types.Type
}

// Operation applies an operator.
type Operation struct {
	Op   Operator
	Args []Expr
}

// Operator is a comparison's symbol or one of the constants below, spelled as in SQL.
type Operator string

// The operators other than comparisons. In, Between and Like have their subject first.
const (
	And       Operator = "AND"
	Or        Operator = "OR"
	Not       Operator = "NOT"
	In        Operator = "IN"
	Between   Operator = "BETWEEN"
	Like      Operator = "LIKE"
	IsNull    Operator = "IS NULL"
	IsNotNull Operator = "IS NOT NULL"
)

// Equal is the one comparison that sources treat specially.
const Equal Operator = "="

func (Column) isExpr()     {}
func (Literal) isExpr()    {}
func (parameter) isExpr()  {}
func (*Operation) isExpr() {}

// Apply makes an operation.
func Apply(op Operator, args ...Expr) *Operation { return &Operation{op, args} }

// Rewrite applies f to every part of e, operands first.
func Rewrite(e Expr, f func(Expr) Expr) Expr {
	if operation, ok := e.(*Operation); ok {
		args := make([]Expr, len(operation.Args))
		for i, arg := range operation.Args {
			args[i] = Rewrite(arg, f)
		}
		e = Apply(operation.Op, args...)
	}
	return f(e)
}

// ColumnNames lists the columns that conditions use.
func ColumnNames(conditions ...Expr) (names []string) {
	Rewrite(Apply(And, conditions...), func(e Expr) Expr {
		if column, ok := e.(Column); ok && !slices.Contains(names, column.Name) {
			names = append(names, column.Name)
		}
		return e
	})
	return names
}

// CountLiterals counts the constants of a condition.
func CountLiterals(e Expr) (count int) {
	Rewrite(e, func(e Expr) Expr {
		if _, ok := e.(Literal); ok {
			count++
		}
		return e
	})
	return count
}

func negatedIf(negate bool, e Expr) Expr {
	if negate {
		return Apply(Not, e)
	}
	return e
}
