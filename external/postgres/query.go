package postgres

import (
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/external/direct"
	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// query is a remote statement with its bound values. It is its own [direct.Dialect] and [filter.Dialect].
type query struct {
	planned *direct.Query
	// layouts is nil in a draft.
	layouts       map[*catalog.Relation]*layout
	otherEncoding bool

	sql string
	// params has the text of each value, and paramTypes its type, since the SQL may not use them all.
	params     [][]byte
	paramTypes []uint32
	// constants has the SQL of each of the scan's Args that a term has used. A GROUP BY must repeat it exactly.
	constants map[int]string
	// formats has the wire format of each result column.
	formats  []int16
	declined bool
	// stale says how a discovered column of staleTable has changed.
	stale      error
	staleTable *catalog.Relation
}

const textFormat, binaryFormat = 0, 1

func newQuery(planned *direct.Query, layouts map[*catalog.Relation]*layout) *query {
	q := &query{planned: planned, layouts: layouts, constants: map[int]string{}}
	q.otherEncoding = layouts != nil && layouts[planned.Tables[0]].otherEncoding
	q.sql = planned.Write(q)
	return q
}

// column assumes the declared type where it knows no better.
func (q *query) column(origin *plan.Column) column {
	c := column{Column: q.planned.Source(origin), otherEncoding: q.otherEncoding}
	c.source = remoteColumn{name: c.Name, typeID: c.Type.OID, mod: c.Mod}
	if q.layouts == nil {
		return c
	}
	var now *remote.Column
	if found := q.layouts[c.Table].find(c.Name); found != nil {
		c.source, now = *found, new(found.discovered())
	}
	if err := remote.CheckColumn(c.Table, c.Column.Column, now); err != nil {
		q.stale, q.staleTable = err, c.Table
	}
	return c
}

// Table implements [direct.Dialect].
func (*query) Table(table *catalog.Relation) string { return remoteName(table) }

// Condition implements [direct.Dialect].
func (q *query) Condition(condition filter.Condition) string {
	return filter.Format(filter.Rewrite(condition.Expr, q.restate), q)
}

// Output implements [direct.Dialect].
func (q *query) Output(term direct.Term, computed bool) string {
	format := int16(textFormat)
	if isShared(term.Type) && term.Type.Elem == nil {
		format = binaryFormat
	}
	q.formats = append(q.formats, format)
	if computed {
		return q.term(term)
	}
	return q.column(term.Column).read()
}

// Group implements [direct.Dialect].
func (q *query) Group(key direct.Term) string { return q.term(key) }

// Order implements [direct.Dialect].
func (q *query) Order(key direct.SortKey) string {
	sql := q.term(key.Term)
	if key.Descending {
		sql += " DESC"
	}
	if key.NullsFirst {
		return sql + " NULLS FIRST"
	}
	return sql + " NULLS LAST"
}

// Limit implements [direct.Dialect].
func (q *query) Limit(count, offset *types.Value) string {
	return q.bound("LIMIT", count) + q.bound("OFFSET", offset)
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

// Column implements [filter.Dialect]. A column that restate has made has its SQL for a name.
func (q *query) Column(named filter.Column) string {
	if named.Origin == nil {
		return named.Name
	}
	c := q.column(named.Origin)
	if from := types.ByOID(c.source.typeID); from != nil && from.IsInteger() && c.Type.IsInteger() &&
		from.Size < c.Type.Size {
		// Widening changes no comparison, but would hide the column from its indexes.
		return c.name()
	}
	return c.key()
}

// Literal implements [filter.Dialect].
func (q *query) Literal(literal filter.Literal) string {
	// The protocol counts parameters in 16 bits, and terms need some. Beyond that, values are quoted.
	const maxParams = 1 << 15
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
	test := keyTest(operation, q.otherEncoding)
	subject, ok := operation.Args[0].(filter.Column)
	if !ok || !isSpelled(subject.Type) || operation.Op != filter.Equal && operation.Op != filter.In {
		return test
	}
	if other, isColumn := operation.Args[1].(filter.Column); isColumn && operation.Op == filter.Equal {
		return filter.Apply(filter.Equal, q.joinKey(subject), q.joinKey(other))
	}
	if implied := q.column(subject.Origin).indexTest(operation.Op, operation.Args[1:]); implied != nil {
		return filter.Apply(filter.And, implied, test)
	}
	return test
}

// joinKey has the collation of most indexes. A database's default is always deterministic.
func (q *query) joinKey(text filter.Column) filter.Expr {
	return filter.Column{Name: q.column(text.Origin).read() + ` COLLATE "default"`}
}

func remoteName(table *catalog.Relation) string {
	parts, _ := syntax.ParseName(table.External().Options["table"]) // It was checked when it was set.
	for i, part := range parts {
		parts[i] = syntax.QuoteName(part)
	}
	return strings.Join(parts, ".")
}
