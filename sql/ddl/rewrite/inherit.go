package rewrite

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
)

// heir restates what a table has for one of its partitions, whose columns have other ids.
type heir struct{ above, part *catalog.Relation }

// column gives zero for zero, and for a column that has been dropped.
func (h heir) column(id catalog.ColumnID) catalog.ColumnID {
	if position := h.above.Position(id); position >= 0 {
		return h.part.Column(h.above.Columns[position].Name).ID
	}
	return 0
}

func (h heir) columns(ids []catalog.ColumnID) []catalog.ColumnID {
	ids = slices.Clone(ids)
	for i, id := range ids {
		ids[i] = h.column(id)
	}
	return ids
}

func (h heir) text(text *catalog.Text) *catalog.Text {
	if text == nil {
		return nil
	}
	own := *text
	own.Names = slices.Clone(text.Names)
	for i, name := range own.Names {
		if len(name.Written) == 0 && name.ID == h.above.ID && name.ReadAs == 0 {
			name.ID, name.Columns = h.part.ID, slices.Clone(name.Columns)
			for n, column := range name.Columns {
				name.Columns[n].ID = h.column(column.ID)
			}
			own.Names[i] = name
		}
	}
	return &own
}

// index leaves out all that is the index's own, such as its name.
func (h heir) index(index catalog.Index) catalog.Index {
	index.Keys, index.Include = slices.Clone(index.Keys), h.columns(index.Include)
	index.Predicate = h.text(index.Predicate)
	for i, key := range index.Keys {
		index.Keys[i].Column, index.Keys[i].Expr = h.column(key.Column), h.text(key.Expr)
	}
	index.ID, index.Name, index.Space, index.Constraint, index.Inherits = 0, "", 0, 0, 0
	index.Comment, index.ConstraintComment = "", ""
	return index
}

// sameText reports whether two expressions of a table, which may be absent, mean the same.
func (e *Edit) sameText(table *catalog.Relation, a, b *catalog.Text) bool {
	if a == nil || b == nil {
		return a == b
	}
	pair := []catalog.Index{{Keys: []catalog.IndexKey{{Expr: a}, {Expr: b}}}}
	both := &catalog.Relation{
		Header: table.Header, Columns: table.Columns, RowType: table.RowType,
		Form: &catalog.Table{Stored: catalog.Stored{Indexes: pair}},
	}
	both.Columns = slices.Clone(both.Columns)
	for i := range both.Columns {
		both.Columns[i].Default = nil
	}
	rules, err := bind.Rules(e.Env, both)
	return err == nil && plan.Equal(rules.Indexes[0].Keys[0], rules.Indexes[0].Keys[1])
}

// InheritColumns gives a new partition the columns of the table above.
func (e *Edit) InheritColumns(above *catalog.Relation) {
	e.inheritColumns(&catalog.Relation{}, above)
}

// Inherit gives a table that is becoming a partition, and has the right columns, the rest of what it must share. Of
// what it has already, it adopts what fits.
func (e *Edit) Inherit(above *catalog.Relation) error {
	bare := &catalog.Relation{Columns: slices.Clone(above.Columns)}
	for i := range bare.Columns {
		bare.Columns[i].Identity, bare.Columns[i].Sequence = "", 0
	}
	return e.inherit(bare, above)
}

// inherit brings the partition in line with what has changed between two versions of the table above.
func (e *Edit) inherit(before, above *catalog.Relation) error {
	e.inheritColumns(before, above)
	h := heir{above, e.Table}
	for _, step := range []func(heir, *catalog.Relation) error{
		e.inheritChecks, e.inheritIndexes, e.inheritForeignKeys, e.inheritTriggers,
	} {
		if err := step(h, before); err != nil {
			return err
		}
	}
	return nil
}

