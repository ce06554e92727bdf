package filter

import (
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// Dialect spells the operands of a condition. The operators are the same everywhere.
type Dialect interface {
	Column(Column) string
	// Literal is called in the order of the text, and never for NULL.
	Literal(Literal) string
}

// Format writes a condition with each operator in parentheses of its own.
func Format(e Expr, dialect Dialect) string {
	switch e := e.(type) {
	case Column:
		return dialect.Column(e)
	case Literal:
		if e.Value.IsNull() {
			return "NULL"
		}
		return dialect.Literal(e)
	case *Operation:
		args := make([]string, len(e.Args))
		for i, arg := range e.Args {
			args[i] = Format(arg, dialect)
		}
		return "(" + formatOperation(e.Op, args) + ")"
	}
	return "?"
}

func formatOperation(op Operator, args []string) string {
	switch op {
	case Not:
		return "NOT " + args[0]
	case IsNull, IsNotNull:
		return args[0] + " " + string(op)
	case In:
		return args[0] + " IN (" + strings.Join(args[1:], ", ") + ")"
	case Between:
		return args[0] + " BETWEEN " + args[1] + " AND " + args[2]
	}
	return strings.Join(args, " "+string(op)+" ")
}

// Text writes a condition as the DataStream protocol's MySQL text, with instants as the clock
// reads in zone. ok is false if some value cannot be written so that every server reads it alike.
func Text(e Expr, zone *time.Location) (text string, ok bool) {
	dialect := &protocolText{zone: zone}
	text = Format(e, dialect)
	return text, !dialect.failed
}

type protocolText struct {
	zone   *time.Location
	failed bool
}

func (*protocolText) Column(column Column) string { return mysqldb.QuoteName(column.Name) }

func (d *protocolText) Literal(literal Literal) string {
	text, ok := d.plain(literal)
	d.failed = d.failed || !ok
	if category := literal.Type.Category; category == types.CategoryNumeric || category == types.CategoryBoolean {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func (d *protocolText) plain(literal Literal) (text string, ok bool) {
	// MySQL's decimals go no further.
	const maxDigits, maxScale = 65, 30
	t, value := literal.Type, literal.Value
	switch {
	case t == types.Bool:
		return strconv.FormatBool(value.Bool()), true
	case t.IsFloat():
		text = types.Float8.Text(types.UTC, value)
		return text, !strings.ContainsAny(text, "NI")
	case t == types.Numeric:
		number := types.As[decimal.Decimal](value)
		return number.String(), number.IsFinite() && number.Scale <= maxScale && len(number.String()) <= maxDigits
	case t == types.Timestamptz:
		return d.wallClock(value.Int())
	case t == types.Date || t == types.Timestamp:
		text = t.Text(types.UTC, value)
		return text, isCommonEra(text)
	case t == types.Bpchar:
		value = types.Of(types.TrimPadding(value.Text()))
	}
	text = t.Text(types.UTC, value)
	return text, !strings.ContainsFunc(text, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
}

// wallClock refuses an instant near a change of the zone's offset, where a clock reading can stand
// for two instants, and readings are out of order.
func (d *protocolText) wallClock(instant int64) (text string, ok bool) {
	const margin = 3 * time.Hour
	text = types.Timestamp.Text(types.UTC, types.Of(instant))
	if !isCommonEra(text) {
		return text, false
	}
	local := calendar.ToTime(instant).In(d.zone)
	_, before := local.Add(-margin).Zone()
	_, after := local.Add(margin).Zone()
	text = local.Format("2006-01-02 15:04:05.999999")
	return text, before == after && isCommonEra(text)
}

// isCommonEra holds for an ISO date, with or without a time, in the years 1 to 9999.
func isCommonEra(text string) bool {
	return strings.IndexByte(text, '-') == 4 && !strings.HasSuffix(text, "BC") && !strings.HasPrefix(text, "0000")
}
