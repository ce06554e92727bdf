package gateway

import (
	"cmp"
	"context"
	"slices"

	driver "github.com/go-sql-driver/mysql"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/mysql"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/types"
)

// mysqlDatabase is MySQL, MariaDB or MatrixOne.
type mysqlDatabase struct{ config *driver.Config }

func (d mysqlDatabase) read(ctx context.Context, query template, out *output) error {
	conn, err := mysqldb.Connect(ctx, d.config)
	if err != nil {
		return err
	}
	if err := conn.Guard(ctx, mysqlRead{conn, query, out}.run); err != nil {
		conn.Abort()
		return err
	}
	_ = conn.Close() // The rows are all in.
	return nil
}

type mysqlRead struct {
	conn  *mysqldb.Conn
	query template
	out   *output
}

func (r mysqlRead) run() error {
	var dialect mysql.Dialect
	if r.out.offer == nil {
		return r.yield(r.query.filled(r.out.filter, &dialect), &dialect)
	}
	condition, err := r.prepare()
	if err != nil {
		return err
	}
	err = r.yield(r.query.narrowed(condition, &dialect), &dialect)
	if condition == nil || r.out.records > 0 || !mysql.NeedsUnicode(err) {
		return err
	}
	dialect = mysql.Dialect{Unicode: true}
	return r.yield(r.query.narrowed(condition, &dialect), &dialect)
}

// prepare sets the session up for a Freshet's columns, and gives what the database can apply of its filter.
func (r mysqlRead) prepare() (condition filter.Expr, err error) {
	wantsInstants := slices.ContainsFunc(r.out.offer.Columns, isInstant)
	if !wantsInstants && !r.query.takes(r.out.filter) {
		return nil, nil
	}
	// A query that cannot be a subquery still runs, unfiltered.
	if columns := r.describe(); columns != nil {
		stored, err := r.begin(columns)
		if err != nil {
			return nil, err
		}
		condition, wantsInstants = r.out.shape.relax(r.out.filter, stored), len(r.instantFields(stored)) > 0
	}
	// Only in UTC does each reading of the clock stand for one instant. Other queries keep the server's zone.
	if wantsInstants {
		err = r.conn.Exec("SET time_zone = '+00:00'")
	}
	return condition, err
}

func (r mysqlRead) describe() []mysqldb.Column {
	rows, err := r.conn.Query(r.query.subquery() + " LIMIT 0")
	if err != nil {
		return nil
	}
	columns := rows.Columns()
	if rows.Close() != nil {
		return nil
	}
	return columns
}

func (r mysqlRead) begin(columns []mysqldb.Column) (stored []filter.Stored, err error) {
	var names []string
	for _, column := range columns {
		names, stored = append(names, column.Name), append(stored, mysql.Stored(column.Type))
	}
	if names == nil {
		return nil, errNoColumns
	}
	return stored, r.out.begin(names)
}

func isInstant(column datastream.OfferedColumn) bool { return column.Type == types.Timestamptz.OID }

// instantFields lists the TIMESTAMPs that the client reads as instants.
func (r mysqlRead) instantFields(stored []filter.Stored) (fields []int) {
	if r.out.offer == nil {
		return nil
	}
	for _, column := range r.out.offer.Columns {
		if field := r.out.shape.fieldOf[column.Name]; isInstant(column) && stored[field].Type == types.Timestamptz {
			fields = append(fields, field)
		}
	}
	return fields
}

func (r mysqlRead) yield(query string, dialect *mysql.Dialect) error {
	rows, err := r.conn.Query(query, dialect.Values...)
	if err != nil {
		return err
	}
	columns := rows.Columns()
	stored, err := r.begin(columns)
	if err != nil {
		return err
	}
	fields, instants := make([]rowtext.Field, len(columns)), r.instantFields(stored)
	for number := int64(1); ; number++ {
		cells, err := rows.Next()
		if cells == nil {
			return cmp.Or(err, rows.Close())
		}
		for i, cell := range cells {
			fields[i] = rowtext.Field{Text: columns[i].Type.Spell(cell), Null: cell == nil}
		}
		for _, field := range instants {
			fields[field].Text += "+00"
		}
		if err := r.out.record(fields, number); err != nil {
			return err
		}
	}
}