func (e *Edit) inheritColumns(before, above *catalog.Relation) {
	var added []int
	for i, column := range above.Columns {
		position := before.Position(column.ID)
		if position < 0 {
			column.NotNullID, column.Missing, column.Comment, column.Recomputed = 0, nil, "", 0
			column.Grants = nil
			if slices.Contains(e.Table.ConstraintNames(), column.NotNullName) {
				column.NotNullName = ""
			}
			e.Table.AddColumn(column)
			added = append(added, i)
			continue
		}
		old := before.Columns[position]
		own := e.Table.Column(old.Name)
		own.Name, own.NotNull = column.Name, own.NotNull || column.NotNull
		if !sameSource(old, column) {
			own.Identity, own.Sequence, own.Default = column.Identity, column.Sequence, nil
		}
	}
	for _, i := range added {
		e.Table.Column(above.Columns[i].Name).Default = heir{above, e.Table}.text(above.Columns[i].Default)
	}
}

func (e *Edit) inheritChecks(h heir, before *catalog.Relation) error {
	return lists.Each(h.above.Checks(), func(check catalog.Check) error {
		old := lists.First(before.Checks(), func(old catalog.Check) bool { return old.ID == check.ID })
		if old != nil {
			own := checkNamed(e.Table, old.Name)
			if own.Name != check.Name {
				if err := command.RequireConstraintNameFree(e.Table, check.Name); err != nil {
					return err
				}
			}
			own.Name, own.NotValid = check.Name, own.NotValid && check.NotValid
			return nil
		}
		check.ID, check.Expr, check.Comment = 0, *h.text(&check.Expr), ""
		check.NotValid = check.NotValid && e.Before != nil
		if own := checkNamed(e.Table, check.Name); own != nil && e.sameText(e.Table, &own.Expr, &check.Expr) {
			own.NotValid = own.NotValid && check.NotValid
			return nil
		}
		err := cmp.Or(command.RequireConstraintNameFree(e.Table, check.Name), e.NewIDs(&check.ID))
		e.Table.Checked().Checks = append(e.Table.Checks(), check)
		return err
	})
}

