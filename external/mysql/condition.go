package mysql

import (
	"math"
	"strings"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// maxValues leaves room, among the 65,535 that a statement may bind, for a term's constants.
const maxValues = math.MaxUint16 / 2

// Condition implements [direct.Dialect]. A required one is tested on the columns' keys, which hide them from their
// indexes unless they are the columns themselves. So beside it stands what the server can test of the bare columns
// without losing a row, which is all that is sent of one that is not required.
func (q *query) Condition(condition filter.Condition) string {
	e := filter.Rewrite(condition.Expr, spellLiteral)
	if len(q.values)+2*filter.CountLiterals(e) > maxValues {
		q.require(!condition.Required)
		return ""
	}
	if !condition.Required {
		return q.indexTest(e)
	}
	keys := &keyTest{query: q, isBare: true}
	exact := filter.Format(filter.Rewrite(e, keys.restate), sqlNames{q})
	if keys.isBare {
		return exact
	}
	if implied := q.indexTest(e); implied != "" {
		return implied + " AND " + exact
	}
	return exact
}

// spellLiteral gives a uuid or a char(n) as the text that the server has for it.
func spellLiteral(e filter.Expr) filter.Expr {
	literal, ok := e.(filter.Literal)
	if !ok || literal.Value.IsNull() || literal.Type != types.UUID && literal.Type != types.Bpchar {
		return e
	}
	text := types.TrimPadding(literal.Type.Text(types.UTC, literal.Value))
	return filter.Literal{Value: types.Of(text), Type: types.Text}
}

// sqlNames writes a condition whose columns have their SQL for names.
type sqlNames struct{ *query }

func (sqlNames) Column(column filter.Column) string      { return column.Name }
func (d sqlNames) Literal(literal filter.Literal) string { return d.bind(literal) }

// keyTest restates a condition so that it means to the server just what it does here, or declines the query.
type keyTest struct {
	*query
	// isBare says that each key so far is its column.
	isBare bool
}

func (k *keyTest) restate(e filter.Expr) filter.Expr {
	test, ok := e.(*filter.Operation)
	if !ok {
		return e
	}
	scale := k.finestScale(test)
	for i, arg := range test.Args {
		switch arg := arg.(type) {
		case filter.Column:
			test.Args[i] = filter.Column{Name: k.keyFor(test.Op, k.column(arg.Origin), scale)}
		case filter.Literal:
			k.require(filter.IsText(arg.Type) || canBind(arg))
			k.require(test.Op != filter.Like || arg.Value.IsNull() || !endsInEscape(arg.Value.Text()))
		}
	}
	return test
}

// finestScale is the most digits that any of a test's numbers may have after its point.
func (k *keyTest) finestScale(test *filter.Operation) (scale int) {
	for _, arg := range test.Args {
		switch arg := arg.(type) {
		case filter.Column:
			scale = max(scale, k.column(arg.Origin).source.Type.Scale)
			if arg.Type.IsFloat() {
				return math.MaxInt
			}
		case filter.Literal:
			if arg.Type.IsFloat() {
				return math.MaxInt
			}
			if arg.Type == types.Numeric && !arg.Value.IsNull() {
				scale = max(scale, int(types.As[decimal.Decimal](arg.Value).Scale))
			}
		}
	}
	return scale
}

func (k *keyTest) keyFor(op filter.Operator, c column, scale int) string {
	key, from := c.key(), c.source.Type
	switch {
	case key == c.name() && (from.IsInteger() || from.Name == "decimal") && scale > from.Scale:
		// To search an index, MySQL rounds the other number to the column's scale, and does not test the rows again.
		key = "(" + key + " + 0)"
	case op == filter.IsNull || op == filter.IsNotNull:
		key = c.nullKey()
	case op == filter.Like && key != "":
		key = "CONVERT(" + c.name() + " USING utf8mb4) COLLATE utf8mb4_bin"
	}
	k.require(key != "")
	k.isBare = k.isBare && key == c.name()
	return key
}

// endsInEscape is true of a LIKE pattern that is an error here, and not to MySQL.
func endsInEscape(pattern string) bool {
	return (len(pattern)-len(strings.TrimRight(pattern, `\`)))%2 == 1
}

// indexTest is what a condition implies of the bare columns, or "" if that is nothing.
func (q *query) indexTest(e filter.Expr) string {
	if sql := q.joinTest(e); sql != "" {
		return sql
	}
	readings := map[string]filter.Reading{}
	named := filter.Rewrite(e, func(e filter.Expr) filter.Expr {
		if test, ok := e.(*filter.Operation); ok {
			q.nameColumns(test, readings)
		}
		return e
	})
	relaxed := filter.Relax(named, readings, types.UTC)
	if relaxed == nil {
		return ""
	}
	return filter.Format(relaxed, sqlNames{q})
}

// nameColumns gives each column of a test its SQL for a name, and a reading. It leaves one nameless, and so out of
// reach, if the server might refuse to compare it with one of the test's texts.
func (q *query) nameColumns(test *filter.Operation, readings map[string]filter.Reading) {
	var texts strings.Builder
	for _, arg := range test.Args {
		if literal, ok := arg.(filter.Literal); ok && filter.IsText(literal.Type) && !literal.Value.IsNull() {
			texts.WriteString(literal.Value.Text())
		}
	}
	for i, arg := range test.Args {
		if named, ok := arg.(filter.Column); ok {
			c := q.column(named.Origin)
			test.Args[i] = filter.Column{}
			if c.canHold(texts.String()) {
				test.Args[i], readings[c.name()] = filter.Column{Name: c.name()}, c.reading()
			}
		}
	}
}

// joinTest is the equality of two text columns in their own collation, which their bytes' equality implies. If they
// have different ones, the server could join them only by trying every pair, so the query is declined.
func (q *query) joinTest(e filter.Expr) string {
	test, ok := e.(*filter.Operation)
	if !ok || test.Op != filter.Equal {
		return ""
	}
	left, isLeft := test.Args[0].(filter.Column)
	right, isRight := test.Args[1].(filter.Column)
	if !isLeft || !isRight {
		return ""
	}
	a, b := q.column(left.Origin), q.column(right.Origin)
	if !a.isSpelled() || !b.isSpelled() || a.Qualifier == b.Qualifier {
		return ""
	}
	q.require(a.source.Collation == b.source.Collation && a.key() != "" && b.key() != "")
	return "(" + a.name() + " = " + b.name() + ")"
}
