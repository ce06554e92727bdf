package monitor

import (
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/streams/follow"
)

// stage is a stretch of the log over which a stream sees its tables in one way. It has
// its own copies of their descriptors, so that its changes come out the same however late they
// are delivered, even after the tables are gone. The copies have only the columns that the stream knows.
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
	kept := &catalog.Relation{
		Header: catalog.Header{ID: table.ID, Parent: table.Parent, Name: table.Name},
		Form:   catalog.NewForm(table.Kind()), LastColumn: table.LastColumn, Version: table.Version,
	}
	kept.SetSpace(table.Space())
	for _, c := range table.Columns {
		kept.Columns = append(kept.Columns, catalog.Column{
			ID: c.ID, Name: c.Name, Type: c.Type, TypeID: c.TypeID, Mod: c.Mod, Missing: c.Missing,
		})
	}
	if key := table.PrimaryKey(); key != nil {
		kept.Stored().Indexes = []catalog.Index{*key}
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

// over returns the current stage with its tables as find gives them.
func (d *definition) over(find func(catalog.OID) *catalog.Relation) stage {
	s := *d.current()
	see := func(known *catalog.Relation) *catalog.Relation {
		switch {
		case known == nil:
			return nil
		case d.Continue:
			return outline(find(known.ID))
		}
		return narrowed(find(known.ID), known.Columns)
	}
	s.Source, s.Lookup = see(s.Source), see(s.Lookup)
	if d.Continue && s.Query != nil {
		s.Query = refrozen(*s.Query, s.tables())
	}
	return s
}

// refrozen makes a query mean the columns that these tables have now.
func refrozen(query catalog.Text, tables []*catalog.Relation) *catalog.Text {
	query.Names = slices.Clone(query.Names)
	for i, name := range query.Names {
		for _, table := range tables {
			if name.ID == table.ID {
				query.Names[i] = frozen(table, name.Written...)
			}
		}
	}
	return &query
}

// frozen makes a name in a stored text mean a table with the columns that it has now.
func frozen(table *catalog.Relation, written ...string) catalog.FrozenName {
	name := catalog.FrozenName{Written: written, ID: table.ID}
	for _, column := range table.Columns {
		name.Columns = append(name.Columns, catalog.FrozenColumn{ID: column.ID, Name: column.Name})
	}
	return name
}

// uses lists the user-defined types and functions without which the stage cannot be delivered.
func (s stage) uses(cat *catalog.Catalog) (ids []catalog.OID) {
	add := func(id catalog.OID) {
		if definer := cat.TypeDefiner(id); definer != nil {
			ids = append(ids, definer.Head().ID)
		} else if cat.Routine(id) != nil {
			ids = append(ids, id)
		}
	}
	for _, table := range s.tables() {
		for _, column := range table.Columns {
			add(column.TypeID)
		}
	}
	if s.Query != nil {
		for _, name := range s.Query.Names {
			if name.IsType || name.ReadAs != 0 || cat.Relation(name.ID) == nil {
				add(name.ID)
			}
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
var endless = follow.Endless

// endOf is where the reading of a stage's cursor must stop.
func endOf(store *storage.Store, cursor string) changelog.Offset {
	if end, closed := store.Cursor(cursor + endSuffix); closed {
		return end.At
	}
	return endless
}
