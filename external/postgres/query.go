package postgres

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// query is a remote statement with its bound values. It is the [filter.Dialect] of its own WHERE.
type query struct {
	table  *catalog.Relation
	layout *layout
	sql    string
	// params has the text of each value, and paramTypes its type, since the SQL may not use them all.
	params     [][]byte
	paramTypes []uint32
	// formats has the wire format of each result column.
	formats []int16
	// shownFilter is the WHERE clause with its values in place, for EXPLAIN.
	shownFilter string
}

const textFormat, binaryFormat = 0, 1

// query writes the scan's SELECT. An element of args is nil when it is not known yet.
func (r request) query(scan *plan.Foreign, args []*types.Value, l *layout) *query {
	q := &query{table: r.table, layout: l}
	for _, index := range r.constants {
		q.bind(*cmp.Or(args[index], &types.Null), scan.Args[index].Type())
	}
	var outputs, conditions, shown []string
	for _, column := range scan.Columns {
		outputs = append(outputs, q.output(r.computed[column], column))
	}
	if len(outputs) == 0 && r.computed != nil {
		// Without any aggregate, the one row of an empty GROUP BY would become many.
		outputs = []string{"count(*)"}
	} else if len(outputs) == 0 {
		outputs = []string{"NULL"}
	}
	for _, condition := range r.where.BindKnown(args) {
		conditions = append(conditions, filter.Format(filter.Rewrite(condition.Expr, q.restate), q))
		shown = append(shown, filter.Format(condition.Expr, plainSQL{}))
	}
	q.shownFilter = strings.Join(shown, " AND ")
	q.sql = "SELECT " + strings.Join(outputs, ", ") + " FROM " + remoteName(r.table) +
		clause("WHERE", conditions, " AND ") +
		clause("GROUP BY", l.write(r.groupBy), ", ") + clause("ORDER BY", l.write(r.orderBy), ", ")
	if r.limited {
		q.sql += q.bound("LIMIT", args[len(args)-2]) + q.bound("OFFSET", args[len(args)-1])
	}
	return q
}

func clause(keyword string, items []string, separator string) string {
	if len(items) == 0 {
		return ""
	}
	return " " + keyword + " " + strings.Join(items, separator)
}

func (q *query) bound(keyword string, value *types.Value) string {
	switch {
	case value == nil:
		return " " + keyword + " ?"
	case value.IsNull():
		return ""
	}
	return " " + keyword + " " + q.Literal(filter.Literal{Value: *value, Type: types.Int8})
}

// output is the SQL of a result column: computed, unless that is nil.
func (q *query) output(computed fragment, column *plan.Column) string {
	format := int16(textFormat)
	if isShared(column.T) && column.T.Elem == nil {
		format = binaryFormat
	}
	q.formats = append(q.formats, format)
	if computed != nil {
		return computed(q.layout)
	}
	return q.layout.read(&q.table.Columns[q.table.Position(column.ID)])
}

// Column implements [filter.Dialect]. A column without a type is in a test for the remote's indexes.
func (q *query) Column(column filter.Column) string {
	declared := q.table.Column(column.Name)
	switch from := types.ByOID(q.layout.column(declared).typeID); {
	case column.Type == nil:
		return q.layout.indexed(declared)
	case from != nil && from.IsInteger() && declared.Type.IsInteger() && from.Size < declared.Type.Size:
		// Widening changes no comparison, but would hide the column from its indexes.
		return syntax.QuoteName(column.Name)
	}
	return q.layout.key(declared)
}

// Literal implements [filter.Dialect].
func (q *query) Literal(literal filter.Literal) string {
	// The protocol counts parameters in 16 bits. Beyond that, values are quoted.
	const maxParams = 1<<16 - 1
	if len(q.params) >= maxParams && literal.Type == types.Unknown {
		return syntax.QuoteLiteral(literal.Value.Text())
	}
	if len(q.params) >= maxParams {
		return typed(syntax.QuoteLiteral(literal.Type.Text(types.UTC, literal.Value)), literal.Type)
	}
	q.bind(literal.Value, literal.Type)
	if literal.Type == types.Unknown {
		return fmt.Sprint("$", len(q.params))
	}
	return typed(fmt.Sprint("$", len(q.params)), literal.Type)
}

func (q *query) bind(value types.Value, t *types.Type) {
	var text []byte
	if !value.IsNull() {
		text = t.AppendText(types.UTC, []byte{}, value)
	}
	id := t.OID
	if t == types.Unknown {
		id = 0
	}
	q.params, q.paramTypes = append(q.params, text), append(q.paramTypes, uint32(id))
}

// restate writes a test of text or an enum for the columns' keys. Beside an equality it puts one that the remote's
// indexes can serve.
func (q *query) restate(e filter.Expr) filter.Expr {
	operation, ok := e.(*filter.Operation)
	if !ok {
		return e
	}
	test := q.layout.keyTest(operation)
	column, ok := operation.Args[0].(filter.Column)
	if !ok || !isSpelled(column.Type) || operation.Op != filter.Equal && operation.Op != filter.In {
		return test
	}
	if implied := q.layout.indexTest(q.table.Column(column.Name), operation.Op, operation.Args[1:]); implied != nil {
		return filter.Apply(filter.And, implied, test)
	}
	return test
}

func remoteName(table *catalog.Relation) string {
	parts, _ := syntax.ParseName(table.External().Options["table"]) // It was checked when it was set.
	for i, part := range parts {
		parts[i] = syntax.QuoteName(part)
	}
	return strings.Join(parts, ".")
}

// plainSQL writes a condition as a person would.
type plainSQL struct{}

func (plainSQL) Column(column filter.Column) string { return syntax.QuoteName(column.Name) }

func (plainSQL) Literal(literal filter.Literal) string {
	if text, ok := filter.Text(literal, time.UTC); ok && literal.Type != types.Timestamptz {
		return text
	}
	return syntax.QuoteLiteral(literal.Type.Text(types.UTC, literal.Value))
}
