package mysql

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/external/direct"
	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// MySQL's decimals go no further, and round or cut a result that would.
const maxPrecision, maxScale = 65, 30

// computed is the SQL of a term, with what is known of its values.
type computed struct {
	sql string
	// whole is the most digits that a number has before its point. scale is how many the server prints after it, and
	// localScale how many it would have here.
	whole, scale, localScale int
	neverNull, isLong        bool
}

// wholeDigits are the most of any integer type.
const wholeDigits = 20

// value is a term whose value is read, and not only compared.
func (q *query) value(t direct.Term) computed {
	v := q.term(t)
	if v.scale != v.localScale {
		q.require(v.localScale > v.scale && v.localScale <= maxScale && v.whole+v.localScale <= maxPrecision)
		v.sql, v.scale = fmt.Sprintf("CAST(%s AS DECIMAL(%d, %d))", v.sql, maxPrecision, v.localScale), v.localScale
	}
	return v
}

func (q *query) term(t direct.Term) computed {
	switch t.Kind {
	case direct.ColumnTerm:
		return q.columnTerm(q.column(t.Column))
	case direct.ConstantTerm:
		return q.constant(t)
	case direct.CastTerm:
		// These keep the value.
		from := t.Args[0].Type
		q.require(from.IsInteger() && (t.Type == types.Numeric || t.Type.IsInteger() && t.Type.Size >= from.Size) ||
			from == types.Timestamp && t.Type == types.Date)
		v := q.term(t.Args[0])
		if t.Type == types.Date {
			v.sql = "DATE(" + v.sql + ")"
		}
		return v
	case direct.AggregateTerm:
		return q.aggregate(t)
	}
	if len(t.Args) == 2 && t.Name == "date_trunc" {
		return q.truncation(t)
	}
	return q.arithmetic(t)
}

func (q *query) columnTerm(c column) computed {
	v := computed{sql: c.key(), whole: wholeDigits, neverNull: c.isNeverNull(), isLong: c.isSpelled() && c.isLong()}
	q.require(v.sql != "")
	if from := c.source.Type; from.Name == "decimal" {
		v.whole, v.scale = from.Length-from.Scale, from.Scale
	}
	if c.Type == types.Numeric {
		v.localScale = c.scale()
	}
	return v
}

func (q *query) constant(t direct.Term) computed {
	value, v := q.planned.Args[t.Arg], computed{sql: "?", whole: 1}
	if value == nil {
		return v
	}
	literal := filter.Literal{Value: *value, Type: t.Type}
	if value.IsNull() || t.Type.Category != types.CategoryNumeric || t.Type.IsFloat() || !canBind(literal) {
		q.require(false)
		return v
	}
	// A bare number in an ORDER BY would be a position.
	v.sql, v.whole = "CAST("+q.bind(literal)+" AS SIGNED)", len(t.Type.Text(types.UTC, *value))
	if t.Type == types.Numeric {
		v.sql, v.scale = q.bind(literal), int(types.As[decimal.Decimal](*value).Scale)
		v.localScale = v.scale
	}
	return v
}

// arithmetic takes the operators whose results have the same digits in MySQL.
func (q *query) arithmetic(t direct.Term) computed {
	if len(t.Args) != 2 || t.Name != "+" && t.Name != "-" && t.Name != "*" || !t.Args[0].Type.IsInteger() &&
		t.Args[0].Type != types.Numeric || !t.Type.IsInteger() && t.Type != types.Numeric {
		q.require(false)
		return computed{}
	}
	a, b := q.value(t.Args[0]), q.value(t.Args[1])
	v := computed{whole: max(a.whole, b.whole) + 1, scale: max(a.scale, b.scale)}
	if t.Name == "*" {
		v.whole, v.scale = a.whole+b.whole, a.scale+b.scale
	}
	v.localScale = v.scale
	if t.Type == types.Numeric {
		q.require(v.whole+v.scale <= maxPrecision && v.scale <= maxScale)
		v.sql = fmt.Sprintf("(%s %s %s)", a.asDecimal(), t.Name, b.asDecimal())
		return v
	}
	v.whole, v.sql = wholeDigits, fmt.Sprintf("(CAST(%s AS SIGNED) %s CAST(%s AS SIGNED))", a.sql, t.Name, b.sql)
	if t.Type != types.Int8 {
		// MySQL computes in 64 bits. This overflows those just when the result overflows its own type.
		v.sql = fmt.Sprintf("(%s * %[2]d DIV %[2]d)", v.sql, int64(1)<<(64-8*t.Type.Size))
	}
	return v
}

// asDecimal keeps an integer from being computed with as one, and an unsigned number from refusing a sign.
func (v computed) asDecimal() string {
	return fmt.Sprintf("CAST(%s AS DECIMAL(%d, %d))", v.sql, min(v.whole+v.scale, maxPrecision), v.scale)
}

// truncations has the DATE_FORMAT for each unit of date_trunc.
var truncations = map[string]string{
	"year": "%Y-01-01", "month": "%Y-%m-01", "day": "%Y-%m-%d",
	"hour": "%Y-%m-%d %H:00:00", "minute": "%Y-%m-%d %H:%i:00", "second": "%Y-%m-%d %H:%i:%s",
}

func (q *query) truncation(t direct.Term) computed {
	format := "?"
	if unit := q.planned.Args[t.Args[0].Arg]; unit != nil {
		format = truncations[strings.ToLower(unit.Text())]
	}
	q.require(format != "" && t.Type == types.Timestamp)
	return computed{sql: "CAST(DATE_FORMAT(" + q.term(t.Args[1]).sql + ", '" + format + "') AS DATETIME)"}
}

// aggregateNames has MySQL's name for each. A boolean is a number there.
var aggregateNames = map[string]string{
	"count": "count", "sum": "sum", "avg": "avg", "min": "min", "max": "max",
	"bool_and": "min", "every": "min", "bool_or": "max",
}

func (q *query) aggregate(t direct.Term) computed {
	const countDigits = 19
	name, arg := aggregateNames[t.Name], computed{}
	switch {
	case len(t.Args) == 0:
	case name == "count" && !t.Distinct && t.Args[0].Kind == direct.ColumnTerm:
		arg.sql = q.column(t.Args[0].Column).nullKey()
		q.require(arg.sql != "")
	default:
		arg = q.term(t.Args[0])
	}
	if t.Distinct {
		arg.sql = "DISTINCT " + arg.sql
	}
	arg.sql, arg.neverNull = name+"("+cmp.Or(arg.sql, "*")+")", false
	switch name {
	case "count":
		return computed{sql: arg.sql, whole: countDigits, neverNull: true}
	case "sum":
		// A real is summed here as one, and there as a double.
		arg.whole += countDigits
		q.require(t.Type.Category == types.CategoryNumeric && t.Type != types.Float4 &&
			arg.whole+arg.scale <= maxPrecision)
	case "avg":
		q.require(t.Type == types.Float8)
	default:
		// The server would not pad a char(n).
		q.require(name != "" && t.Type != types.Bpchar)
	}
	return arg
}
