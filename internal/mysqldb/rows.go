package mysqldb

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"strings"
)

// Rows is a result that is being read. Its connection serves nothing else until it is closed.
type Rows struct {
	conn      *Conn
	rows      describedRows
	statement driver.Stmt
	cells     []Cell
}

type describedRows interface {
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypePrecisionScale
}

// Query runs a prepared statement, even with no values, so that floats arrive with all their digits.
func (c *Conn) Query(sql string, values ...Cell) (*Rows, error) {
	statement, err := c.session.Prepare(sql)
	if err != nil {
		return nil, err
	}
	args := make([]driver.NamedValue, len(values))
	for i, value := range values {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: value}
	}
	rows, err := statement.(driver.StmtQueryContext).QueryContext(context.Background(), args)
	if err != nil {
		_ = statement.Close()
		return nil, err
	}
	return c.newRows(rows, statement), nil
}

func (c *Conn) newRows(rows driver.Rows, statement driver.Stmt) *Rows {
	c.reading = true
	return &Rows{c, rows.(describedRows), statement, make([]Cell, len(rows.Columns()))}
}

// Columns describes the result, as far as the protocol does: it gives no lengths, labels or collations.
func (r *Rows) Columns() (columns []Column) {
	for i, name := range r.rows.Columns() {
		typeName, unsigned := strings.CutPrefix(strings.ToLower(r.rows.ColumnTypeDatabaseTypeName(i)), "unsigned ")
		_, scale, _ := r.rows.ColumnTypePrecisionScale(i)
		columns = append(columns, Column{Name: name, Type: Type{Name: typeName, Unsigned: unsigned, Scale: int(scale)}})
	}
	return columns
}

// Next gives a row, which is valid until the next call, or nil at the end.
func (r *Rows) Next() ([]Cell, error) {
	switch err := r.rows.Next(r.cells); {
	case errors.Is(err, io.EOF):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return r.cells, nil
}

// Close reads what is left of the rows. [Conn.Kill] cuts that short.
func (r *Rows) Close() error {
	r.conn.reading = false
	err := r.rows.Close()
	if r.statement != nil {
		err = cmp.Or(err, r.statement.Close())
	}
	return err
}

// maxListed bounds the result of Texts.
const maxListed = 1 << 20

// Texts runs a statement whose result is small. NULL is given as an empty string.
func (c *Conn) Texts(sql string, values ...Cell) (texts [][]string, err error) {
	rows, err := c.start(sql, values)
	if err != nil {
		return nil, err
	}
	for len(texts) < maxListed {
		cells, err := rows.Next()
		if cells == nil {
			return texts, cmp.Or(err, rows.Close())
		}
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = Type{}.Spell(cell)
		}
		texts = append(texts, row)
	}
	c.Abort()
	return nil, errors.New("the server's answer has too many rows")
}

// start prepares only a statement with values, since not all others can be prepared.
func (c *Conn) start(sql string, values []Cell) (*Rows, error) {
	if len(values) > 0 {
		return c.Query(sql, values...)
	}
	rows, err := c.session.QueryContext(context.Background(), sql, nil)
	if err != nil {
		return nil, err
	}
	return c.newRows(rows, nil), nil
}

// Row is Texts for a statement that has one row.
func (c *Conn) Row(sql string, values ...Cell) ([]string, error) {
	rows, err := c.Texts(sql, values...)
	if err != nil || len(rows) != 1 {
		return nil, cmp.Or(err, errors.New("the server's answer is not one row"))
	}
	return rows[0], nil
}
