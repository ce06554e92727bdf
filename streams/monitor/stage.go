package monitor

import (
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams/follow"
)

// stage is a stretch of the log over which a stream's tables keep their names and columns. It has
// its own copies of their descriptors, so that its changes come out the same however late they
// are delivered, even after the tables are gone.
//
// A stage has a cursor in the log of each of its tables. Closing it adds a second one to each,
// which never moves: it marks the exact point, within the DDL's commit, at which the stage ends.
type stage struct {
	Number int               `json:"number"`
	Source *catalog.Relation `json:"source"`
	// Lookup is nil without a join, and Query is nil if the source's rows are published as they are.
	Lookup *catalog.Relation `json:"lookup,omitempty"`
	Query  *catalog.Text     `json:"query,omitempty"`
}

// outline is the part of a table's descriptor that reading its log and keying its rows take.
func outline(table *catalog.Relation) *catalog.Relation {
	if table == nil {
		return nil
	}
	kept := &catalog.Relation{
		Header: catalog.Header{ID: table.ID, Parent: table.Parent, Name: table.Name},
		Kind:   table.Kind, LastColumn: table.LastColumn, Version: table.Version, Space: table.Space,
	}
	for _, c := range table.Columns {
		kept.Columns = append(kept.Columns, catalog.Column{ID: c.ID, Name: c.Name, Type: c.Type, TypeID: c.TypeID, Mod: c.Mod, Missing: c.Missing})
	}
	if key := table.PrimaryKey(); key != nil {
		kept.Indexes = []catalog.Index{*key}
	}
	return kept
}

// keyPositions lists the columns of a table's primary key.
func keyPositions(table *catalog.Relation) (positions []int) {
	if key := table.PrimaryKey(); key != nil {
		for _, part := range key.Keys {
			positions = append(positions, table.Position(part.Column))
		}
	}
	return positions
}

func (s stage) tables() []*catalog.Relation {
	if s.Lookup == nil {
		return []*catalog.Relation{s.Source}
	}
	return []*catalog.Relation{s.Source, s.Lookup}
}

// typed returns the stage with its columns' types, which are not stored, filled in.
func (s stage) typed(cat *catalog.Catalog) stage {
	for _, table := range []**catalog.Relation{&s.Source, &s.Lookup} {
		if *table == nil {
			continue
		}
		*table = catalog.Clone(*table)
		for i, column := range (*table).Columns {
			(*table).Columns[i].Type = cat.Type(column.TypeID)
		}
	}
	return s
}

// over returns the stage with its tables as find gives them. The query then means their columns.
func (s stage) over(find func(catalog.OID) *catalog.Relation) stage {
	if s.Source = outline(find(s.Source.ID)); s.Lookup != nil {
		s.Lookup = outline(find(s.Lookup.ID))
	}
	if s.Query != nil {
		s.Query = &catalog.Text{SQL: s.Query.SQL, Names: slices.Clone(s.Query.Names)}
		for i, name := range s.Query.Names {
			if !name.IsType && (name.ID == s.Source.ID || s.Lookup != nil && name.ID == s.Lookup.ID) {
				s.Query.Names[i] = frozen(find(name.ID), name.Written...)
			}
		}
	}
	return s
}

// frozen makes a name in a stored text mean a table with the columns that it has now.
func frozen(table *catalog.Relation, written ...string) catalog.FrozenName {
	name := catalog.FrozenName{Written: written, ID: table.ID}
	for _, column := range table.Columns {
		name.Columns = append(name.Columns, catalog.FrozenColumn{ID: column.ID, Name: column.Name})
	}
	return name
}

// enums lists the user-defined types without which the stage's changes cannot be read.
func (s stage) enums(cat *catalog.Catalog) (ids []catalog.OID) {
	add := func(id catalog.OID) {
		if enum := cat.Enum(id); enum != nil {
			ids = append(ids, enum.ID)
		}
	}
	for _, table := range s.tables() {
		for _, column := range table.Columns {
			add(column.TypeID)
		}
	}
	if s.Query != nil {
		for _, name := range s.Query.Names {
			add(name.ID)
		}
	}
	return ids
}

// The names of cursors are stored.
const endSuffix = "/end"

func (s stage) cursor(stream catalog.OID) string {
	return fmt.Sprintf("stream/%d/%d", stream, s.Number)
}

func (s stage) lookupCursor(stream catalog.OID) string {
	return fmt.Sprintf("%s/lookup/%d", s.cursor(stream), s.Lookup.ID)
}

// open starts the stage at this point of the transaction.
func (s stage) open(txn *storage.Txn, stream catalog.OID, start progress) {
	txn.CreateCursor(s.cursor(stream), follow.LogOf(s.Source.ID), start.encode())
	s.openLookup(txn, stream)
}

func (s stage) openLookup(txn *storage.Txn, stream catalog.OID) {
	if s.Lookup != nil {
		txn.CreateCursor(s.lookupCursor(stream), follow.LogOf(s.Lookup.ID), nil)
	}
}

// close ends the stage at this point of the transaction.
func (s stage) close(txn *storage.Txn, stream catalog.OID) {
	txn.CreateCursor(s.cursor(stream)+endSuffix, follow.LogOf(s.Source.ID), nil)
	if s.Lookup != nil {
		txn.CreateCursor(s.lookupCursor(stream)+endSuffix, follow.LogOf(s.Lookup.ID), nil)
	}
}

// release lets go of the logs.
func (s stage) release(txn *storage.Txn, stream catalog.OID) {
	txn.DropCursor(s.cursor(stream))
	txn.DropCursor(s.cursor(stream) + endSuffix)
	s.releaseLookup(txn, stream)
}

func (s stage) releaseLookup(txn *storage.Txn, stream catalog.OID) {
	if s.Lookup != nil {
		txn.DropCursor(s.lookupCursor(stream))
		txn.DropCursor(s.lookupCursor(stream) + endSuffix)
	}
}

// endless is the end of a stage that is not closed.
var endless = storage.Offset{Position: 1 << 62}

// endOf is where the reading of a stage's cursor must stop.
func endOf(store *storage.Store, cursor string) storage.Offset {
	if end, closed := store.Cursor(cursor + endSuffix); closed {
		return end.At
	}
	return endless
}
