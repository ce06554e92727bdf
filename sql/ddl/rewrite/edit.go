// Package rewrite brings a table's storage in line with its new descriptor: it builds indexes, checks
// rows, or writes them again.
package rewrite

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/write"
)

// Edit is the working copy of a relation's descriptor. A statement changes the copy alone,
// and save works out from the difference what must be built, rewritten or checked.
type Edit struct {
	command.Command
	Table *catalog.Relation
	// Before is nil for a new table.
	Before *catalog.Relation
	// Values compute columns anew from the old row, for every row.
	Values map[catalog.ColumnID]plan.Expr
	// OwnedSequences were made for columns, which can own them only once the table is saved.
	OwnedSequences map[catalog.ColumnID]catalog.OID
	Cascade        bool
	// Doomed, if set, tells the objects that the statement is about to drop.
	Doomed func(catalog.OID) bool
	// Repeat, if set, makes the same change in each partition, which otherwise inherits the outcome.
	Repeat func(*Edit) error
	// above is the edit from which this one follows. The topmost has those that have been saved beneath it.
	above *Edit
	saved []*Edit
	// rekeyed says that the rows' keys take another order.
	rekeyed bool
}

func startEdit(c command.Command, table, before *catalog.Relation) *Edit {
	return &Edit{
		Command: c, Table: table, Before: before,
		Values: map[catalog.ColumnID]plan.Expr{}, OwnedSequences: map[catalog.ColumnID]catalog.OID{},
	}
}

func NewTable(c command.Command, table *catalog.Relation) (*Edit, error) {
	if table.Owner == 0 {
		table.Owner = c.Role()
	}
	return startEdit(c, table, nil), c.NewIDs(&table.ID)
}

// Start begins to change a relation that the caller has locked.
func Start(c command.Command, id catalog.OID) (*Edit, error) {
	table, err := catalog.Edit[*catalog.Relation](c.Draft(), id)
	return startEdit(c, table, c.Catalog().Relation(id)), err
}

// Table changes a relation that the caller has locked, and its storage and its partitions to match.
func Table(c command.Command, id catalog.OID, change func(*Edit) error) error {
	edit, err := Start(c, id)
	if err != nil {
		return err
	}
	if err := change(edit); err != nil {
		return err
	}
	return edit.Save()
}

