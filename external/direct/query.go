package direct

import (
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

// Dialect spells the clauses of one query. It is not called in the order of the text.
type Dialect interface {
	Table(table *catalog.Relation) string
	// Condition may give "" for one that is not required.
	Condition(condition filter.Condition) string
	// Output is called for each result column in turn. A term that is not computed is a column, of any type.
	Output(term Term, computed bool) string
	Group(key Term) string
	Order(key SortKey) string
	// Limit is given values that may be NULL, or nil if they are not known yet.
	Limit(count, offset *types.Value) string
}

// Query is a [Select] with the columns that are wanted of it, and its values.
type Query struct {
	// Tables lists those that are read, one for each mention.
	Tables  []*catalog.Relation
	Columns []*plan.Column
	// Args has nil for a value that is not known yet.
	Args []*types.Value

	selected Select
	sources  map[*plan.Column]Column
}

// Column is a column of one of a query's tables.
type Column struct {
	*catalog.Column
	Table *catalog.Relation
	// Qualifier goes before the column's name. It is empty, or ends with a dot.
	Qualifier string
	// Outer says that a join may give NULL for it.
	Outer bool
}

func (s Select) query(scan *plan.Foreign, args []*types.Value) *Query {
	s = s.knowing(scan)
	q := &Query{Columns: scan.Columns, Args: args, selected: s, sources: map[*plan.Column]Column{}}
	q.addTables(s.from, false)
	return q
}

func (q *Query) addTables(r relation, outer bool) {
	q.Tables = append(q.Tables, r.table)
	source := Column{Table: r.table, Outer: outer}
	if q.isJoin() {
		source.Qualifier = alias(len(q.Tables)) + "."
	}
	for _, column := range r.columns {
		source.Column = &r.table.Columns[r.table.Position(column.ID)]
		q.sources[column] = source
	}
	for _, j := range r.joins {
		q.addTables(j.right, outer || j.kind == plan.LeftOuter)
	}
}

func (q *Query) isJoin() bool { return len(q.selected.from.joins) > 0 }

func alias(number int) string { return fmt.Sprint("t", number) }

// Source says where a term's or a condition's column comes from.
func (q *Query) Source(column *plan.Column) Column { return q.sources[column] }

// IsComputed reports whether the result is an aggregate's.
func (q *Query) IsComputed() bool { return q.selected.computed != nil }

// IsReduced reports whether the result is likely to be small, however large the tables are.
func (q *Query) IsReduced() bool { return q.IsComputed() || q.selected.limited }

// MustHaveValue reports whether a NULL in a result column breaks its table's NOT NULL.
func (q *Query) MustHaveValue(column *plan.Column) bool {
	return !q.IsComputed() && q.sources[column].NotNull && !q.sources[column].Outer
}

// Write gives the query's SQL.
func (q *Query) Write(dialect Dialect) string {
	s, w := q.selected, fromWriter{dialect: dialect, aliased: q.isJoin()}
	outputs := q.outputs(dialect)
	from, conditions := w.write(s.from, q.Args)
	var groupBy, orderBy []string
	for _, key := range s.groupBy {
		groupBy = append(groupBy, dialect.Group(key))
	}
	for _, key := range s.orderBy {
		orderBy = append(orderBy, dialect.Order(key))
	}
	sql := "SELECT " + strings.Join(outputs, ", ") + " FROM " + from + clause("WHERE", conditions, " AND ") +
		clause("GROUP BY", groupBy, ", ") + clause("ORDER BY", orderBy, ", ")
	if s.limited {
		sql += dialect.Limit(q.Args[len(q.Args)-2], q.Args[len(q.Args)-1])
	}
	return sql
}

func (q *Query) outputs(dialect Dialect) (outputs []string) {
	for _, column := range q.Columns {
		term, computed := q.selected.computed[column]
		if !computed {
			term = Term{Kind: ColumnTerm, Type: column.T, Column: column}
		}
		outputs = append(outputs, dialect.Output(term, computed))
	}
	switch {
	case outputs != nil:
		return outputs
	case q.IsComputed():
		// Without any aggregate, the one row of an empty GROUP BY would become many.
		return []string{"count(*)"}
	}
	return []string{"NULL"}
}

func clause(keyword string, items []string, separator string) string {
	if len(items) == 0 {
		return ""
	}
	return " " + keyword + " " + strings.Join(items, separator)
}

// fromWriter numbers the tables in the order in which addTables does.
type fromWriter struct {
	dialect Dialect
	aliased bool
	tables  int
}

// write gives a relation's FROM, and the conditions that its rows must meet.
func (w *fromWriter) write(r relation, args []*types.Value) (from string, where []string) {
	w.tables++
	from, where = w.dialect.Table(r.table), w.conditions(r.where, args)
	if w.aliased {
		from += " " + alias(w.tables)
	}
	for _, j := range r.joins {
		right, rightWhere := w.write(j.right, args[j.firstArg:])
		on := strings.Join(append(w.conditions(j.on, args), rightWhere...), " AND ")
		switch j.kind {
		case plan.Semi:
			where = append(where, "EXISTS (SELECT 1 FROM "+right+" WHERE "+on+")")
		case plan.Anti:
			where = append(where, "NOT EXISTS (SELECT 1 FROM "+right+" WHERE "+on+")")
		default:
			if slices.ContainsFunc(j.right.joins, join.addsColumns) {
				right = "(" + right + ")"
			}
			from += " " + joinWords[j.kind] + " " + right + " ON " + on
		}
	}
	return from, where
}

func (w *fromWriter) conditions(pushed filter.Pushed, args []*types.Value) (sql []string) {
	for _, condition := range pushed.BindKnown(args) {
		if written := w.dialect.Condition(condition); written != "" {
			sql = append(sql, written)
		}
	}
	return sql
}

// shownConditions has the filters with their values in place, for EXPLAIN.
func (q *Query) shownConditions() (shown []string) {
	var show func(r relation, args []*types.Value)
	show = func(r relation, args []*types.Value) {
		for _, condition := range r.where.BindKnown(args) {
			shown = append(shown, filter.Format(condition.Expr, plainSQL{q}))
		}
		for _, j := range r.joins {
			show(j.right, args[j.firstArg:])
		}
	}
	show(q.selected.from, q.Args)
	return shown
}

// plainSQL writes a condition as a person would.
type plainSQL struct{ *Query }

func (p plainSQL) Column(column filter.Column) string {
	return p.Source(column.Origin).Qualifier + syntax.QuoteName(column.Name)
}

func (plainSQL) Literal(literal filter.Literal) string {
	if text, ok := filter.Text(literal, time.UTC); ok && literal.Type != types.Timestamptz {
		return text
	}
	return syntax.QuoteLiteral(literal.Type.Text(types.UTC, literal.Value))
}
