package ddl

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
)

// tableEdit is the working copy of a relation's descriptor. A statement changes the copy alone,
// and save works out from the difference what must be built, rewritten or checked.
type tableEdit struct {
	command
	table *catalog.Relation
	// before is nil for a new table.
	before *catalog.Relation
	// values compute columns anew from the old row, for every row.
	values map[catalog.ColumnID]plan.Expr
	// ownedSequences were made for columns, which can own them only once the table is saved.
	ownedSequences map[catalog.ColumnID]catalog.OID
	cascade        bool
}

func (c command) startEdit(table, before *catalog.Relation) *tableEdit {
	return &tableEdit{
		command: c, table: table, before: before,
		values: map[catalog.ColumnID]plan.Expr{}, ownedSequences: map[catalog.ColumnID]catalog.OID{},
	}
}

func (c command) newTable(table *catalog.Relation) (*tableEdit, error) {
	if table.Owner == 0 {
		table.Owner = c.Role()
	}
	return c.startEdit(table, nil), c.newIDs(&table.ID)
}

// editTable changes a relation that the caller has locked, and its storage to match.
func (c command) editTable(id catalog.OID, change func(*tableEdit) error) error {
	table, err := catalog.Edit[*catalog.Relation](c.Draft(), id)
	if err != nil {
		return err
	}
	edit := c.startEdit(table, c.Catalog().Relation(id))
	if err := change(edit); err != nil {
		return err
	}
	return edit.save()
}

func (e *tableEdit) save() error {
	store := e.saveChanges
	if e.before == nil {
		store = func() error { return e.create(e.table) }
	}
	if err := store(); err != nil {
		return err
	}
	for column, sequence := range e.ownedSequences {
		err := update(e.command, sequence, func(sequence *catalog.Relation) error {
			sequence.Counter.Table, sequence.Counter.Column = e.table.ID, column
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *tableEdit) saveChanges() error {
	if err := e.identifyNotNulls(e.table); err != nil {
		return err
	}
	if e.table.Space == 0 || e.table.Kind == catalog.Sequence {
		return e.alter(e.table, e.cascade)
	}
	values, rewrite, err := e.planRows()
	if err != nil {
		return err
	}
	if rewrite {
		write.Respace(e.Txn(), e.table)
		for i := range e.table.Columns {
			if values[i] != nil {
				e.table.Columns[i].Missing = nil
			}
		}
	}
	if err := e.alter(e.table, e.cascade); err != nil {
		return err
	}
	after := e.Catalog().Relation(e.table.ID)
	if rewrite {
		err = write.Rewrite(e.Session, e.before, after, values)
	} else {
		err = e.updateInPlace(after)
	}
	if err != nil {
		return err
	}
	return e.checkForeignKeys(after)
}

// planRows decides whether the rows must be written again, and gives for each column the
// expression of its new value, or nil. A new column whose default is one value for all rows gets
// that as its Missing value instead.
func (e *tableEdit) planRows() (values []plan.Expr, rewrite bool, err error) {
	values = make([]plan.Expr, len(e.table.Columns))
	rewrite = keyIndexID(e.before) != keyIndexID(e.table)
	for i := range e.table.Columns {
		column := &e.table.Columns[i]
		values[i] = e.values[column.ID]
		if e.before.Position(column.ID) < 0 {
			if values[i], err = e.initialValue(column); err != nil {
				return nil, false, err
			}
		}
		rewrite = rewrite || values[i] != nil
	}
	for i, column := range e.table.Columns {
		if rewrite && values[i] == nil && e.before.Position(column.ID) < 0 {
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
func (e *tableEdit) updateInPlace(after *catalog.Relation) error {
	for _, index := range e.before.Indexes {
		if index.Space != 0 && !slices.Contains(after.Spaces(), index.Space) {
			e.Txn().RetireSpace(index.Space, 0)
		}
	}
	if e.restrictsRows(after) {
		if err := write.CheckRows(e.Session, after); err != nil {
			return err
		}
	}
	for i := range after.Indexes {
		if index := &after.Indexes[i]; index.Space != 0 && !slices.Contains(e.before.Spaces(), index.Space) {
			if err := write.BuildIndex(e.Session, after, index); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *tableEdit) restrictsRows(after *catalog.Relation) bool {
	for _, column := range after.Columns {
		old := e.before.Position(column.ID)
		if column.NotNull && (old < 0 && column.Missing == nil || old >= 0 && !e.before.Columns[old].NotNull) {
			return true
		}
	}
	return slices.ContainsFunc(after.Checks, func(check catalog.Check) bool {
		old := first(e.before.Checks, func(old catalog.Check) bool { return old.ID == check.ID })
		return !check.NotValid && (old == nil || old.NotValid)
	})
}

// checkForeignKeys checks the keys that are newly valid, and those whose values were recomputed.
func (e *tableEdit) checkForeignKeys(after *catalog.Relation) error {
	recomputed := func(id catalog.ColumnID) bool { return e.values[id] != nil }
	for i, key := range after.ForeignKeys {
		old := first(e.before.ForeignKeys, func(old catalog.ForeignKey) bool { return old.ID == key.ID })
		if !key.NotValid && (old == nil || old.NotValid || slices.ContainsFunc(key.Columns, recomputed)) {
			if err := write.CheckForeignKey(e.Session, after, &after.ForeignKeys[i]); err != nil {
				return err
			}
		}
	}
	for from, key := range e.Catalog().ForeignKeysTo(after.ID) {
		if !key.NotValid && slices.ContainsFunc(key.Referenced, recomputed) {
			if err := write.CheckForeignKey(e.Session, from, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// requireStored refuses what only a table with rows of its own can have.
func (e *tableEdit) requireStored(what string, location int32) error {
	if e.table.Kind == catalog.External {
		return pgerr.New(pgerr.FeatureNotSupported, "%s are not supported on foreign tables", what).At(location)
	}
	return nil
}

// open starts a query that sees everything done so far.
func (c command) open(query plan.Node) (plug.Rows, error) {
	program, err := c.Compile(query)
	if err != nil {
		return nil, err
	}
	c.Txn().BeginStatement()
	if err := program.Open(nil); err != nil {
		program.Close()
		return nil, err
	}
	return program, nil
}

// run shows each batch of a query to consume.
func (c command) run(query plan.Node, consume func(*types.Batch) error) error {
	rows, err := c.open(query)
	if err != nil {
		return err
	}
	defer rows.Close()
	return plug.EachBatch(rows, consume)
}
