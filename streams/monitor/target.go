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

// published describes the rows that a stage publishes, as a table. It has their key, if they have
// one that they show.
func (d *definition) published(env Env, s stage) (*catalog.Relation, error) {
	rows := &catalog.Relation{
		Header: catalog.Header{ID: publishedID, Parent: catalog.FreshetSchema, Name: "changes"},
		Form:   &catalog.Table{Stored: catalog.Stored{Space: s.delivered().Space()}},
	}
	columns, err := d.publishedColumns(env, s)
	if err != nil {
		return nil, err
	}
	for _, column := range columns {
		rows.AddColumn(catalog.Column{Name: column.Name, Type: column.Type, Mod: column.Mod})
	}
	key := catalog.Index{Primary: true}
	for _, position := range keyPositions(s.delivered()) {
		part := s.delivered().Columns[position]
		at := slices.IndexFunc(columns, func(column catalog.Column) bool { return column.ID == part.ID })
		if at < 0 || s.Journal != nil && !s.Journal.Keyed {
			return rows, nil
		}
		rows.Columns[at].NotNull = s.Journal == nil || part.NotNull
		key.Keys = append(key.Keys, catalog.IndexKey{Column: rows.Columns[at].ID})
	}
	if key.Keys != nil {
		rows.Stored().Indexes = []catalog.Index{key}
	}
	return rows, nil
}

// publishedColumns gives each the ID that it has in the table that is delivered, or zero.
func (d *definition) publishedColumns(env Env, s stage) (columns []catalog.Column, _ error) {
	switch {
	case d.counts():
		return []catalog.Column{{Name: "count", Type: types.Int8, Mod: types.NoMod}}, nil
	case s.Journal != nil:
		return s.Journal.shown(), nil
	case s.Query == nil:
		return s.Source.Columns, nil
	}
	bound, err := s.bind(env)
	if err != nil {
		return nil, err
	}
	for _, column := range bound.Columns {
		columns = append(columns, catalog.Column{Name: column.Name, Type: column.T, Mod: column.Mod})
		if column.Table == s.Source.ID {
			columns[len(columns)-1].ID = column.ID
		}
	}
	return columns, nil
}

func keyNames(table *catalog.Relation) []string { return columnNames(table, table.PrimaryKey()) }

// columnNames are those of an index, which may be nil.
func columnNames(table *catalog.Relation, index *catalog.Index) (names []string) {
	if index != nil {
		for _, part := range index.Keys {
			names = append(names, table.Columns[table.Position(part.Column)].Name)
		}
	}
	return names
}

// findTable resolves a table's qualified name as a stream does, without a lock. It may give nil.
func findTable(cat *catalog.Catalog, s *stream, name []string) *catalog.Relation {
	table, _ := cat.FindRelation(catalog.Path{Database: cat.DatabaseOf(s.Extra), Role: catalog.BootstrapRole}, name)
	return table
}

// prepareTarget creates a stream's target table if it is missing, and checks that a new stage fits it.
func prepareTarget(env Env, s *stream, next *stage, name []string) error {
	d := &s.Def
	if err := d.checkMirrored(next.Source); err != nil {
		return err
	}
	if findTable(env.Catalog(), s, name) == nil {
		if err := createTarget(env, s, *next, name); err != nil {
			return err
		}
	}
	target, err := openWritable(env, name)
	if err != nil {
		return err
	}
	if err := checkAcyclic(env.Catalog(), s, *next, target); err != nil {
		return err
	}
	if !d.alters(target, next) {
		if err := d.keyByTarget(next, target); err != nil {
			return err
		}
	}
	rows, err := d.published(env, next.typed(env.Catalog()))
	if err != nil {
		return err
	}
	needsKey := d.Debezium && (next.Result == nil || rows.PrimaryKey() != nil && target.ID != d.Made)
	switch {
	case needsKey && targetKey(target) == nil:
		return pgerr.New(pgerr.InvalidTableDefinition,
			`target table "%s" needs a primary key for FORMAT = 'debezium'`, target.Name)
	case d.alters(target, next) && next.Result != nil && d.mirrors(next):
		return nil // its migration will make it fit
	case d.alters(target, next):
		if err := (alteration{env: env, target: target.ID, rows: rows}).addColumns(nil); err != nil {
			return err
		}
	}
	return newTableStatements(env.Catalog(), env.Catalog().Relation(target.ID), rows, d.Debezium).check(env)
}

