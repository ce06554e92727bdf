package mysql

import (
	"cmp"
	"context"
	"strings"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// ask runs work on a connection to a table's server, outside any statement's snapshot.
func (e *Engine) ask(ctx context.Context, table *catalog.Relation, work func(*mysqldb.Conn) error) error {
	login, err := loginOf(table)
	if err != nil {
		return remote.Blame(ctx, table, "", err)
	}
	t, watchdog := &transaction{engine: e, login: login}, remote.NewWatchdog(table)
	defer watchdog.End()
	defer t.end()
	return remote.Blame(ctx, table, login.Password, t.wait(ctx, watchdog, func() error { return work(t.conn) }))
}

// Discover implements [remote.Discoverer].
func (e *Engine) Discover(ctx context.Context, table *catalog.Relation) (columns []remote.Column, err error) {
	err = e.ask(ctx, table, func(conn *mysqldb.Conn) error {
		described, err := conn.Describe(remoteName(table))
		for _, column := range described {
			columns = append(columns, discovered(column))
		}
		return err
	})
	return columns, err
}

func discovered(column mysqldb.Column) remote.Column {
	t, mod := column.Type.Local()
	return remote.Column{Column: catalog.Column{Name: types.ClipName(column.Name), Type: t, Mod: mod}}
}

// SameName implements [remote.Discoverer].
func (*Engine) SameName(a, b string) bool { return strings.EqualFold(a, b) }

// List implements [remote.Discoverer]. MySQL's schemas are its databases.
func (e *Engine) List(ctx context.Context, schema *catalog.Relation) (tables []remote.Listed, err error) {
	o := schema.External().Options
	database, qualifier := cmp.Or(o["schema"], o["database"]), ""
	if o["schema"] != "" {
		qualifier = mysqldb.QuoteName(database) + "."
	}
	err = e.ask(ctx, schema, func(conn *mysqldb.Conn) error {
		rows, err := conn.Texts("SHOW FULL TABLES FROM " + mysqldb.QuoteName(database))
		if pgerr.Is(mysqldb.Translate(err), pgerr.UndefinedTable) {
			return pgerr.New(pgerr.InvalidSchemaName, `the server has no database "%s"`, database)
		}
		for _, row := range rows {
			if row[len(row)-1] != "SEQUENCE" {
				tables = append(tables, remote.Listed{Name: row[0], Option: qualifier + mysqldb.QuoteName(row[0])})
			}
		}
		return err
	})
	return tables, err
}

const (
	rowsSQL = "SELECT table_rows FROM information_schema.tables WHERE table_schema = ? AND table_name = ?"
	// A unique index gives the exact share, which its sampled cardinality may not.
	valuesSQL = `SELECT min(IF(seq_in_index = 1, column_name, NULL)), min(cardinality),
		min(non_unique) = 0 AND count(*) = 1 FROM information_schema.statistics
		WHERE table_schema = ? AND table_name = ? GROUP BY index_name`
)

// Analyze implements [run.Analyzer]. The server knows the values of the columns that lead an index. It counts the rows
// of a view, and of a table so small that its estimate may be far off.
func (e *Engine) Analyze(ctx context.Context, table *catalog.Relation) (*catalog.Statistics, error) {
	statistics := &catalog.Statistics{Columns: map[catalog.ColumnID]catalog.ColumnStatistics{}}
	name := remoteName(table)
	return statistics, e.ask(ctx, table, func(conn *mysqldb.Conn) (err error) {
		statistics.Rows, err = countRows(conn, name)
		if err != nil {
			return err
		}
		indexes, err := conn.Texts(valuesSQL, name.Database, name.Table)
		for _, index := range indexes {
			noteIndex(statistics, table, index)
		}
		return err
	})
}

func countRows(conn *mysqldb.Conn, name mysqldb.Name) (float64, error) {
	const fewRows = 100_000
	rows, err := conn.Texts(rowsSQL, name.Database, name.Table)
	if err == nil && (len(rows) != 1 || remote.ParseFigure(rows[0][0]) < fewRows) {
		rows, err = conn.Texts("SELECT count(*) FROM " + name.String())
	}
	if err != nil || len(rows) != 1 {
		return 0, err
	}
	return remote.ParseFigure(rows[0][0]), nil
}

// noteIndex takes in a row of valuesSQL.
func noteIndex(statistics *catalog.Statistics, table *catalog.Relation, index []string) {
	distinct := min(remote.ParseFigure(index[1]), statistics.Rows)
	if isKey := index[2] == "1"; isKey {
		distinct = statistics.Rows
	}
	for _, column := range table.Columns {
		if strings.EqualFold(column.Name, index[0]) && distinct > statistics.Columns[column.ID].Distinct {
			statistics.Columns[column.ID] = catalog.ColumnStatistics{Distinct: distinct}
		}
	}
}
