// Package spell writes descriptors as SQL, for SHOW, the system catalogs and dumps.
package spell

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/syntax"
)

func Quote(name string) string { return syntax.QuoteName(name) }

// Viewer is whom names are written for.
type Viewer interface {
	Catalog() *catalog.Catalog
	Path() catalog.Path
}

// FullName is a name that finds an object from this session, whatever its search path.
func FullName(c Viewer, d catalog.Descriptor) string {
	if database := c.Catalog().Database(c.Catalog().DatabaseOf(d)); database != nil &&
		database.ID != c.Path().Database {
		return Quote(database.Name) + "." + c.Catalog().QualifiedName(d)
	}
	return c.Catalog().QualifiedName(d)
}

// shortName is the shortest name that finds an object from this session.
func shortName(c Viewer, d catalog.Descriptor) string {
	if name := c.Catalog().VisibleName(c.Path(), d); name == Quote(d.Head().Name) {
		return name
	}
	return FullName(c, d)
}

// Speller writes the parts of a table as SQL. It keeps the first error, to be checked at the end.
type Speller struct {
	command.Command
	Table *catalog.Relation
	Err   error
}

func (s *Speller) text(text *catalog.Text) string {
	return s.keep(bind.Render(s.Env, s.Table, *text))
}

func (s *Speller) defaultOf(column *catalog.Column) string {
	return s.keep(bind.RenderDefault(s.Env, s.Table, column))
}

func (s *Speller) keep(sql string, err error) string {
	s.Err = cmp.Or(s.Err, err)
	return sql
}

// viewDefaults are the statements that give a view's columns their defaults.
func (s *Speller) viewDefaults(name string) (statements []string) {
	for _, column := range s.Table.Columns {
		if s.Table.Kind() == catalog.ViewKind && column.Default != nil {
			statements = append(statements, "ALTER VIEW "+name+" ALTER "+Quote(column.Name)+" SET"+s.Value(&column))
		}
	}
	return statements
}

func (s *Speller) TypeName(column *catalog.Column) string {
	name := func(d catalog.Descriptor) string { return shortName(s, d) }
	return s.Catalog().SpellType(s.Path().Database, column.Type, column.Mod, name)
}

// Value is a column's DEFAULT or GENERATED clause, after a space, or "".
func (s *Speller) Value(column *catalog.Column) string {
	switch {
	case column.Generated:
		return " GENERATED ALWAYS AS (" + s.defaultOf(column) + ") STORED"
	case column.Default != nil:
		return " DEFAULT " + enclosed(s.defaultOf(column))
	case column.Identity == "":
		return ""
	}
	when, counter := "BY DEFAULT", s.Catalog().Relation(column.Sequence).Sequence()
	if column.Identity == "a" {
		when = "ALWAYS"
	}
	clause := " GENERATED " + when + " AS IDENTITY"
	if !isUsualSeries(counter, column) {
		clause += fmt.Sprintf(" (START WITH %d INCREMENT BY %d MINVALUE %d MAXVALUE %d%s)",
			counter.Start, counter.Increment, counter.Min, counter.Max, Optional(counter.Cycle, " CYCLE"))
	}
	return clause
}

// enclosed puts an expression in parentheses unless it is a single term.
func enclosed(expr string) string {
	node, _ := syntax.ParseExpr(expr)
	if node.GetAConst() != nil || node.GetFuncCall() != nil || node.GetTypeCast() != nil ||
		node.GetSqlvalueFunction() != nil {
		return expr
	}
	return "(" + expr + ")"
}

func isUsualSeries(counter *catalog.Sequence, column *catalog.Column) bool {
	_, greatest := column.Type.Limits()
	return counter.Start == 1 && counter.Increment == 1 && counter.Min == 1 && counter.Max == greatest && !counter.Cycle
}

func Optional(present bool, clause string) string {
	if present {
		return clause
	}
	return ""
}

