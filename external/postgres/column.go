package postgres

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshetdb/freshet/external/direct"
	"github.com/freshetdb/freshet/external/filter"
	"github.com/freshetdb/freshet/sql/datatype/inet"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// column is a table's column as it is declared, and as its server holds it.
type column struct {
	direct.Column
	source        remoteColumn
	otherEncoding bool
}

func (c column) name() string { return c.Qualifier + syntax.QuoteName(c.Name) }

// read is the SQL of a remote column as its local type, which costs nothing where they are the same.
func (c column) read() string {
	source, to := c.source, castName(c.Type, c.Mod)
	sql := c.name()
	switch from := types.ByOID(source.typeID); {
	case from == inet.Inet && filter.IsText(c.Type):
		// A cast adds the mask, which is left out when an address is printed.
		sql = "abbrev(" + sql + ")"
	case source.otherMoney && isMoney(c.Type):
		// The amount is read, whatever the currency and the decimal mark.
		sql += "::" + strings.Replace(from.Display, "money", "numeric", 1)
	case source.enum != nil && to != "text":
		sql += "::text"
	case from == nil:
	case from.IsInteger() && c.Type == types.Bool:
		sql = "(" + sql + " <> 0)"
	case from == types.Bool && c.Type.Category == types.CategoryNumeric:
		sql += "::int4"
	case c.dropsSpaces():
		sql = fmt.Sprintf(`CASE WHEN length(rtrim(%[1]s COLLATE "C")) > %[2]d THEN %[1]s ELSE left(%[1]s, %[2]d) END`,
			sql, filter.LengthOf(c.Mod))
	}
	return sql + "::" + to
}

// dropsSpaces reports whether a column is a varchar(n) whose remote values may have spaces beyond that length.
func (c column) dropsSpaces() bool {
	stored := Stored(c.source.typeID, c.source.mod)
	return c.Type == types.Varchar && (stored.Type == types.Text || stored.Type == types.Varchar) &&
		filter.DropsSpaces(c.Type, c.Mod, stored)
}

// castName leaves out the length of a string, since a cast would cut a longer value silently.
func castName(t *types.Type, mod types.Mod) string {
	switch {
	case !isShared(t) || t.Elem != nil || t == types.Varchar:
		return "text"
	case t == types.Bpchar || mod < 0:
		return t.Name
	}
	return t.Format(mod)
}

// isSpelled holds for the types that are compared remotely as text.
func isSpelled(t *types.Type) bool { return filter.IsText(t) || t.Category == types.CategoryEnum }

// key is the SQL by which a column is compared, grouped and sorted. Text is ordered by its bytes in UTF-8, so a
// server with another encoding works on those bytes' hex digits, and any value can be sent to it.
func (c column) key() string {
	switch sql := c.read(); {
	case !isSpelled(c.Type):
		return sql
	case c.otherEncoding:
		return "encode(convert_to(" + sql + `, 'UTF8'), 'hex') COLLATE "C"`
	default:
		return sql + ` COLLATE "C"`
	}
}

// keyTest restates a test of text for the columns' keys.
func keyTest(test *filter.Operation, otherEncoding bool) filter.Expr {
	restated := filter.Apply(test.Op, slices.Clone(test.Args)...)
	for i, arg := range test.Args {
		literal, ok := arg.(filter.Literal)
		if !ok || !isSpelled(literal.Type) || literal.Value.IsNull() {
			continue
		}
		text, t := literal.Type.Text(types.UTC, literal.Value), types.Text
		switch {
		case !otherEncoding && literal.Type == types.Bpchar:
			t = types.Bpchar
		case !otherEncoding:
		case test.Op == filter.Like:
			restated.Op, text = "~", hexPattern(text)
		case literal.Type == types.Bpchar:
			text = hex.EncodeToString([]byte(types.TrimPadding(text)))
		default:
			text = hex.EncodeToString([]byte(text))
		}
		restated.Args[i] = filter.Literal{Value: types.Of(text), Type: t}
	}
	return restated
}

// hexPattern is the regular expression that matches the hex digits of what a LIKE pattern matches.
func hexPattern(like string) string {
	var pattern strings.Builder
	escaped := false
	for _, r := range like {
		switch {
		case !escaped && r == '%':
			pattern.WriteString("(?:..)*")
		case !escaped && r == '_':
			pattern.WriteString("[0-7c-f].(?:[89ab].)*")
		case escaped || r != '\\':
			pattern.WriteString(hex.EncodeToString([]byte(string(r))))
		}
		escaped = !escaped && r == '\\'
	}
	return "^" + pattern.String() + "$"
}

// indexTest is a test that "= or IN these values" of a text or an enum implies, and that the remote's indexes can
// serve, since it uses the column's own type and collation. It is nil if there is none.
func (c column) indexTest(op filter.Operator, values []filter.Expr) filter.Expr {
	column, enum := filter.Column{Name: c.indexed()}, c.source.enum
	equal, either := filter.Apply(op, column), filter.Apply(filter.Or)
	for _, value := range values {
		literal, known := value.(filter.Literal)
		if _, isColumn := value.(filter.Column); isColumn {
			return nil
		}
		if !known || literal.Value.IsNull() {
			equal.Args = append(equal.Args, value)
			continue
		}
		switch text := literal.Type.Text(types.UTC, literal.Value); {
		case c.otherEncoding && len(text) != utf8.RuneCountInString(text):
			return nil
		case enum != nil && (enum.hasDomains || !slices.Contains(enum.Labels, text) || !c.isPlainEnum()):
			return nil
		case c.dropsSpaces() && utf8.RuneCountInString(text) == filter.LengthOf(c.Mod):
			// Spaces sort before letters.
			either.Args = append(either.Args, filter.Apply(filter.Between, column, untyped(text), untyped(text+"z")))
		default:
			equal.Args = append(equal.Args, untyped(text))
		}
	}
	if len(equal.Args) > 1 {
		either.Args = append(either.Args, equal)
	}
	if len(either.Args) == 1 {
		return either.Args[0]
	}
	return either
}

// isPlainEnum reports whether a remote enum's values are read as exactly their labels.
func (c column) isPlainEnum() bool {
	return !c.source.isArray && c.Type != types.Bpchar
}

// indexed is the SQL of a column in an indexTest.
func (c column) indexed() string {
	if c.source.enum != nil || c.dropsSpaces() {
		return c.name()
	}
	return c.read()
}

// untyped takes the type of what it is compared with.
func untyped(text string) filter.Expr {
	return filter.Literal{Value: types.Of(text), Type: types.Unknown}
}
