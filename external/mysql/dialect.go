package mysql

import (
	"errors"
	"fmt"
	"slices"

	driver "github.com/go-sql-driver/mysql"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/external/mysqltext"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// Dialect is the [filter.Dialect] of one statement. It writes an instant for a session in UTC.
type Dialect struct {
	// Unicode compares text in utf8mb4. That uses no index, but takes any value.
	Unicode bool
	// Args are the values bound so far, as database/sql takes them.
	Args []any
}

// Column implements [filter.Dialect].
func (d *Dialect) Column(column filter.Column) string {
	if d.Unicode && filter.IsText(column.Type) {
		return "CONVERT(" + mysqltext.QuoteName(column.Name) + " USING utf8mb4)"
	}
	return mysqltext.QuoteName(column.Name)
}

// Literal implements [filter.Dialect].
func (d *Dialect) Literal(literal filter.Literal) string {
	switch t, value := literal.Type, literal.Value; t {
	case types.Bool:
		d.Args = append(d.Args, value.Bool())
	case types.Int8:
		d.Args = append(d.Args, value.Int())
	case types.Float8:
		d.Args = append(d.Args, value.Float())
	case types.Timestamptz:
		d.Args = append(d.Args, types.Timestamp.Text(types.UTC, value))
	case types.Numeric:
		// The driver binds a decimal as a string, which MySQL would compare as a float.
		const maxPrecision, maxScale = 65, 30
		number := types.As[decimal.Decimal](value)
		d.Args = append(d.Args, number.String())
		return fmt.Sprintf("CAST(? AS DECIMAL(%d, %d))", maxPrecision, min(number.Scale, maxScale))
	default:
		d.Args = append(d.Args, t.Text(types.UTC, value))
	}
	return "?"
}

// NeedsUnicode reports whether a statement failed on a value that a column's character set cannot hold.
func NeedsUnicode(err error) bool {
	// The three forms of "Illegal mix of collations", and MySQL 8's "Conversion from collation".
	numbers := []uint16{1267, 1270, 1271, 3988}
	refusal, refused := errors.AsType[*driver.MySQLError](err)
	return refused && slices.Contains(numbers, refusal.Number)
}