func (e *Edit) Save() error {
	if err := e.orderIndexes(); err != nil {
		return err
	}
	store := e.saveChanges
	if e.Before == nil {
		store = func() error { return e.Create(e.Table) }
	}
	if err := cmp.Or(e.requireLocalKeys(), e.requireInheritable()); err != nil {
		return err
	}
	if err := store(); err != nil {
		return err
	}
	for column, sequence := range e.OwnedSequences {
		err := command.Update(e.Command, sequence, func(sequence *catalog.Relation) error {
			sequence.Sequence().Table, sequence.Sequence().Column = e.Table.ID, column
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Edit) saveChanges() error {
	if err := cmp.Or(e.keepInherited(), e.IdentifyNotNulls(e.Table)); err != nil {
		return err
	}
	if err := e.protectRowTypeUsers(); err != nil {
		return err
	}
	if e.Table.Space() == 0 || e.Table.Kind() == catalog.SequenceKind {
		return e.Alter(e.Table, e.Cascade)
	}
	save := e.saveRows
	if e.Table.IsPartitioned() {
		save = e.savePartitioned
	}
	if err := save(); err != nil {
		return err
	}
	// Foreign keys wait for the whole tree, since one may point from a partition into its siblings.
	if e.saved = append(e.saved, e); e.above != nil {
		e.above.saved = append(e.above.saved, e.saved...)
		return nil
	}
	return lists.Each(e.saved, func(e *Edit) error { return e.checkForeignKeys(e.Catalog().Relation(e.Table.ID)) })
}

func (e *Edit) saveRows() error {
	values, rewrite, err := e.planRows()
	if err != nil {
		return err
	}
	if rewrite {
		e.respace(values)
	}
	if err := e.Alter(e.Table, e.Cascade); err != nil {
		return err
	}
	after := e.Catalog().Relation(e.Table.ID)
	if rewrite {
		return write.Rewrite(e.Env, e.Before, after, values)
	}
	return e.updateInPlace(after)
}

func (e *Edit) respace(values []plan.Expr) {
	write.Respace(e.Txn(), e.Table)
	for i := range e.Table.Columns {
		if values[i] != nil {
			e.Table.Columns[i].Missing = nil
		}
	}
}

// planRows decides whether the rows must be written again, and gives for each column the
// expression of its new value, or nil. A new column whose default is one value for all rows gets
// that as its Missing value instead.
func (e *Edit) planRows() (values []plan.Expr, rewrite bool, err error) {
	values = make([]plan.Expr, len(e.Table.Columns))
	rewrite = keyIndexID(e.Before) != keyIndexID(e.Table) || e.Before.ContentKeyed() != e.Table.ContentKeyed() ||
		e.rekeyed
	for i := range e.Table.Columns {
		column := &e.Table.Columns[i]
		values[i] = e.Values[column.ID]
		if e.Before.Position(column.ID) < 0 {
			if values[i], err = e.initialValue(column); err != nil {
				return nil, false, err
			}
		}
		rewrite = rewrite || values[i] != nil
	}
	for i, column := range e.Table.Columns {
		if rewrite && values[i] == nil && e.Before.Position(column.ID) < 0 {
			if values[i], err = missingValue(column); err != nil {
				return nil, false, err
			}
		}
	}
	return values, rewrite, nil
}

func missingValue(column catalog.Column) (plan.Expr, error) {
	if column.Missing == nil {
		return plan.Null(column.Type), nil
	}
	value, err := column.Type.LoadStored(string(column.Missing))
	return &plan.Const{Value: value, T: column.Type}, err
}

// updateInPlace builds the new indexes, retires the dropped ones, and checks the rows against any
// new NOT NULL or CHECK.
func (e *Edit) updateInPlace(after *catalog.Relation) error {
	for _, index := range e.Before.Indexes() {
		if index.Space != 0 && !slices.Contains(after.Spaces(), index.Space) {
			e.Txn().RetireSpace(index.Space, 0)
		}
	}
	if e.restrictsRows(after) {
		if err := write.CheckRows(e.Env, after); err != nil {
			return err
		}
	}
	for i := range after.Indexes() {
		if index := &after.Indexes()[i]; index.Space != 0 && !slices.Contains(e.Before.Spaces(), index.Space) {
			if err := write.BuildIndex(e.Env, after, index); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Edit) restrictsRows(after *catalog.Relation) bool {
	for _, column := range after.Columns {
		old := e.Before.Position(column.ID)
		if column.NotNull && (old < 0 && column.Missing == nil || old >= 0 && !e.Before.Columns[old].NotNull) {
			return true
		}
	}
	return slices.ContainsFunc(after.Checks(), func(check catalog.Check) bool {
		old := lists.First(e.Before.Checks(), func(old catalog.Check) bool { return old.ID == check.ID })
		return !check.NotValid && (old == nil || old.NotValid)
	})
}

// checkForeignKeys checks the keys that are newly valid, and those whose values were recomputed.
func (e *Edit) checkForeignKeys(after *catalog.Relation) error {
	recomputed := func(id catalog.ColumnID) bool { return e.Values[id] != nil }
	for i, key := range after.ForeignKeys() {
		old := lists.First(e.Before.ForeignKeys(), func(old catalog.ForeignKey) bool { return old.ID == key.ID })
		if !key.NotValid && (old == nil || old.NotValid || slices.ContainsFunc(key.Columns, recomputed)) {
			if err := write.CheckForeignKey(e.Env, after, &after.ForeignKeys()[i]); err != nil {
				return err
			}
		}
	}
	for from, key := range e.Catalog().ForeignKeysTo(after.ID) {
		if !key.NotValid && slices.ContainsFunc(key.Referenced, recomputed) {
			if err := write.CheckForeignKey(e.Env, from, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// RequireStored refuses what only a table with rows of its own can have.
func (e *Edit) RequireStored(what string, location int32) error {
	if e.Table.Kind() == catalog.ExternalKind {
		return pgerr.New(pgerr.FeatureNotSupported, "%s are not supported on foreign tables", what).At(location)
	}
	return nil
}

// keyIndexID identifies the index by which a table's rows are keyed. It is zero for the row id.
func keyIndexID(table *catalog.Relation) catalog.OID {
	if index := row.KeyIndex(table); index != nil {
		return index.ID
	}
	return 0
}