func (e *Edit) inheritIndexes(h heir, before *catalog.Relation) error {
	return lists.Each(h.above.Indexes(), func(index catalog.Index) error {
		if slices.ContainsFunc(before.Indexes(), func(old catalog.Index) bool { return old.ID == index.ID }) {
			return nil
		}
		if own := lists.First(e.Table.Indexes(), func(own catalog.Index) bool {
			return own.Inherits == 0 && e.FitsIndex(h.above, &index, &own) &&
				(!e.joins() || e.Catalog().ReachesAll(e.Table, own.ID))
		}); own != nil {
			own.Inherits = index.ID
			return nil
		}
		if index.Primary && e.Table.PrimaryKey() != nil {
			return pgerr.New(pgerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`,
				e.Table.Name)
		}
		own := h.index(index)
		own.Inherits = index.ID
		err := e.IdentifyIndex(e.Table, &own, keyLabels(e.Table, &own), index.Constraint != 0)
		e.Table.Stored().Indexes = append(e.Table.Indexes(), own)
		return err
	})
}

// joins reports whether the table, or one above it, is becoming a partition. Every index that is whole must stay so.
func (e *Edit) joins() bool {
	isJoining := e.Before == nil || e.Before.Partition() == nil && e.Table.Partition() != nil
	return isJoining || e.above != nil && e.above.joins()
}

// FitsIndex reports whether an index of the partition can be its part of one of the table above.
func (e *Edit) FitsIndex(above *catalog.Relation, index, own *catalog.Index) bool {
	wanted, had := heir{above, e.Table}.index(*index), heir{e.Table, e.Table}.index(*own)
	if index.Constraint != 0 && own.Constraint == 0 || len(wanted.Keys) != len(had.Keys) ||
		!e.sameText(e.Table, wanted.Predicate, had.Predicate) {
		return false
	}
	for i, key := range wanted.Keys {
		if !e.sameText(e.Table, key.Expr, had.Keys[i].Expr) {
			return false
		}
		had.Keys[i].Expr = key.Expr
		if own := &had.Keys[i]; sameOrder(*own, key) && own.Collation.OID() == key.Collation.OID() {
			own.Order, own.Collation = key.Order, key.Collation
		}
	}
	had.Predicate, had.Primary = wanted.Predicate, had.Primary && wanted.Primary
	return reflect.DeepEqual(wanted, had)
}

// keyLabels are what an index's columns add to its generated name.
func keyLabels(table *catalog.Relation, index *catalog.Index) (labels []string) {
	for _, key := range index.Keys {
		label := "expr"
		if key.Expr == nil {
			label = table.Columns[table.Position(key.Column)].Name
		} else if node, err := syntax.ParseExpr(key.Expr.SQL); err == nil && bind.Label(node) != "?column?" {
			label = bind.Label(node)
		}
		labels = append(labels, label)
	}
	return append(labels, command.ColumnNames(table, index.Include)...)
}

func (e *Edit) inheritForeignKeys(h heir, _ *catalog.Relation) error {
	return lists.Each(h.above.ForeignKeys(), func(key catalog.ForeignKey) error {
		whole := key.ID
		key.Columns, key.Cleared, key.Comment, key.Inherits = h.columns(key.Columns), h.columns(key.Cleared), "", whole
		key.NotValid = key.NotValid && e.Before != nil
		own := lists.First(e.Table.ForeignKeys(), func(own catalog.ForeignKey) bool { return own.Inherits == whole })
		if own == nil {
			own = lists.First(e.Table.ForeignKeys(), func(own catalog.ForeignKey) bool { return fitsKey(key, own) })
		}
		if own != nil {
			own.Inherits, own.Deferral, own.NotValid = whole, key.Deferral, own.NotValid && key.NotValid
			return nil
		}
		if key.ID = 0; slices.Contains(e.Table.ConstraintNames(), key.Name) {
			key.Name = e.ConstraintName(e.Table, command.ColumnNames(e.Table, key.Columns), "fkey")
		}
		err := e.NewIDs(&key.ID)
		e.Table.Table().ForeignKeys = append(e.Table.ForeignKeys(), key)
		return err
	})
}

func fitsKey(wanted, own catalog.ForeignKey) bool {
	free := own.Inherits == 0
	own.ID, own.Name, own.Comment = wanted.ID, wanted.Name, ""
	own.Inherits, own.NotValid = wanted.Inherits, wanted.NotValid
	return free && reflect.DeepEqual(wanted, own)
}

func (e *Edit) inheritTriggers(h heir, before *catalog.Relation) error {
	defer e.Table.SortTriggers()
	return lists.Each(h.above.Triggers, func(t catalog.TableTrigger) error {
		if old := before.Trigger(t.ID); old != nil && reflect.DeepEqual(*old, t) {
			return nil
		}
		whole := t.ID
		own := lists.First(e.Table.Triggers, func(own catalog.TableTrigger) bool { return own.Inherits == whole })
		if namesake := e.Table.TriggerNamed(t.Name); t.ForRow && namesake != nil && namesake != own {
			return pgerr.New(pgerr.DuplicateObject, `trigger "%s" for relation "%s" already exists`, t.Name,
				e.Table.Name)
		}
		if t.ForRow != (own != nil) && before.Trigger(whole) != nil && before.Trigger(whole).ForRow != t.ForRow {
			return pgerr.Unsupported("replacing a trigger of a partitioned table with one of another level")
		}
		t.Inherits, t.Columns, t.When = whole, h.columns(t.Columns), h.text(t.When)
		switch {
		case !t.ForRow:
			return nil
		case own != nil:
			t.ID, t.Constraint, t.Comment = own.ID, own.Constraint, own.Comment
			*own = t
			return nil
		}
		ids := []*catalog.OID{&t.ID}
		if t.Constraint != 0 {
			ids = append(ids, &t.Constraint)
		}
		t.ID, t.Constraint, t.Comment = 0, 0, ""
		err := e.NewIDs(ids...)
		e.Table.Triggers = append(e.Table.Triggers, t)
		return err
	})
}
