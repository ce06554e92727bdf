package gateway

import (
	"context"
	"database/sql"
	"slices"

	driver "github.com/go-sql-driver/mysql"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/mysql"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/sql/types"
)

// mysqlDatabase is MySQL, MariaDB or MatrixOne.
type mysqlDatabase struct{ config *driver.Config }

func (d mysqlDatabase) read(ctx context.Context, query template, out *output) error {
	conn, err := mysql.Connect(ctx, d.config)
	if err != nil {
		return err
	}
	defer conn.Close()
	// Cancelling closes the connection, where closing the rows would first read them all.
	running, cancel := context.WithCancel(ctx)
	err = mysqlRead{conn, query, out}.run(running)
	cancel()
	if err != nil {
		conn.Kill()
	}
	return err
}

type mysqlRead struct {
	conn  *mysql.Conn
	query template
	out   *output
}

func (r mysqlRead) run(ctx context.Context) error {
	var dialect mysql.Dialect
	if r.out.offer == nil {
		return r.yield(ctx, r.query.filled(r.out.filter, &dialect), &dialect)
	}
	condition, err := r.prepare(ctx)
	if err != nil {
		return err
	}
	err = r.yield(ctx, r.query.narrowed(condition, &dialect), &dialect)
	if condition == nil || r.out.records > 0 || !mysql.NeedsUnicode(err) {
		return err
	}
	dialect = mysql.Dialect{Unicode: true}
	return r.yield(ctx, r.query.narrowed(condition, &dialect), &dialect)
}

// prepare sets the session up for a Freshet's columns, and gives what the database can apply of its filter.
func (r mysqlRead) prepare(ctx context.Context) (condition filter.Expr, err error) {
	wantsInstants := slices.ContainsFunc(r.out.offer.Columns, isInstant)
	if !wantsInstants && !r.query.takes(r.out.filter) {
		return nil, nil
	}
	// A query that cannot be a subquery still runs, unfiltered.
	if columns := r.describe(ctx); columns != nil {
		stored, err := r.begin(columns)
		if err != nil {
			return nil, err
		}
		condition, wantsInstants = r.out.shape.relax(r.out.filter, stored), len(r.instantFields(stored)) > 0
	}
	// Only in UTC does each reading of the clock stand for one instant. Other queries keep the server's zone.
	if wantsInstants {
		_, err = r.conn.ExecContext(ctx, "SET time_zone = '+00:00'")
	}
	return condition, err
}

func (r mysqlRead) describe(ctx context.Context) []*sql.ColumnType {
	rows, err := r.conn.QueryContext(ctx, r.query.subquery()+" LIMIT 0")
	if err != nil {
		return nil
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil || rows.Err() != nil {
		return nil
	}
	return columns
}

func (r mysqlRead) begin(columns []*sql.ColumnType) (stored []filter.Stored, err error) {
	var names []string
	for _, column := range columns {
		names, stored = append(names, column.Name()), append(stored, mysql.Stored(column))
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

func (r mysqlRead) yield(ctx context.Context, query string, dialect *mysql.Dialect) error {
	// A prepared statement, even with no values, so that floats always arrive with all their digits.
	prepared, err := r.conn.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	rows, err := prepared.QueryContext(ctx, dialect.Args...)
	if err != nil {
		return err
	}
	return r.yieldRows(rows)
}

func (r mysqlRead) yieldRows(rows *sql.Rows) error {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	stored, err := r.begin(columns)
	if err != nil {
		return err
	}
	cells, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	respell := make([]func(string) string, len(columns))
	for i, column := range columns {
		targets[i] = &cells[i]
		if column.DatabaseTypeName() == "BIT" {
			respell[i] = mysql.BitsAsNumber
		}
	}
	for _, field := range r.instantFields(stored) {
		respell[field] = func(clock string) string { return clock + "+00" }
	}
	fields := make([]rowtext.Field, len(columns))
	for number := int64(1); rows.Next(); number++ {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, cell := range cells {
			fields[i] = rowtext.Field{Text: cell.String, Null: !cell.Valid}
			if respell[i] != nil {
				fields[i].Text = respell[i](cell.String)
			}
		}
		if err := r.out.record(fields, number); err != nil {
			return err
		}
	}
	return rows.Err()
}
