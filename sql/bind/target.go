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
	// item offers named, the columns of the relation that the statement names: the table, or a view of it.
	item  *fromItem
	named []*plan.Column
	// layers are the table, and then each view above it up to that relation.
	layers []*layer
	// meanings has the value, over row, of each column of those views.
	meanings map[*plan.Column]plan.Expr
	// viewDefaults has, by position in the table, the default of the outermost view that has one.
	viewDefaults map[int]plan.Expr
	// today gives the present name of a column that an entry assigns to, and notes the use in stored text.
	today func(entry *pg.ResTarget) string
	// viewRows is set if table is a view, which its INSTEAD OF triggers write. It binds a read of that.
	viewRows func() plan.Node
	// current takes the place of the table's scan under WHERE CURRENT OF.
	current *plan.Foreign
	// old is like row, if RETURNING may name it.
	old []*plan.Column
	// barrier is nil unless policies restrict the table. They are put beneath it last, by [writeTarget.applyPolicies].
	barrier *plan.Barrier
	// isRead says that the statement takes SELECT, even if it names no column.
	isRead bool
}

// layer is a relation that a write goes to, or through.
type layer struct {
	// binder is that of the text which names the relation, and so has the role whose rights count.
	*binder
	item    *fromItem
	columns []*plan.Column
	// filter is a view's WHERE or what ONLY asks, or nil. beneath has, for a view, each column's position in the
	// layer below, or -1.
	filter  plan.Expr
	beneath []int
}

func (b *binder) writeTarget(name *pg.RangeVar, need catalog.Privilege) *writeTarget {
	t := b.reach(name, need)
	t.require(need)
	if t.layers[0].restricted(t.table) {
		t.barrier = &plan.Barrier{}
	}
	b.writes = true
	return t
}

// reach finds the table behind a name.
func (b *binder) reach(name *pg.RangeVar, need catalog.Privilege) (t *writeTarget) {
	if rows, _ := b.transitionTable(name); rows != nil {
		fail(pgerr.FeatureNotSupported, name.Location, "relation \"%s\" cannot be the target of a modifying statement",
			name.Relname)
	}
	table := b.lockRelation(RelationName(name), lock.RowExclusive, name.Location)
	top := &layer{binder: b, columns: tableColumns(table)}
	top.item = b.relationItem(name, table, top.columns)
	top.item.read = plan.ColumnSet{}
	switch t = (&writeTarget{table: table, row: top.columns}); {
	case isIntercepted(table, need):
		t.viewRows = func() plan.Node { return b.view(table, top.columns).node }
	case table.Kind() == catalog.ViewKind && table.View() != nil:
		t = top.writeThrough(need)
	default:
		check(Writable(table), nowhere)
		if need != catalog.Insert { // which locks only the partitions that get rows
			top.filter = b.reachPartitions(name, table, lock.RowExclusive)
		}
	}
	t.layers, t.item, t.named = append(t.layers, top), top.item, top.columns
	t.today = b.assignedColumn(table, top.columns)
	return t
}

// require checks a privilege on at least one column of each layer.
func (t *writeTarget) require(need catalog.Privilege) {
	for _, l := range slices.Backward(t.layers) {
		l.authorizeColumns(l.item.table, need)
	}
}

// reads reports whether the statement looks at the rows that it writes.
func (t *writeTarget) reads() bool { return t.isRead || len(t.item.read) > 0 }

// authorizeReads checks SELECT on the columns that the statement uses, and on those that the views do.
func (t *writeTarget) authorizeReads() {
	for _, l := range slices.Backward(t.layers) {
		var positions []int
		for position, column := range l.columns {
			if l.item.read[column] {
				positions = append(positions, position)
			}
		}
		l.authorizeColumns(l.item.table, catalog.Select, positions...)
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
func (t *writeTarget) scan() (rows plan.Node, target plan.Target) {
	if t.viewRows != nil {
		rows, target = t.scanIntercepted()
	} else {
		scan := &plan.Scan{Table: t.table, Alias: t.item.alias, Columns: t.row}
		rows, target = scan, locate(scan)
		if t.current != nil {
			t.current.Columns, rows = scan.Output(), t.current
		}
		rows = plan.Where(rows, t.layers[0].filter)
	}
	if t.barrier != nil {
		t.barrier.Input, rows = rows, t.barrier
	}
	for _, view := range t.layers[1:] {
		rows = view.behindBarrier(view.item.table, plan.Where(rows, view.filter))
	}
	return rows, target
}

// visible is the condition that the rows of the relation named meet. It may be nil.
func (t *writeTarget) visible() plan.Expr {
	return plan.And(mapped(t.layers, func(l *layer) plan.Expr { return l.filter })...)
}

// index finds the column that an assignment names, among those of the relation that the statement names.
func (t *writeTarget) index(entry *pg.ResTarget) int {
	name := t.today(entry)
	index := slices.IndexFunc(t.item.table.Columns, func(c catalog.Column) bool { return c.Name == name })
	if index < 0 {
		fail(pgerr.UndefinedColumn, entry.Location, "column \"%s\" of relation \"%s\" does not exist", entry.Name,
			t.item.table.Name)
	}
	return index
}

// assigned finds the table's column behind one of the relation that the statement names, and checks that it may
// be written.
func (t *writeTarget) assigned(index int, need catalog.Privilege) int {
	for _, l := range slices.Backward(t.layers) {
		relation := l.item.table
		if l.beneath != nil && l.beneath[index] < 0 {
			fail(pgerr.FeatureNotSupported, nowhere,
				"cannot write to column \"%s\" of view \"%s\", which is not a column of its table",
				relation.Columns[index].Name, relation.Name)
		}
		l.authorizeColumns(relation, need, index)
		if l.beneath != nil {
			index = l.beneath[index]
		}
	}
	return index
}

// returning binds RETURNING, which may be absent, over a write. It comes last in a statement, so it
// also does what depends on whether the statement reads the table's columns.
func (b *binder) returning(node plan.Node, list []*pg.Node, t *writeTarget, s *scope) output {
	s.level.isReturning = true
	targets := b.targets(&list, s.in("RETURNING"))
	b.readOld(node, t, s)
	if t.reads() {
		t.authorizeReads()
	}
	t.addChecks(node)
	result := output{node: node}
	if len(list) > 0 {
		b.settleTargets(targets, asSubquery)
		result = b.projectTargets(node, targets)
	}
	if t.meanings != nil {
		result.node = plan.SubstituteIn(result.node, t.meanings)
	}
	return result
}

// addChecks gives a finished write what its policies and views ask of it.
func (t *writeTarget) addChecks(node plan.Node) {
	switch n := node.(type) {
	case *plan.Insert:
		n.Checks = slices.Concat(t.insertPolicies(n), t.viewChecks())
	case *plan.Modify:
		n.Checks = slices.Concat(t.applyPolicies(n), t.viewChecks())
	}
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
		position, at := t.assigned(t.index(entry), catalog.Update), location(entry.Val)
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
