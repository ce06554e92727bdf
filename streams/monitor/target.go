package monitor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/sink"
)

// publishedID is the OID of the made-up table that stands for a stream's rows. No object has it.
const publishedID = catalog.FirstUserID - 1

// published describes the rows that a stage publishes, as a table. It has the source's primary key
// if the rows have all of its columns.
func (d *definition) published(env Env, s stage) (*catalog.Relation, error) {
	rows := &catalog.Relation{
		Header: catalog.Header{ID: publishedID, Parent: catalog.FreshetSchema, Name: "changes"},
		Form:   &catalog.Table{Stored: catalog.Stored{Space: s.Source.Space()}},
	}
	renumbered := map[catalog.ColumnID]catalog.ColumnID{}
	add := func(name string, t *types.Type, mod types.Mod, from catalog.ColumnID) {
		id := rows.AddColumn(catalog.Column{Name: name, Type: t, TypeID: t.OID, Mod: mod}).ID
		if renumbered[from] == 0 {
			renumbered[from] = id
		}
	}
	switch {
	case d.counts():
		add("count", types.Int8, types.NoMod, 0)
	case s.Query == nil:
		for _, column := range s.Source.Columns {
			add(column.Name, column.Type, column.Mod, column.ID)
		}
	default:
		bound, err := s.bind(env)
		if err != nil {
			return nil, err
		}
		for _, column := range bound.Columns {
			if column.Table == s.Source.ID {
				add(column.Name, column.T, column.Mod, column.ID)
			} else {
				add(column.Name, column.T, column.Mod, 0)
			}
		}
	}
	key := catalog.Index{Primary: true}
	for _, position := range keyPositions(s.Source) {
		key.Keys = append(key.Keys, catalog.IndexKey{Column: renumbered[s.Source.Columns[position].ID]})
	}
	if key.Keys != nil && !slices.Contains(key.Keys, catalog.IndexKey{}) {
		rows.Stored().Indexes = []catalog.Index{key}
	}
	return rows, nil
}

func keyNames(table *catalog.Relation) (names []string) {
	for _, position := range keyPositions(table) {
		names = append(names, table.Columns[position].Name)
	}
	return names
}

// findTable resolves a table's qualified name as a stream does, without a lock. It may give nil.
func findTable(cat *catalog.Catalog, s *stream, name []string) *catalog.Relation {
	table, _ := cat.FindRelation(catalog.Path{Database: cat.DatabaseOf(s.Extra), Role: catalog.BootstrapRole}, name)
	return table
}

// prepareTarget creates a stream's target table if it is missing, and checks that the rows fit it.
func prepareTarget(env Env, s *stream, name []string) error {
	if err := s.Def.checkMirrored(s.Def.current().Source); err != nil {
		return err
	}
	rows, err := s.Def.published(env, s.Def.current().typed(env.Catalog()))
	if err != nil {
		return err
	}
	if findTable(env.Catalog(), s, name) == nil {
		if _, err := env.Exec(createTableSQL(env.Catalog(), name, rows, s.Def.Debezium)); err != nil {
			return err
		}
	}
	target, err := openTarget(env, s, name)
	if err != nil {
		return err
	}
	return newTableStatements(target, rows, s.Def.Debezium).check(env)
}

// checkMirrored refuses to mirror a source whose key may hold duplicates within a transaction. Changes
// are applied one at a time and by key, so one row would overwrite or delete the other.
func (d *definition) checkMirrored(source *catalog.Relation) error {
	if d.Debezium && hasDeferrableKey(source) {
		return pgerr.Unsupported(`a mirror of "%s", whose primary key is DEFERRABLE,`, source.Name)
	}
	return nil
}

func hasDeferrableKey(table *catalog.Relation) bool {
	key := table.PrimaryKey()
	return key != nil && key.Deferrable
}

func createTableSQL(cat *catalog.Catalog, name []string, rows *catalog.Relation, keyed bool) string {
	var items []string
	for _, column := range rows.Columns {
		typeName := cat.SpellType(column.Type, column.Mod, cat.QualifiedName)
		items = append(items, syntax.QuoteName(column.Name)+" "+typeName)
	}
	if key := keyNames(rows); keyed && key != nil {
		items = append(items, "PRIMARY KEY ("+quoteNames(key, ", ")+")")
	}
	return fmt.Sprintf("CREATE TABLE %s (%s)", quoteNames(name, "."), strings.Join(items, ", "))
}

// openWritable locks a table that a stream is to insert into.
func openWritable(env Env, name []string) (*catalog.Relation, error) {
	table, err := env.Relation(name, lock.RowExclusive, catalog.Insert)
	if err == nil && (table.Kind() != catalog.TableKind || table.ReadOnly() || table.Space() == 0) {
		return nil, pgerr.New(pgerr.WrongObjectType, `a stream cannot write to %s "%s"`, table.Kind(), table.Name)
	}
	return table, err
}

// openTarget locks a stream's target table. It is checked at each use, since a rename can make a
// name mean another table.
func openTarget(env Env, s *stream, name []string) (*catalog.Relation, error) {
	target, err := openWritable(env, name)
	if err != nil {
		return nil, err
	}
	if !s.Def.draining() && flowsInto(env.Catalog(), target.ID, s.Def.current().Source.ID, map[catalog.OID]bool{}) {
		return nil, pgerr.New(pgerr.InvalidObjectDefinition,
			`stream "%s" would form a cycle: changes to "%s" lead back to its source`, s.Name, target.Name)
	}
	if s.Def.Debezium && target.PrimaryKey() == nil {
		return nil, pgerr.New(pgerr.InvalidTableDefinition,
			`target table "%s" needs a primary key for FORMAT = 'debezium'`, target.Name)
	}
	return target, nil
}

// flowsInto reports whether a change to one relation can cause one to another, through streams and views.
func flowsInto(cat *catalog.Catalog, from, to catalog.OID, visited map[catalog.OID]bool) bool {
	if from == to || visited[from] {
		return from == to
	}
	visited[from] = true
	for dependent := range cat.Dependents(from) {
		next, isRelation := dependent.(*catalog.Relation)
		if !isRelation {
			next = targetOf(cat, streams.Match(dependent), from)
		} else if next.Query() == nil {
			continue
		}
		if next != nil && flowsInto(cat, next.ID, to, visited) {
			return true
		}
	}
	return false
}

// targetOf is the table into which a stream, which may be nil, writes the changes of source, or nil.
func targetOf(cat *catalog.Catalog, extra *catalog.Extra, source catalog.OID) *catalog.Relation {
	if extra == nil {
		return nil
	}
	s, err := streams.Decode(extra)
	if err != nil || s.Def.current().Source.ID != source {
		return nil
	}
	to, err := sink.Sinks.Get(cat, s.Def.Sink)
	if err != nil || to.Def.Medium != sink.Table {
		return nil
	}
	return findTable(cat, s, to.Def.Table())
}
