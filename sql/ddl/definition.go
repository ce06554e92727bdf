package ddl

import (
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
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
	case column.Mod == types.NoMod && (column.Type == types.Bpchar || column.Type.Elem == types.Bpchar):
		return strings.Replace(column.Type.Display, types.Bpchar.Display, types.Bpchar.Name, 1) // "character" would mean character(1)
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

func included(table *catalog.Relation, index *catalog.Index) string {
	return optional(len(index.Include) > 0, " INCLUDE "+columnList(table, index.Include))
}

// KeyDefinition is a primary key or a unique constraint, without its name.
func KeyDefinition(table *catalog.Relation, index *catalog.Index) string {
	keyword := "PRIMARY KEY "
	if !index.Primary {
		keyword = "UNIQUE " + optional(index.NullsNotDistinct, "NULLS NOT DISTINCT ")
	}
	return keyword + columnList(table, keyColumns(index)) + included(table, index) + spellDeferral(index.Deferral)
}

// ForeignKeyDefinition is a foreign key, without its name.
func ForeignKeyDefinition(session plug.Session, table *catalog.Relation, key *catalog.ForeignKey) string {
	parent := session.Catalog().Relation(key.Table)
	onUpdate, onDelete := referentialActions[key.OnUpdate], referentialActions[key.OnDelete]
	return fmt.Sprintf("FOREIGN KEY %s REFERENCES %s%s", columnList(table, key.Columns), command{session}.shortName(parent), columnList(parent, key.Referenced)) +
		optional(key.MatchFull, " MATCH FULL") + optional(onUpdate != "", " ON UPDATE "+onUpdate) +
		optional(onDelete != "", " ON DELETE "+onDelete) + spellDeferral(key.Deferral)
}

// IndexDefinition is a CREATE INDEX statement. on is what stands between ON and the keys, terms has
// the text of each key, and predicate may be empty.
func IndexDefinition(table *catalog.Relation, index *catalog.Index, on string, terms []string, predicate string) string {
	var keys []string
	for i, key := range index.Keys {
		keys = append(keys, terms[i]+optional(key.Descending, " DESC")+
			optional(key.NullsFirst && !key.Descending, " NULLS FIRST")+optional(!key.NullsFirst && key.Descending, " NULLS LAST"))
	}
	return fmt.Sprintf("CREATE %sINDEX %s ON %s (%s)", optional(index.Unique, "UNIQUE "), quote(index.Name), on, strings.Join(keys, ", ")) +
		included(table, index) + optional(index.NullsNotDistinct, " NULLS NOT DISTINCT") + optional(predicate != "", " WHERE "+predicate)
}

func (s *speller) key(index *catalog.Index) string { return KeyDefinition(s.table, index) }

func (s *speller) check(check *catalog.Check) string {
	return "CONSTRAINT " + quote(check.Name) + " CHECK (" + s.text(&check.Expr) + ")"
}

func (s *speller) foreignKey(key *catalog.ForeignKey) string {
	return "CONSTRAINT " + quote(key.Name) + " " + ForeignKeyDefinition(s.Session, s.table, key)
}

// index is the CREATE INDEX statement of an index that is no constraint's.
func (s *speller) index(index *catalog.Index) string {
	var terms []string
	for _, key := range index.Keys {
		if key.Expr != nil {
			terms = append(terms, "("+s.text(key.Expr)+")")
		} else {
			terms = append(terms, quote(s.table.Columns[s.table.Position(key.Column)].Name))
		}
	}
	predicate := ""
	if index.Predicate != nil {
		predicate = s.text(index.Predicate)
	}
	return IndexDefinition(s.table, index, s.shortName(s.table), terms, predicate)
}
