package builtin

import (
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() { register(sizeFunctions) }

var sizeFunctions = []Function{
	fn("pg_size_pretty", types.Text, pure(func(n int64) string { return prettySize(decimal.FromInt(n)) }), types.Int8),
	fn("pg_size_pretty", types.Text, pure(prettySize), types.Numeric),
	fn("pg_size_bytes", types.Int8, Unary(parseSize), types.Text),
	fn("pg_column_size", types.Int4, OnValues(columnSize), types.Any).stable(),
}

// columnSize is a fixed-size type's size, or else that of the stored form before compression and of a length word.
func columnSize(call *Call, args []types.Value) (types.Value, error) {
	const lengthBytes = 4
	t := call.Args[0]
	if t.Size > 0 {
		return types.Int(t.Size), nil
	}
	return types.Int(lengthBytes + len(t.AppendStored(nil, args[0]))), nil
}

var sizeUnits = []string{"bytes", "kB", "MB", "GB", "TB", "PB"}

func sizeUnit(power int) decimal.Decimal { return decimal.FromInt(1 << (10 * power)) }

// prettySize moves to the next unit once a size would show as 10240 or more.
func prettySize(size decimal.Decimal) string {
	shown, power := size, 0
	for ; power < len(sizeUnits)-1 && shown.Abs().Cmp(decimal.FromInt(10240)) >= 0; power++ {
		exact, _ := size.Round(int(size.Scale) + 64).Div(sizeUnit(power + 1)) // a unit is not zero
		shown = exact.Round(0)
	}
	return fmt.Sprintf("%s %s", shown, sizeUnits[power])
}

func parseSize(text string) (int64, error) {
	trimmed := strings.TrimSpace(text)
	number := strings.TrimRightFunc(trimmed, func(r rune) bool { return r != '.' && (r < '0' || r > '9') })
	unit := strings.TrimSpace(trimmed[len(number):])
	invalid := pgerr.New(pgerr.InvalidParameterValue, "invalid size: \"%s\"", text)
	size, err := decimal.Parse(number)
	if err != nil {
		return 0, invalid
	}
	for power, name := range sizeUnits {
		if strings.EqualFold(unit, name) || unit == "" || strings.EqualFold(unit, "B") {
			if size, err = size.Mul(sizeUnit(power)); err != nil {
				return 0, err
			}
			return rangeOf(types.Int8).fromNumeric(size)
		}
	}
	return 0, invalid.WithDetail("Invalid size unit: \"%s\".", unit).
		WithHint(`Valid units are "bytes", "B", "kB", "MB", "GB", "TB", and "PB".`)
}
