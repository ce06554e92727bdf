package monitor

import (
	"cmp"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/streams/follow"
)

// stage is a stretch of the log over which a stream sees its tables in one way. It has
// its own copies of their descriptors, so that its changes come out the same however late they
// are delivered, even after the tables are gone. The copies have only the columns that the stream knows.
//
// A stage has a cursor in the log of each of its tables. Closing it adds a second one to each,
// which never moves: it marks the exact point, within the DDL's commit, at which the stage ends.
//
// A stage with a journal delivers that, and has a cursor in its log too. It ends when its feeder has.
type stage struct {
	Number int               `json:"number"`
	Source *catalog.Relation `json:"source"`
	// Lookup is nil without a join, and Query is nil if the source's rows are published as they are.
	Lookup *catalog.Relation `json:"lookup,omitempty"`
	Query  *catalog.Text     `json:"query,omitempty"`
	// Former has the functions and enums that have been changed since the stage, as they were in it.
	Former catalog.Copies `json:"former,omitempty"`

	Journal *journal `json:"journal,omitempty"`
	// Tracking feeds the journal from the tables above.
	Tracking *tracking `json:"tracking,omitempty"`
	// Result is a query whose changes feed it. If there is no Tracking, Source is only a name to show.
	Result *catalog.Text `json:"result,omitempty"`
	// Succeeds says that the first result is published, as its difference from the rows that the journal starts with.
	Succeeds bool `json:"succeeds,omitempty"`
	// Retracts says that the stage ends by deleting all its rows.
	Retracts bool `json:"retracts,omitempty"`

	// Cleared marks a closed stage all of whose changes its owner could read in their time.
	Cleared bool `json:"cleared,omitempty"`

	Migration *migration `json:"migration,omitempty"`
	// Opened is when the stage began, for the lag of its load or migration.
	Opened time.Time `json:"opened,omitzero"`
}

// watches reports whether the stage itself reads the logs of its tables.
func (s stage) watches() bool { return s.Tracking != nil || s.Journal == nil && s.Result == nil }

// delivered is the table whose log the runner delivers.
func (s stage) delivered() *catalog.Relation {
	if s.Journal != nil {
		return s.Journal.Rows
	}
	return s.Source
}

// named has the columns that the stream's options may name, under the name of its source.
func (s stage) named() *catalog.Relation {
	if s.Result == nil {
		return s.Source
	}
	return &catalog.Relation{Header: s.Source.Header, Form: s.Source.Form, Columns: s.Journal.shown()}
}

// reads lists the relations that the stage names. Those of a result must still exist.
func (s stage) reads(cat *catalog.Catalog) (ids []catalog.OID) {
	for _, table := range s.tables() {
		ids = append(ids, table.ID)
	}
	if s.Result != nil {
		for _, name := range s.Result.Names {
			if !name.IsType && cat.Relation(name.ID) != nil && !slices.Contains(ids, name.ID) {
				ids = append(ids, name.ID)
			}
		}
	}
	return ids
}

// beneath adds those under the views among them.
func (s stage) beneath(cat *catalog.Catalog) (ids []catalog.OID) {
	if s.Result == nil {
		return s.reads(cat)
	}
	for _, relation := range follow.Beneath(cat, *s.Result) {
		ids = append(ids, relation.ID)
	}
	return ids
}

// triggers lists the relations whose changes can make the stage publish.
func (s stage) triggers(cat *catalog.Catalog) []catalog.OID {
	if s.Result != nil {
		return s.reads(cat)
	}
	return []catalog.OID{s.Source.ID}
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

// tables are those that the stage watches.
func (s stage) tables() []*catalog.Relation {
	switch {
	case !s.watches():
		return nil
	case s.Lookup == nil:
		return []*catalog.Relation{s.Source}
	}
	return []*catalog.Relation{s.Source, s.Lookup}
}

// typed returns the stage with its columns' types, which are not stored, filled in.
func (s stage) typed(cat *catalog.Catalog) stage {
	tables := []**catalog.Relation{&s.Source, &s.Lookup}
	if s.Journal != nil {
		s.Journal = new(*s.Journal)
		tables = append(tables, &s.Journal.Rows)
	}
	for _, table := range tables {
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
	if !s.watches() {
		return s
	}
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
			if name.ID == table.ID && !name.IsType {
				query.Names[i].Columns = frozen(table).Columns
			}
		}
	}
	return &query
}

// sameNames reports whether two versions of a text mean the same columns by the same names.
func sameNames(a, b catalog.Text) bool {
	same := func(a, b catalog.FrozenColumn) bool { return a.ID == b.ID && a.Name == b.Name }
	return slices.EqualFunc(a.Names, b.Names, func(a, b catalog.FrozenName) bool {
		return a.ID == b.ID && a.Renames == b.Renames && slices.EqualFunc(a.Columns, b.Columns, same)
	})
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
	for _, table := range append(s.tables(), s.delivered()) {
		for _, column := range table.Columns {
			add(column.TypeID)
		}
	}
	if query := cmp.Or(s.Query, s.Result); query != nil {
		for _, name := range query.Names {
			if name.IsType || name.IsFunction || name.ReadAs != 0 {
				add(name.ID)
			}
		}
	}
	return ids
}
