package mysql

import (
	"database/sql"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/sql/types"
)

var counterparts = map[string]*types.Type{
	"TINYINT": types.Int8, "SMALLINT": types.Int8, "MEDIUMINT": types.Int8, "INT": types.Int8, "BIGINT": types.Int8,
	"DECIMAL": types.Numeric, "FLOAT": types.Float4, "DOUBLE": types.Float8,
	"DATE": types.Date, "DATETIME": types.Timestamp, "TIMESTAMP": types.Timestamptz,
	"CHAR": types.Text, "VARCHAR": types.Text,
	"TINYTEXT": types.Text, "TEXT": types.Text, "MEDIUMTEXT": types.Text, "LONGTEXT": types.Text,
}

// Stored describes a column of a result. YEAR, BIT, TIME, JSON and the binary strings have no counterpart, since each
// has rules of its own for comparing with a constant. A TIMESTAMP prints as the session's clock reads.
func Stored(column *sql.ColumnType) filter.Stored {
	name := strings.TrimPrefix(column.DatabaseTypeName(), "UNSIGNED ")
	stored := filter.Stored{Type: counterparts[name], Mod: types.NoMod, Labels: name == "ENUM" || name == "SET"}
	_, scale, _ := column.DecimalSize()
	switch stored.Type {
	case types.Numeric:
		// A quotient is printed with fewer digits than it is compared with.
		const maxPrecision = 65
		stored.HiddenDigits = true
		stored.Mod, _ = types.Numeric.ParseMod([]int{maxPrecision, int(scale)}) // MySQL's scales are all valid.
	case types.Timestamp, types.Timestamptz:
		const maxDigits = 6
		stored.Mod, stored.ZeroDates = types.Mod(min(scale, maxDigits)), true
	case types.Date:
		stored.ZeroDates = true
	}
	return stored
}

// BitsAsNumber spells the value of a BIT column.
func BitsAsNumber(bigEndian string) string {
	var number uint64
	for _, b := range []byte(bigEndian) {
		number = number<<8 | uint64(b)
	}
	return strconv.FormatUint(number, 10)
}
