package mysql

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/external/direct"
	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// query is a remote statement with its bound values. It is its own [direct.Dialect].
type query struct {
	planned *direct.Query
	// layouts is nil in a draft.
	layouts map[*catalog.Relation]*layout

	sql    string
	values []mysqldb.Cell
	// results says how to read each of the scan's columns.
	results  []result
	declined bool
	// unreadable says what is wrong with a column of unreadableTable.
	unreadable      error
	unreadableTable *catalog.Relation
}

// marker stands for a bound value until the text is whole, since MySQL takes the values in its order.
// No name has a NUL.
var marker = regexp.MustCompile("\x00[0-9]+;")

func newQuery(planned *direct.Query, layouts map[*catalog.Relation]*layout) *query {
	q := &query{planned: planned, layouts: layouts}
	text := planned.Write(q)
	var ordered []mysqldb.Cell
	q.sql = marker.ReplaceAllStringFunc(text, func(found string) string {
		at, _ := strconv.Atoi(found[1 : len(found)-1])
		ordered = append(ordered, q.values[at])
		return "?"
	})
	q.values = ordered
	return q
}

func (q *query) require(condition bool) { q.declined = q.declined || !condition }

// bind gives the SQL of a value that is not NULL.
func (q *query) bind(literal filter.Literal) string {
	sql, value := bound(literal)
	q.values = append(q.values, value)
	return strings.Replace(sql, "?", fmt.Sprintf("\x00%d;", len(q.values)-1), 1)
}

// canBind reports whether MySQL has a value that is not text.
func canBind(literal filter.Literal) bool {
	_, ok := filter.Text(literal, time.UTC)
	return ok
}

func (q *query) column(origin *plan.Column) column {
	c := column{Column: q.planned.Source(origin)}
	c.source = mysqldb.Column{Name: c.Name, Type: likeliest(c.Type, c.Mod), NotNull: c.NotNull}
	if q.layouts == nil {
		c.source.Collation = "utf8mb4_bin"
		return c
	}
	var now *remote.Column
	var missing error
	if found := q.layouts[c.Table].find(c.Name); found != nil {
		c.source, c.isView, now = *found, q.layouts[c.Table].isView, new(discovered(*found))
	} else {
		missing = pgerr.New(pgerr.FDWError, `the server has no column "%s"`, c.Name)
	}
	if err := cmp.Or(remote.CheckColumn(c.Table, c.Column.Column, now), missing); err != nil {
		q.unreadable, q.unreadableTable = err, c.Table
	}
	return c
}

// Table implements [direct.Dialect].
func (*query) Table(table *catalog.Relation) string { return remoteName(table).String() }

// result is how a column of the scan is read.
type result struct {
	source  mysqldb.Type
	notNull bool
	// isMean says that it comes as a sum and a count, since MySQL's own mean has fewer digits.
	isMean bool
}

// Output implements [direct.Dialect].
func (q *query) Output(term direct.Term, computed bool) string {
	if !computed {
		c := q.column(term.Column)
		q.results = append(q.results, result{source: c.source.Type, notNull: q.planned.MustHaveValue(term.Column)})
		return c.name()
	}
	isMean := term.Kind == direct.AggregateTerm && term.Name == "avg" && term.Type == types.Numeric
	q.results = append(q.results, result{isMean: isMean})
	if !isMean {
		return q.value(term).sql
	}
	sum, count := term, term
	sum.Name, count.Name = "sum", "count"
	return q.value(sum).sql + ", " + q.value(count).sql
}

// read takes the column's value from the front of cells.
func (r result) read(column *plan.Column, cells []mysqldb.Cell) (_ types.Value, rest []mysqldb.Cell, _ error) {
	value, err := r.source.Read(cells[0], column.T, column.Mod)
	switch {
	case err == nil && r.notNull && value.IsNull():
		return value, nil, pgerr.New(pgerr.NotNullViolation, "null value violates not-null constraint")
	case err != nil || !r.isMean:
		return value, cells[1:], err
	case value.IsNull():
		return value, cells[2:], nil
	}
	count, _ := cells[1].(int64)
	mean, err := types.As[decimal.Decimal](value).Div(decimal.FromInt(count))
	return types.Of(mean), cells[2:], err
}

// Group implements [direct.Dialect].
func (q *query) Group(key direct.Term) string {
	v := q.term(key)
	if v.isLong {
		return v.sql + ", SHA2(" + v.sql + ", 256)"
	}
	return v.sql
}

// Order implements [direct.Dialect]. To MySQL, NULL is the least value.
func (q *query) Order(key direct.SortKey) string {
	v, direction := q.term(key.Term), ""
	q.require(!v.isLong)
	if key.Descending {
		direction = " DESC"
	}
	if v.neverNull || key.NullsFirst != key.Descending {
		return v.sql + direction
	}
	return "(" + v.sql + " IS NULL)" + direction + ", " + v.sql + direction
}

// Limit implements [direct.Dialect].
func (*query) Limit(count, offset *types.Value) string {
	number := func(value *types.Value, none int64) string {
		switch {
		case value == nil:
			return "?"
		case value.IsNull():
			return strconv.FormatInt(none, 10)
		}
		return strconv.FormatInt(value.Int(), 10)
	}
	return strings.TrimSuffix(" LIMIT "+number(count, math.MaxInt64)+" OFFSET "+number(offset, 0), " OFFSET 0")
}
