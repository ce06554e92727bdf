package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/storage/lock"
)

// writeTarget is the table that a statement writes.
type writeTarget struct {
	table *catalog.Relation
	row   []*plan.Column
	// item offers the columns of the relation that the statement names: the table, or a view of it.
	item *fromItem
	// visible, for a view, is the condition that its rows meet. It may be nil.
	visible plan.Expr
	// viewDefaults has, by position in the table, the default of the outermost view that has one.
	viewDefaults map[int]plan.Expr
	// today gives the present name of a column that an entry assigns to, and notes the use in stored text.
	today func(entry *pg.ResTarget) string
	// named are the columns of the relation that the statement names.
	named []*plan.Column
	// viewRows is set if table is a view, which its INSTEAD OF triggers write. It binds a read of that.
	viewRows func() plan.Node
	// guards check a privilege on the table and on each view above it, each for its own user.
	guards []func(catalog.Privilege)
}

func (b *binder) writeTarget(name *pg.RangeVar, need catalog.Privilege) *writeTarget {
	if rows, _ := b.transitionTable(name); rows != nil {
		fail(pgerr.FeatureNotSupported, name.Location, "relation \"%s\" cannot be the target of a modifying statement",
			name.Relname)
	}
	table := b.lockRelation(RelationName(name), lock.RowExclusive, name.Location)
	row := tableColumns(table)
	t := &writeTarget{table: table, row: row, item: b.relationItem(name, table, row)}
	switch {
	case isIntercepted(table, need):
		t.viewRows = func() plan.Node { return b.view(table, row) }
	case table.Kind() == catalog.ViewKind && table.View() != nil:
		t = b.writeThrough(t.item, need)
	default:
		check(Writable(table), nowhere)
		if need != catalog.Insert { // which locks only the partitions that get rows
			t.visible = b.reachPartitions(name, table, lock.RowExclusive)
		}
	}
	b.writes, t.named, t.today = true, row, b.assignedColumn(table, row)
	t.guards = append(t.guards, func(need catalog.Privilege) { b.authorize(table, need) })
	t.require(need)
	return t
}

func (t *writeTarget) require(need catalog.Privilege) {
	for _, guard := range slices.Backward(t.guards) {
		guard(need)
	}
}

// Writable says why clients may not write to a relation, if they may not.
func Writable(table *catalog.Relation) error {
	switch {
	case table.Kind() == catalog.ExternalKind:
		return pgerr.New(pgerr.WrongObjectType, "cannot insert/update/delete from external table \"%s\"", table.Name)
	case table.Engine() != "":
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied: \"%s\" is a system catalog", table.Name)
	case table.Kind() == catalog.ViewKind:
		return pgerr.New(pgerr.WrongObjectType, "\"%s\" is a view", table.Name)
	case table.Kind() == catalog.MaterializedViewKind:
		return pgerr.New(pgerr.WrongObjectType, "cannot change materialized view \"%s\"", table.Name)
	case table.Kind() == catalog.SequenceKind:
		return pgerr.New(pgerr.WrongObjectType, "cannot change sequence \"%s\"", table.Name)
	case table.Kind() == catalog.CompositeKind:
		return refuseComposite(table)
	case table.ReadOnly():
		return pgerr.New(pgerr.WrongObjectType, "cannot change \"%s\", which is read-only", table.Name)
	}
	return nil
}

// scan reads the rows that may be changed.
func (t *writeTarget) scan() (plan.Node, plan.Target) {
	if t.viewRows != nil {
		return t.scanIntercepted()
	}
	scan := &plan.Scan{Table: t.table, Alias: t.item.alias, Columns: t.row}
	return plan.Where(scan, t.visible), locate(scan)
}

// position finds the column that an assignment names.
func (t *writeTarget) position(entry *pg.ResTarget) int {
	return t.positionAt(t.index(entry))
}

// index finds that column among those of the relation that the statement names.
func (t *writeTarget) index(entry *pg.ResTarget) int {
	name := t.today(entry)
	index := slices.IndexFunc(t.item.table.Columns, func(c catalog.Column) bool { return c.Name == name })
	if index < 0 {
		fail(pgerr.UndefinedColumn, entry.Location, "column \"%s\" of relation \"%s\" does not exist", entry.Name,
			t.item.table.Name)
	}
	return index
}

