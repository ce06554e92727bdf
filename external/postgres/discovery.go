package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
)

// ask runs work on a connection to a table's server, outside any snapshot.
func (e *Engine) ask(ctx context.Context, table *catalog.Relation, work func(*transaction) error) error {
	as, err := loginOf(table)
	if err != nil {
		return remote.Blame(ctx, table, "", err)
	}
	t, watchdog := &transaction{engine: e, login: as}, remote.NewWatchdog(table)
	defer watchdog.End()
	defer t.end()
	return remote.Blame(ctx, table, as.password, t.wait(ctx, watchdog, func() error { return work(t) }))
}

// Discover implements [remote.Discoverer]. A type that Freshet lacks becomes text.
func (e *Engine) Discover(ctx context.Context, table *catalog.Relation) (columns []remote.Column, err error) {
	var l *layout
	err = e.ask(ctx, table, func(t *transaction) (err error) {
		l, err = t.layoutOf(table)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, column := range l.columns {
		columns = append(columns, column.discovered())
	}
	return columns, nil
}

// SameName implements [remote.Discoverer].
func (*Engine) SameName(a, b string) bool { return a == b }

// listSQL gives one empty name for a schema without tables. A partition is read through its parent.
const listSQL = `SELECT coalesce(c.relname, '') FROM pg_catalog.pg_namespace n LEFT JOIN pg_catalog.pg_class c
	ON c.relnamespace = n.oid AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
	WHERE n.nspname = %s ORDER BY 1`

// List implements [remote.Discoverer].
func (e *Engine) List(ctx context.Context, schema *catalog.Relation) (tables []remote.Listed, err error) {
	name := cmp.Or(schema.External().Options["schema"], "public")
	var rows [][]string
	err = e.ask(ctx, schema, func(t *transaction) (err error) {
		rows, err = t.conn.rows(fmt.Sprintf(listSQL, syntax.QuoteLiteral(name)))
		if err == nil && rows == nil {
			return pgerr.New(pgerr.InvalidSchemaName, `the server has no schema "%s"`, name)
		}
		return err
	})
	for _, row := range rows {
		if len(row) == 1 && row[0] != "" {
			option := syntax.QuoteName(name) + "." + syntax.QuoteName(row[0])
			tables = append(tables, remote.Listed{Name: row[0], Option: option})
		}
	}
	return tables, err
}

const (
	rowsSQL    = `SELECT reltuples FROM pg_catalog.pg_class WHERE oid = %s::regclass`
	columnsSQL = `SELECT s.attname, s.n_distinct, s.null_frac FROM pg_catalog.pg_class c
		JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		JOIN pg_catalog.pg_stats s ON s.schemaname = n.nspname AND s.tablename = c.relname
		WHERE c.oid = %s::regclass ORDER BY s.inherited`
)

// Analyze implements [run.Analyzer]. The server counts the rows of a view, or of a table that it has not analyzed.
func (e *Engine) Analyze(ctx context.Context, table *catalog.Relation) (*catalog.Statistics, error) {
	statistics := &catalog.Statistics{Columns: map[catalog.ColumnID]catalog.ColumnStatistics{}}
	name := syntax.QuoteLiteral(remoteName(table))
	var columns [][]string
	err := e.ask(ctx, table, func(t *transaction) (err error) {
		statistics.Rows, err = t.conn.number(fmt.Sprintf(rowsSQL, name))
		if err == nil && statistics.Rows <= 0 {
			statistics.Rows, err = t.conn.number("SELECT count(*) FROM " + remoteName(table))
		}
		if err == nil {
			columns, err = t.conn.rows(fmt.Sprintf(columnsSQL, name))
		}
		return err
	})
	for _, row := range columns {
		if len(row) != 3 || table.Column(row[0]) == nil {
			continue
		}
		// A negative number of values is a share of the rows.
		distinct := remote.ParseFigure(row[1])
		statistics.Columns[table.Column(row[0]).ID] = catalog.ColumnStatistics{
			Distinct: max(distinct, -distinct*statistics.Rows), NullShare: remote.ParseFigure(row[2]),
		}
	}
	return statistics, err
}

func (c *conn) number(sql string) (float64, error) {
	rows, err := c.rows(sql)
	if len(rows) != 1 || len(rows[0]) != 1 {
		return 0, err
	}
	return remote.ParseFigure(rows[0][0]), err
}