// keyByTarget makes sure that two rows of a result never take one place in a mirror unnoticed. If the
// target's key does not follow from the result's, it becomes the result's.
func (d *definition) keyByTarget(next *stage, target *catalog.Relation) error {
	theirs := columnNames(target, targetKey(target))
	if next.Result == nil || !d.Debezium || theirs == nil {
		return nil
	}
	foreign := func(name string) bool { return !slices.Contains(theirs, name) }
	switch {
	case next.Journal.Keyed && !slices.ContainsFunc(keyNames(next.Journal.Rows), foreign):
		return nil
	case d.Key != nil:
		return pgerr.New(pgerr.InvalidTableDefinition,
			`the key of target table "%s" must have all the columns of option "%s"`, target.Name, keyKey)
	case next.Journal.keyByNames(theirs) != nil:
		return pgerr.New(pgerr.InvalidTableDefinition,
			`the stream must publish each column of the key of target table "%s" once`, target.Name)
	}
	return nil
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

func createTarget(env Env, s *stream, next stage, name []string) error {
	rows, err := s.Def.published(env, next.typed(env.Catalog()))
	if err != nil {
		return err
	}
	var items, ordered []string
	for _, column := range rows.Columns {
		typeName := typeSQL(env.Catalog(), env.Path().Database, column.Type, column.Mod)
		items = append(items, syntax.QuoteName(column.Name)+" "+typeName)
		if column.Type.Ordered() && len(ordered) < maxIndexColumns {
			ordered = append(ordered, column.Name)
		}
	}
	if s.Def.Debezium && rows.PrimaryKey() != nil {
		items = append(items, keySQL(rows))
	}
	table := quoteNames(name, ".")
	if _, err := env.Exec(fmt.Sprintf("CREATE TABLE %s (%s)", table, strings.Join(items, ", "))); err != nil {
		return err
	}
	s.Def.Made = findTable(env.Catalog(), s, name).ID
	if s.Def.Debezium && next.Result != nil && !next.Journal.Keyed && ordered != nil {
		// A delete finds its row by all that is in it.
		_, err = env.Exec(fmt.Sprintf("CREATE INDEX ON %s (%s)", table, quoteNames(ordered, ", ")))
	}
	return err
}

// maxIndexColumns is PostgreSQL's limit.
const maxIndexColumns = 32

// keySQL is the constraint that gives a table the key of some rows, or empty if they have none.
func keySQL(rows *catalog.Relation) string {
	switch {
	case rows.PrimaryKey() == nil:
		return ""
	case keyIsNullable(rows):
		return "UNIQUE NULLS NOT DISTINCT (" + quoteNames(keyNames(rows), ", ") + ")"
	}
	return "PRIMARY KEY (" + quoteNames(keyNames(rows), ", ") + ")"
}

func keyIsNullable(rows *catalog.Relation) bool {
	return slices.ContainsFunc(keyPositions(rows), func(position int) bool { return !rows.Columns[position].NotNull })
}

// typeSQL names a type for a database's tables, under any search path.
func typeSQL(cat *catalog.Catalog, database catalog.OID, t *types.Type, mod types.Mod) string {
	return cat.SpellType(database, t, mod, cat.QualifiedName)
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
	if s.Def.draining() {
		return target, nil
	}
	return target, checkAcyclic(env.Catalog(), s, *s.Def.current(), target)
}

func checkAcyclic(cat *catalog.Catalog, s *stream, of stage, target *catalog.Relation) error {
	for _, source := range of.triggers(cat) {
		if flowsInto(cat, target.ID, source, map[catalog.OID]bool{}) {
			return pgerr.New(pgerr.InvalidObjectDefinition,
				`stream "%s" would form a cycle: changes to "%s" lead back to its source`, s.Name, target.Name)
		}
	}
	return nil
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
	if err != nil || !slices.Contains(s.Def.current().triggers(cat), source) {
		return nil
	}
	return tableOf(cat, s)
}

// tableOf is the target of a stream, if that is a table and exists.
func tableOf(cat *catalog.Catalog, s *stream) *catalog.Relation {
	to, err := sink.Sinks.Get(cat, s.Def.Sink)
	if err != nil || to.Def.Medium != sink.Table {
		return nil
	}
	return findTable(cat, s, to.Def.Table())
}

// sharesTarget reports whether another stream writes to a stream's target.
func sharesTarget(cat *catalog.Catalog, s *stream, target *catalog.Relation) bool {
	for extra := range cat.Extras(string(streams)) {
		other, err := streams.Decode(extra)
		if err != nil || other.ID == s.ID || other.Def.draining() {
			continue
		}
		if theirs := tableOf(cat, other); theirs != nil && theirs.ID == target.ID {
			return true
		}
	}
	return false
}
