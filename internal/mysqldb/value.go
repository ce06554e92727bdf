package mysqldb

import (
	"database/sql/driver"
	"strconv"

	"github.com/freshetdb/freshet/sql/types"
)

// Cell is a value as the driver has it: nil, an int64, a float32, a float64, or the bytes of anything else as the
// server prints it. A value to be bound may also be a string.
type Cell = driver.Value

// Spell gives a cell of this type as text. A bit is spelled as a number.
func (t Type) Spell(cell Cell) string {
	switch cell := cell.(type) {
	case int64:
		return strconv.FormatInt(cell, 10)
	case float32:
		return strconv.FormatFloat(float64(cell), 'g', -1, 32)
	case float64:
		return strconv.FormatFloat(cell, 'g', -1, 64)
	case []byte:
		if t.Name != "bit" {
			return string(cell)
		}
		var number uint64
		for _, b := range cell {
			number = number<<8 | uint64(b)
		}
		return strconv.FormatUint(number, 10)
	}
	return ""
}

// IsNull is also true of a date with a zero year, month or day.
func (t Type) IsNull(cell Cell) bool {
	text, isText := cell.([]byte)
	return cell == nil || isText && t.HasDate() && isZeroDate(string(text))
}

// Read gives a cell of this type, from a session in UTC, as a value of one of Freshet's. Any number but zero is true.
func (t Type) Read(cell Cell, as *types.Type, mod types.Mod) (types.Value, error) {
	if t.IsNull(cell) {
		return types.Null, nil
	}
	as = as.Base()
	switch number := cell.(type) {
	case int64:
		if as.IsInteger() && holds(as, number) {
			return types.Int(number), nil
		}
	case float64:
		if as == types.Float8 {
			return types.Of(number), nil
		}
	}
	text := t.Spell(cell)
	switch {
	case as == types.Bytea:
		return types.Of(text), nil
	case as == types.Bool && (t.IsInteger() || t.Name == "bit"):
		return types.Of(text != "0"), nil
	case as.Category == types.CategoryDateTime && isZeroDate(text):
		return types.Null, nil
	}
	if err := types.CheckText(text); err != nil {
		return types.Null, err
	}
	value, err := as.Parse(types.UTC, text)
	if err != nil {
		return types.Null, err
	}
	return as.Fit(value, mod, false)
}

func holds(integer *types.Type, number int64) bool {
	least, greatest := integer.Limits()
	return least <= number && number <= greatest
}

func isZeroDate(text string) bool {
	isDate := len(text) >= len("2006-01-02") && text[4] == '-' && text[7] == '-'
	return isDate && (text[:4] == "0000" || text[5:7] == "00" || text[8:10] == "00")
}

// SizeOf is about how many bytes a cell took on the wire.
func SizeOf(cell Cell) int64 {
	const numberBytes = 8
	if bytes, ok := cell.([]byte); ok || cell == nil {
		return int64(len(bytes))
	}
	return numberBytes
}
