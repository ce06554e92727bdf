package spell

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// ColumnType is a column's type with its COLLATE clause, if it has one.
func (s *Speller) ColumnType(column *catalog.Column) string {
	return s.TypeName(column) + s.Catalog().SpellCollation(s.Path(), column.Collation)
}

// CollationOptions are those of CREATE COLLATION, in their parentheses.
func CollationOptions(c *collation.Collation) string {
	locale := "locale = " + syntax.QuoteLiteral(c.Locale)
	if c.Provider == collation.Libc {
		locale = "lc_collate = " + syntax.QuoteLiteral(c.Locale) + ", lc_ctype = " + syntax.QuoteLiteral(c.Ctype)
	}
	return "(provider = " + c.Provider.String() + ", " + locale +
		Optional(c.Nondeterministic, ", deterministic = false") + ")"
}

// LocaleOptions are those of CREATE DATABASE.
func LocaleOptions(c *collation.Collation) string {
	if c.Provider == collation.Libc {
		return "LC_COLLATE " + syntax.QuoteLiteral(c.Locale) + " LC_CTYPE " + syntax.QuoteLiteral(c.Ctype)
	}
	return "LOCALE_PROVIDER " + c.Provider.String() + " " + c.Provider.String() + "_locale " +
		syntax.QuoteLiteral(c.Locale)
}