// positionAt finds the table's column behind a column of the relation that the statement names.
func (t *writeTarget) positionAt(index int) int {
	if t.item.table == t.table {
		return index
	}
	f := t.item.fields[index]
	position := slices.Index(exprsOf(t.row), f.expr)
	if position < 0 {
		fail(pgerr.FeatureNotSupported, nowhere,
			"cannot write to column \"%s\" of view \"%s\", which is not a column of its table", f.name,
			t.item.table.Name)
	}
	return position
}

// returning binds RETURNING, which may be absent, over a write. It comes last in a statement, so it
// also checks that a statement that reads the table's columns may.
func (b *binder) returning(node plan.Node, list []*pg.Node, t *writeTarget, s *scope) output {
	s.level.isReturning = true
	targets := b.targets(&list, s.in("RETURNING"))
	if t.item.isRead {
		t.require(catalog.Select)
	}
	if len(list) == 0 {
		return output{node: node}
	}
	b.settleTargets(targets, asSubquery)
	return b.projectTargets(node, targets)
}

// defaultValue is what DEFAULT means for a column. The writer computes generated columns.
func (b *binder) defaultValue(table *catalog.Relation, position int) plan.Expr {
	column := &table.Columns[position]
	if column.Generated || column.Default == nil && column.Sequence == 0 && !column.Type.IsDomain() {
		return plan.Null(column.Type)
	}
	rules, err := b.session.Rules(table)
	check(err, nowhere)
	return rules.Defaults[position]
}

// setList binds the assignments of an UPDATE.
func (b *binder) setList(list []*pg.Node, t *writeTarget, s *scope) (set []plan.Assignment) {
	var source []plan.Expr
	for _, node := range list {
		entry := node.GetResTarget()
		position, at := t.position(entry), location(entry.Val)
		column := &t.table.Columns[position]
		var value plan.Expr
		if multi := entry.Val.GetMultiAssignRef(); multi == nil {
			value = b.cell(entry.Val, s)
		} else if multi.Colno == 1 {
			source = b.multiSource(multi, s)
			value = source[0]
		} else {
			value = source[multi.Colno-1]
		}
		earlier := slices.IndexFunc(set, func(a plan.Assignment) bool { return a.Position == position })
		switch {
		case value != nil && (column.Generated || column.Identity == "a"):
			fail(pgerr.GeneratedAlways, nowhere, "column \"%s\" can only be updated to DEFAULT", column.Name)
		case earlier >= 0 && len(entry.Indirection) == 0:
			fail(pgerr.SyntaxError, nowhere, "multiple assignments to same column \"%s\"", column.Name)
		case earlier >= 0:
			set[earlier].Value = b.assignPart(set[earlier].Value, entry, value, column, s)
		case len(entry.Indirection) > 0:
			set = append(set, plan.Assignment{
				Position: position, Value: b.assignPart(t.row[position], entry, value, column, s),
			})
		case value == nil:
			// Unlike INSERT, UPDATE does not look beneath a view for a default.
			set = append(set, plan.Assignment{Position: position, Value: b.defaultValue(t.item.table, t.index(entry))})
		default:
			set = append(set, plan.Assignment{Position: position, Value: b.assign(value, column, at)})
		}
	}
	for i, assignment := range set {
		set[i].Value = b.implicitly(assignment.Value, t.table.Columns[assignment.Position].Type) // see assignPart
	}
	return set
}

// cell binds a value to be stored. It is nil for DEFAULT.
func (b *binder) cell(node *pg.Node, s *scope) plan.Expr {
	if node.GetSetToDefault() != nil {
		return nil
	}
	return b.liftable(node, s)
}

// multiSource binds the right side of SET (a, b) = ...
func (b *binder) multiSource(multi *pg.MultiAssignRef, s *scope) (values []plan.Expr) {
	if link := multi.Source.GetSubLink(); link != nil {
		values = b.unpack(b.wholeRowSubquery(link, s))
	} else if row := multi.Source.GetRowExpr(); row != nil {
		for _, arg := range row.Args {
			if fields, expanded := b.expandStar(arg, s); expanded {
				values = append(values, mapped(fields, func(f field) plan.Expr { return f.expr })...)
			} else {
				values = append(values, b.cell(arg, s))
			}
		}
	} else {
		fail(pgerr.FeatureNotSupported, location(multi.Source),
			"source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression")
	}
	if len(values) != int(multi.Ncolumns) {
		fail(pgerr.SyntaxError, location(multi.Source), "number of columns does not match number of values")
	}
	return values
}
