package ddl

import (
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
)

func quote(name string) string { return syntax.QuoteName(name) }

// fullName is a name that finds an object from this session, whatever its search path.
func (c command) fullName(d catalog.Descriptor) string {
	if database := c.Catalog().Database(c.Catalog().DatabaseOf(d)); database != nil && database.ID != c.Path().Database {
		return quote(database.Name) + "." + c.Catalog().QualifiedName(d)
	}
	return c.Catalog().QualifiedName(d)
}

// shortName is the shortest name that finds an object from this session.
func (c command) shortName(d catalog.Descriptor) string {
	if name := c.Catalog().VisibleName(c.Path(), d); name == quote(d.Head().Name) {
		return name
	}
	return c.fullName(d)
}

// speller writes the parts of a table as SQL. It keeps the first error, to be checked at the end.
type speller struct {
	command
	table *catalog.Relation
	err   error
}

func (s *speller) text(text *catalog.Text) string {
	sql, err := bind.Render(s.Session, s.table, *text)
	if s.err == nil {
		s.err = err
	}
	return sql
}

func (s *speller) typeName(column *catalog.Column) string {
	switch enum := s.Catalog().Enum(column.TypeID); {
	case enum == nil:
		return column.Type.Format(column.Mod)
	case enum.ArrayID == column.TypeID:
		return s.shortName(enum) + "[]"
	default:
		return s.shortName(enum)
	}
}

// value is a column's DEFAULT or GENERATED clause, after a space, or "".
func (s *speller) value(column *catalog.Column) string {
	switch {
	case column.Generated:
		return " GENERATED ALWAYS AS (" + s.text(column.Default) + ") STORED"
	case column.Default != nil:
		return " DEFAULT " + enclosed(s.text(column.Default))
	case column.Identity == "":
		return ""
	}
	when, counter := "BY DEFAULT", s.Catalog().Relation(column.Sequence).Counter
	if column.Identity == "a" {
		when = "ALWAYS"
	}
	clause := " GENERATED " + when + " AS IDENTITY"
	if !isUsualSeries(counter, column) {
		clause += fmt.Sprintf(" (START WITH %d INCREMENT BY %d MINVALUE %d MAXVALUE %d%s)",
			counter.Start, counter.Increment, counter.Min, counter.Max, optional(counter.Cycle, " CYCLE"))
	}
	return clause
}

// enclosed puts an expression in parentheses unless it is a single term.
func enclosed(expr string) string {
	node, _ := syntax.ParseExpr(expr)
	if node.GetAConst() != nil || node.GetFuncCall() != nil || node.GetTypeCast() != nil || node.GetSqlvalueFunction() != nil {
		return expr
	}
	return "(" + expr + ")"
}

func isUsualSeries(counter *catalog.Counter, column *catalog.Column) bool {
	_, greatest := column.Type.Range()
	return counter.Start == 1 && counter.Increment == 1 && counter.Min == 1 && counter.Max == greatest && !counter.Cycle
}

func optional(present bool, clause string) string {
	if present {
		return clause
	}
	return ""
}

func columnList(table *catalog.Relation, ids []catalog.ColumnID) string {
	names := columnNames(table, ids)
	for i, name := range names {
		names[i] = quote(name)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func spellDeferral(deferral catalog.Deferral) string {
	return optional(deferral.Deferrable, " DEFERRABLE") + optional(deferral.InitiallyDeferred, " INITIALLY DEFERRED")
}

func (s *speller) included(index *catalog.Index) string {
	return optional(len(index.Include) > 0, " INCLUDE "+columnList(s.table, index.Include))
}

// key is a primary key or a unique constraint, without its name.
func (s *speller) key(index *catalog.Index) string {
	keyword := "PRIMARY KEY "
	if !index.Primary {
		keyword = "UNIQUE " + optional(index.NullsNotDistinct, "NULLS NOT DISTINCT ")
	}
	return keyword + columnList(s.table, keyColumns(index)) + s.included(index) + spellDeferral(index.Deferral)
}

func (s *speller) check(check *catalog.Check) string {
	return "CONSTRAINT " + quote(check.Name) + " CHECK (" + s.text(&check.Expr) + ")"
}

func (s *speller) foreignKey(key *catalog.ForeignKey) string {
	parent := s.Catalog().Relation(key.Table)
	onUpdate, onDelete := referentialActions[key.OnUpdate], referentialActions[key.OnDelete]
	return fmt.Sprintf("CONSTRAINT %s FOREIGN KEY %s REFERENCES %s%s", quote(key.Name), columnList(s.table, key.Columns), s.shortName(parent), columnList(parent, key.Referenced)) +
		optional(key.MatchFull, " MATCH FULL") + optional(onUpdate != "", " ON UPDATE "+onUpdate) +
		optional(onDelete != "", " ON DELETE "+onDelete) + spellDeferral(key.Deferral)
}

// index is the CREATE INDEX statement of an index that is no constraint's.
func (s *speller) index(index *catalog.Index) string {
	var keys []string
	for _, key := range index.Keys {
		var term string
		if key.Expr != nil {
			term = "(" + s.text(key.Expr) + ")"
		} else {
			term = quote(s.table.Columns[s.table.Position(key.Column)].Name)
		}
		keys = append(keys, term+optional(key.Descending, " DESC")+
			optional(key.NullsFirst && !key.Descending, " NULLS FIRST")+optional(!key.NullsFirst && key.Descending, " NULLS LAST"))
	}
	statement := fmt.Sprintf("CREATE %sINDEX %s ON %s (%s)", optional(index.Unique, "UNIQUE "), quote(index.Name), s.shortName(s.table), strings.Join(keys, ", ")) +
		s.included(index) + optional(index.NullsNotDistinct, " NULLS NOT DISTINCT")
	if index.Predicate != nil {
		statement += " WHERE " + s.text(index.Predicate)
	}
	return statement
}
