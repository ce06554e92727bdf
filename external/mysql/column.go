package mysql

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/encoding/charmap"

	"github.com/freshetdb/freshet/external/direct"
	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/types"
)

// column is a table's column as it is declared, and as its server holds it.
type column struct {
	direct.Column
	source mysqldb.Column
	// isView says that the column may be computed, with more digits than it prints.
	isView bool
}

func (c column) name() string { return c.Qualifier + mysqldb.QuoteName(c.source.Name) }

// reading says which of the server's own tests of the column lose no row.
func (c column) reading() filter.Reading {
	t, stored := c.Type, Stored(c.source.Type)
	stored.HiddenDigits = stored.HiddenDigits && c.isView
	switch {
	case c.isUUID():
		t, stored.Labels = types.Text, true
	case stored.Type != types.Timestamp && stored.Type != types.Timestamptz:
	case t == types.Timestamptz:
		// The session is in UTC, so an instant and its clock are one.
		stored.Type = t
	default:
		stored.Type = types.Timestamp
	}
	return filter.KnownReading(c.name(), t, c.Mod, stored)
}

// isUUID is true of MariaDB's type, which has an order of its own, but prints in Freshet's.
func (c column) isUUID() bool { return c.Type == types.UUID && c.source.Type.Name == "uuid" }

// isSpelled reports whether the column is compared as the bytes of its text.
func (c column) isSpelled() bool { return filter.IsText(c.Type) || c.isUUID() }

// key is the SQL by which the server compares, groups and sorts the column as Freshet would the values that it reads.
// It is empty if there is none.
func (c column) key() string {
	from, name := c.source.Type, c.name()
	isWhole := from.IsInteger() || from.Name == "year" || from.Name == "bit"
	switch {
	case c.isSpelled() && c.keepsText():
		return "CAST(CONVERT(" + name + " USING utf8mb4) AS BINARY)"
	case c.Type == types.Bool && isWhole:
		return "(" + name + " <> 0)"
	case isWhole && !from.IsInteger() && (c.Type.IsInteger() || c.Type == types.Numeric && c.scale() >= 0):
		return "(" + name + " + 0)"
	case from.Name == "decimal" && c.isView && c.isExactAsPrinted():
		return fmt.Sprintf("CAST(%s AS DECIMAL(%d, %d))", name, maxPrecision, from.Scale)
	case c.Type.IsFloat() && from.Name == likeliestNames[c.Type] && from.Length == 0:
		// With a length, a float is rounded when it is compared.
		return name
	case !c.reading().IsExact():
		return ""
	case from.HasDate():
		return c.withoutZeroDates()
	}
	return name
}

func (c column) isExactAsPrinted() bool {
	c.isView = false
	return c.reading().IsExact()
}

func (c column) withoutZeroDates() string {
	return fmt.Sprintf("IF(YEAR(%[1]s) AND MONTH(%[1]s) AND DAY(%[1]s), %[1]s, NULL)", c.name())
}

// keepsText reports whether a value is read as the text that it is, but for a char(n)'s padding.
func (c column) keepsText() bool {
	switch from := c.source.Type; {
	case c.Type == types.Bpchar:
		return from.Name == "char"
	case from.IsString():
		return from.Name == "char" || !filter.DropsSpaces(c.Type, c.Mod, Stored(from))
	default:
		return from.HasLabels() || from.Name == "uuid"
	}
}

// nullKey is SQL that is NULL just when the column is read as NULL. It is empty if there is none.
func (c column) nullKey() string {
	switch from := c.source.Type; {
	case from.HasDate():
		return c.withoutZeroDates()
	case c.Type.Category == types.CategoryDateTime && from.Name != "time":
		return "" // It may be text that spells a zero date.
	}
	return c.name()
}

// isNeverNull allows an ORDER BY that the server's indexes can serve.
func (c column) isNeverNull() bool { return c.source.NotNull && !c.Outer && !c.source.Type.HasDate() }

// isLong reports whether the server may sort the column by a prefix of its text alone.
func (c column) isLong() bool {
	const maxCharBytes = 4
	from := c.source.Type
	length := from.Length
	if from.Name == "set" {
		length = len(strings.Join(from.Labels, ","))
	}
	return strings.HasSuffix(from.Name, "text") || length*maxCharBytes > mysqldb.MaxSortedBytes
}

// scale is the number of digits after the point in the values that are read.
func (c column) scale() int {
	if c.Type != types.Numeric || c.Mod < 0 {
		return c.source.Type.Scale
	}
	_, scale := c.Mod.PrecisionAndScale()
	return scale
}

// canHold reports whether the server is sure to compare the column with a text, and not to refuse it.
func (c column) canHold(text string) bool {
	set := c.source.CharacterSet()
	return !strings.ContainsFunc(text, func(r rune) bool {
		switch set {
		case "utf8mb4", "utf16", "utf16le", "utf32":
			return false
		case "utf8mb3", "ucs2":
			return r > 0xFFFF
		case "latin1":
			_, held := charmap.Windows1252.EncodeRune(r)
			return !held
		case "swe7":
			return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
		}
		return r > unicode.MaxASCII
	})
}
