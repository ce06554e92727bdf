package mysql

import (
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// Dialect is the [filter.Dialect] of one statement whose columns' character sets are not known.
type Dialect struct {
	// Unicode compares text in utf8mb4. That uses no index, but takes any value.
	Unicode bool
	// Values are those bound so far.
	Values []mysqldb.Cell
}

// Column implements [filter.Dialect].
func (d *Dialect) Column(column filter.Column) string {
	if d.Unicode && filter.IsText(column.Type) {
		return "CONVERT(" + mysqldb.QuoteName(column.Name) + " USING utf8mb4)"
	}
	return mysqldb.QuoteName(column.Name)
}

// Literal implements [filter.Dialect].
func (d *Dialect) Literal(literal filter.Literal) string {
	sql, value := bound(literal)
	d.Values = append(d.Values, value)
	return sql
}

// bound gives a value to bind, and its SQL, which has one "?". An instant is written for a session in UTC. The driver
// binds a decimal or a date as a string, which MySQL might compare as a float or as text.
func bound(literal filter.Literal) (sql string, value mysqldb.Cell) {
	switch t, value := literal.Type, literal.Value; {
	case t == types.Bool:
		return "?", value.Bool()
	case t.IsInteger():
		return "?", value.Int()
	case t.IsFloat():
		return "?", value.Float()
	case t == types.Date:
		return "CAST(? AS DATE)", t.Text(types.UTC, value)
	case t == types.Timestamp || t == types.Timestamptz:
		return "CAST(? AS DATETIME(6))", types.Timestamp.Text(types.UTC, value)
	case t == types.Numeric:
		number := types.As[decimal.Decimal](value)
		return fmt.Sprintf("CAST(? AS DECIMAL(%d, %d))", maxPrecision, min(number.Scale, maxScale)), number.String()
	default:
		return "?", t.Text(types.UTC, value)
	}
}

// NeedsUnicode reports whether a statement failed on a value that a column's character set cannot hold.
func NeedsUnicode(err error) bool {
	// The three forms of "Illegal mix of collations", and MySQL 8's "Conversion from collation".
	return slices.Contains([]uint16{1267, 1270, 1271, 3988}, mysqldb.Refusal(err))
}