func columnList(table *catalog.Relation, ids []catalog.ColumnID) string {
	names := command.ColumnNames(table, ids)
	for i, name := range names {
		names[i] = Quote(name)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func spellDeferral(deferral catalog.Deferral) string {
	return Optional(deferral.Deferrable, " DEFERRABLE") + Optional(deferral.InitiallyDeferred, " INITIALLY DEFERRED")
}

func included(table *catalog.Relation, index *catalog.Index) string {
	return Optional(len(index.Include) > 0, " INCLUDE "+columnList(table, index.Include))
}

// KeyDefinition is a primary key or a unique constraint, without its name.
func KeyDefinition(table *catalog.Relation, index *catalog.Index) string {
	keyword := "PRIMARY KEY "
	if !index.Primary {
		keyword = "UNIQUE " + Optional(index.NullsNotDistinct, "NULLS NOT DISTINCT ")
	}
	return keyword + columnList(table, command.KeyColumns(index)) + included(table, index) +
		spellDeferral(index.Deferral)
}

// ForeignKeyDefinition is a foreign key, without its name.
func ForeignKeyDefinition(session Viewer, table *catalog.Relation, key *catalog.ForeignKey) string {
	parent := session.Catalog().Relation(key.Table)
	onUpdate, onDelete := referentialActions[key.OnUpdate], referentialActions[key.OnDelete]
	return fmt.Sprintf("FOREIGN KEY %s REFERENCES %s%s", columnList(table, key.Columns), shortName(session, parent),
		columnList(parent, key.Referenced)) +
		Optional(key.MatchFull, " MATCH FULL") + Optional(onUpdate != "", " ON UPDATE "+onUpdate) +
		Optional(onDelete != "", " ON DELETE "+onDelete) +
		Optional(key.Cleared != nil, " "+columnList(table, key.Cleared)) + spellDeferral(key.Deferral)
}

// IndexText is the parts of an index that are expressions, as SQL.
type IndexText struct {
	// Terms has one for each key. Predicate may be empty.
	Terms     []string
	Predicate string
}

// IndexDefinition is a CREATE INDEX statement. on is what stands between ON and the keys.
func IndexDefinition(session Viewer, table *catalog.Relation, index *catalog.Index, on string, text IndexText) string {
	return fmt.Sprintf("CREATE %sINDEX %s ON %s (%s)", Optional(index.Unique, "UNIQUE "), Quote(index.Name), on,
		strings.Join(indexKeys(session, index, text), ", ")) +
		included(table, index) + Optional(index.NullsNotDistinct, " NULLS NOT DISTINCT") +
		Optional(text.Predicate != "", " WHERE "+text.Predicate)
}

// ExclusionDefinition is an EXCLUDE constraint, without its name.
func ExclusionDefinition(session Viewer, table *catalog.Relation, index *catalog.Index, text IndexText) string {
	keys := indexKeys(session, index, text)
	for i, key := range index.Keys {
		keys[i] += " WITH " + key.Operator
	}
	return fmt.Sprintf("EXCLUDE USING %s (%s)", cmp.Or(index.Method, "btree"), strings.Join(keys, ", ")) +
		included(table, index) + Optional(text.Predicate != "", " WHERE ("+text.Predicate+")") +
		spellDeferral(index.Deferral)
}

func indexKeys(session Viewer, index *catalog.Index, text IndexText) (keys []string) {
	for i, key := range index.Keys {
		term := text.Terms[i] + session.Catalog().SpellCollation(session.Path(), key.Collation)
		keys = append(keys, term+operatorClass(session, key)+Optional(key.Descending, " DESC")+
			Optional(key.NullsFirst && !key.Descending, " NULLS FIRST")+
			Optional(!key.NullsFirst && key.Descending, " NULLS LAST"))
	}
	return keys
}

func operatorClass(session Viewer, key catalog.IndexKey) string {
	name := Quote(key.Class)
	if extension := session.Catalog().Extension(key.Extension); extension != nil && !session.Path().Has(extension.Schema) {
		name = Quote(session.Catalog().Schema(extension.Schema).Name) + "." + name
	}
	return Optional(key.Class != "", " "+name) + Optional(key.ClassOptions != "", " ("+key.ClassOptions+")")
}

// Key is the constraint that an index enforces, without its name.
func (s *Speller) Key(index *catalog.Index) string {
	if index.IsExclusion() {
		return ExclusionDefinition(s, s.Table, index, s.indexText(index))
	}
	return KeyDefinition(s.Table, index)
}

func (s *Speller) Check(check *catalog.Check) string {
	return "CONSTRAINT " + Quote(check.Name) + " CHECK (" + s.text(&check.Expr) + ")" +
		Optional(check.NoInherit, " NO INHERIT")
}

func (s *Speller) foreignKey(key *catalog.ForeignKey) string {
	return "CONSTRAINT " + Quote(key.Name) + " " + ForeignKeyDefinition(s.Env, s.Table, key)
}

// Index is the CREATE INDEX statement of an index that is no constraint's.
func (s *Speller) Index(index *catalog.Index) string {
	on := shortName(s, s.Table) + Optional(index.Method != "", " USING "+index.Method)
	return IndexDefinition(s, s.Table, index, on, s.indexText(index))
}

func (s *Speller) indexText(index *catalog.Index) IndexText {
	text := IndexText{Terms: s.keyTerms(index.Keys)}
	if index.Predicate != nil {
		text.Predicate = s.text(index.Predicate)
	}
	return text
}

func (s *Speller) keyTerms(keys []catalog.IndexKey) (terms []string) {
	for _, key := range keys {
		if key.Expr != nil {
			terms = append(terms, "("+s.text(key.Expr)+")")
		} else {
			terms = append(terms, Quote(s.Table.Columns[s.Table.Position(key.Column)].Name))
		}
	}
	return terms
}

// referentialActions spells the actions that pg_constraint has a letter for, less NO ACTION.
var referentialActions = map[string]string{"r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}
