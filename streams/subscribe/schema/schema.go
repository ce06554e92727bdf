// Package schema gives a subscription's copies the shapes that their tables have at the source.
//
// It works by running DDL as the subscription's owner, so privileges, dependencies and the observers of DDL all apply
// as they would to that role's own statements. Rows are not its concern.
package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// Editor makes and changes copies in one transaction.
type Editor struct {
	*run.Frame
	// Into is the schema that takes all tables and types, or empty for each to keep its own.
	Into string
}

// LocalName is what a table or a type of the source is called here.
func (e Editor) LocalName(name source.Name) source.Name {
	if e.Into != "" {
		name.Schema = e.Into
	}
	return name
}

// Lookup finds the relation that has a source table's local name, or gives nil.
func (e Editor) Lookup(name source.Name) *catalog.Relation {
	name = e.LocalName(name)
	if schema := e.Catalog().SchemaNamed(e.Path().Database, name.Schema); schema != nil {
		return e.Catalog().RelationNamed(schema.ID, name.Name)
	}
	return nil
}

func (e Editor) exec(format string, args ...any) error {
	_, err := e.Exec(fmt.Sprintf(format, args...))
	return err
}

// Attempt undoes the writes and the DDL of work that fails, and leaves the transaction open.
func (e Editor) Attempt(work func() error) error {
	writes, changes := e.Txn().Savepoint(), e.Draft().Mark()
	err := work()
	if err != nil {
		e.Draft().RollbackTo(changes)
		e.Txn().RollbackTo(writes)
	}
	return err
}

func (e Editor) makeSchema(name string) error {
	if e.Catalog().SchemaNamed(e.Path().Database, name) != nil {
		return nil
	}
	return e.exec("CREATE SCHEMA %s", syntax.QuoteName(name))
}

// Create makes a table's copy, which is empty and read-only.
func (e Editor) Create(table *source.Table) (*catalog.Relation, error) {
	name := e.LocalName(table.Name)
	if err := e.makeSchema(name.Schema); err != nil {
		return nil, err
	}
	parts, err := e.columnDefinitions(table.Columns)
	if err != nil {
		return nil, err
	}
	if key := keyOf(table); key != nil {
		parts = append(parts, "PRIMARY KEY ("+quoteAll(key)+")")
	}
	if err := e.exec("CREATE TABLE %s (%s)", name, strings.Join(parts, ", ")); err != nil {
		return nil, err
	}
	for _, notice := range table.Notices {
		e.Notice(pgerr.New(pgerr.SuccessfulCompletion, "%s", notice))
	}
	id := e.Lookup(table.Name).ID
	if err := e.addKeys(id, table); err != nil {
		return nil, err
	}
	err = e.SetReadOnly(id, true)
	return e.Catalog().Relation(id), err
}

func (e Editor) columnDefinitions(columns []source.Column) (definitions []string, err error) {
	for _, column := range columns {
		typeName, err := e.makeType(column.Type)
		if err != nil {
			return nil, err
		}
		definitions = append(definitions, syntax.QuoteName(column.Name)+" "+typeName)
	}
	return definitions, nil
}

// keyOf is the primary key of a copy. In a table without one, the columns that identify a row serve as well.
func keyOf(table *source.Table) []string {
	if len(table.Key) > 0 {
		return table.Key
	}
	if len(table.Identity) > 0 {
		return table.Identity
	}
	return nil
}

// addKeys gives a copy its primary key, and an index by which changes find their rows, unless it has them.
func (e Editor) addKeys(id catalog.OID, table *source.Table) error {
	local, key := e.Catalog().Relation(id), keyOf(table)
	name := e.Catalog().QualifiedName(local)
	if key != nil && local.PrimaryKey() == nil {
		if err := e.exec("ALTER TABLE %s ADD PRIMARY KEY (%s)", name, quoteAll(key)); err != nil {
			return err
		}
	}
	findsRows := func(index catalog.Index) bool {
		isOther := func(key catalog.IndexKey) bool {
			return key.Column == 0 || !slices.Contains(table.Identity, local.Columns[local.Position(key.Column)].Name)
		}
		return index.Ordered() && index.Predicate == nil && !slices.ContainsFunc(index.Keys, isOther)
	}
	if len(table.Identity) == 0 || slices.ContainsFunc(e.Catalog().Relation(id).Indexes(), findsRows) {
		return nil
	}
	return e.exec("CREATE INDEX ON %s (%s)", name, quoteAll(table.Identity))
}

// SetReadOnly makes a table, if it still exists, a copy that only its subscription writes, or an ordinary one.
func (e Editor) SetReadOnly(id catalog.OID, readOnly bool) error {
	// Those who are writing to it must finish, and no reader need wait.
	if err := e.LockTable(id, lock.Share); err != nil || e.Catalog().Relation(id) == nil {
		return err
	}
	table, err := catalog.Edit[*catalog.Relation](e.Draft(), id)
	if err != nil {
		return err
	}
	table.Table().ReadOnly = readOnly
	return e.DDL().Alter(table)
}

// Rename gives a copy the name that its table now has at the source.
func (e Editor) Rename(id catalog.OID, to source.Name) error {
	to = e.LocalName(to)
	name := func() string { return e.Catalog().QualifiedName(e.Catalog().Relation(id)) }
	return e.unsealed(id, func() error {
		err := e.makeSchema(to.Schema)
		if err == nil && e.Catalog().Schema(e.Catalog().Relation(id).Parent).Name != to.Schema {
			err = e.exec("ALTER TABLE %s SET SCHEMA %s", name(), syntax.QuoteName(to.Schema))
		}
		if err == nil && e.Catalog().Relation(id).Name != to.Name {
			err = e.exec("ALTER TABLE %s RENAME TO %s", name(), syntax.QuoteName(to.Name))
		}
		return err
	})
}

// unsealed lets DDL change a read-only table. No other transaction sees it writable.
func (e Editor) unsealed(id catalog.OID, work func() error) error {
	if !e.Catalog().Relation(id).ReadOnly() {
		return work()
	}
	if err := e.SetReadOnly(id, false); err != nil {
		return err
	}
	if e.Catalog().Relation(id) == nil {
		return ErrDropped
	}
	if err := work(); err != nil {
		return err
	}
	return e.SetReadOnly(id, true)
}

// ErrDropped says that a copy is gone.
var ErrDropped = pgerr.New(pgerr.UndefinedTable, "the local table has been dropped")

func quoteAll(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = syntax.QuoteName(name)
	}
	return strings.Join(quoted, ", ")
}
