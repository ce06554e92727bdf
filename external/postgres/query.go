package postgres

import (
	"cmp"
	"fmt"
	"slices"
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
	table *catalog.Relation
	sql   string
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
func (r request) query(scan *plan.Foreign, args []*types.Value) *query {
	q := &query{table: r.table}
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
		conditions = append(conditions, filter.Format(filter.Rewrite(condition.Expr, q.indexable), q))
		shown = append(shown, filter.Format(condition.Expr, plainSQL{}))
	}
	q.shownFilter = strings.Join(shown, " AND ")
	q.sql = "SELECT " + strings.Join(outputs, ", ") + " FROM " + remoteName(r.table) +
		clause("WHERE", conditions, " AND ") + clause("GROUP BY", r.groupBy, ", ") + clause("ORDER BY", r.orderBy, ", ")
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

// output is the SQL of a result column: computed, unless that is empty.
func (q *query) output(computed string, column *plan.Column) string {
	format := int16(textFormat)
	if isShared(column.T) && column.T.Elem == nil {
		format = binaryFormat
	}
	if q.formats = append(q.formats, format); computed != "" {
		return computed
	}
	return cast(&q.table.Columns[q.table.Position(column.ID)])
}

// Column implements [filter.Dialect]. A column without a type keeps the remote's collation.
func (q *query) Column(column filter.Column) string {
	if column.Type == nil {
		return cast(q.table.Column(column.Name))
	}
	return collated(q.table.Column(column.Name))
}

// Literal implements [filter.Dialect].
func (q *query) Literal(literal filter.Literal) string {
	// The protocol counts parameters in 16 bits. Beyond that, values are quoted.
	const maxParams = 1<<16 - 1
	if len(q.params) >= maxParams {
		return typed(syntax.QuoteLiteral(literal.Type.Text(types.UTC, literal.Value)), literal.Type)
	}
	q.bind(literal.Value, literal.Type)
	return typed(fmt.Sprint("$", len(q.params)), literal.Type)
}

func (q *query) bind(value types.Value, t *types.Type) {
	var text []byte
	if !value.IsNull() {
		text = t.AppendText(types.UTC, []byte{}, value)
	}
	q.params, q.paramTypes = append(q.params, text), append(q.paramTypes, uint32(t.OID))
}

// indexable puts a text equality beside the same test in the remote's own collation, which it
// implies, and which the remote's indexes can serve.
func (*query) indexable(e filter.Expr) filter.Expr {
	operation, ok := e.(*filter.Operation)
	if !ok || operation.Op != filter.Equal && operation.Op != filter.In {
		return e
	}
	column, ok := operation.Args[0].(filter.Column)
	if !ok || !filter.IsText(column.Type) {
		return e
	}
	args := slices.Clone(operation.Args)
	args[0] = filter.Column{Name: column.Name}
	return filter.Apply(filter.And, filter.Apply(operation.Op, args...), e)
}

// cast reads a remote column as its local type, which costs nothing where they are the same.
func cast(column *catalog.Column) string {
	return syntax.QuoteName(column.Name) + "::" + castName(column.Type, column.Mod)
}

func collated(column *catalog.Column) string {
	if filter.IsText(column.Type) {
		return cast(column) + ` COLLATE "C"`
	}
	return cast(column)
}

// castName leaves out the length of a string, since a cast would cut a longer value silently.
func castName(t *types.Type, mod types.Mod) string {
	switch {
	case !isShared(t) || t.Elem != nil || t == types.Varchar:
		return "text"
	case t == types.Bpchar || mod < 0:
		return t.Name
	}
	return t.Format(mod)
}

func remoteName(table *catalog.Relation) string {
	parts, _ := syntax.ParseName(table.Options["table"]) // It was checked when it was set.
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
