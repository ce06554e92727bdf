package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
)

// inserter lays the values that a statement gives over a table's columns.
type inserter struct {
	*binder
	*writeTarget
	// listed is the column list, which may be absent, and positions has each value's column.
	listed    []*pg.Node
	positions []int
	override  pg.OverridingKind
}

func (b *binder) newInserter(t *writeTarget, listed []*pg.Node, override pg.OverridingKind) *inserter {
	in := &inserter{binder: b, writeTarget: t, listed: listed, override: override}
	for _, node := range listed {
		entry := node.GetResTarget()
		position := t.assigned(t.index(entry), catalog.Insert)
		if earlier := slices.Index(in.positions, position); earlier >= 0 && len(entry.Indirection) == 0 {
			if listed[earlier].GetResTarget().Name != entry.Name {
				fail(pgerr.SyntaxError, nowhere, "multiple assignments to same column \"%s\"", t.row[position].Name)
			}
			fail(pgerr.DuplicateColumn, entry.Location, "column \"%s\" specified more than once", entry.Name)
		}
		in.positions = append(in.positions, position)
	}
	return in
}

// fullRow gives a value for each column of the table. A nil value asks for the default. sources, if
// there are any, locate the values in the text.
func (in *inserter) fullRow(values []plan.Expr, sources []*pg.Node) []plan.Expr {
	at := func(i int) int32 {
		if i < len(sources) {
			return location(sources[i])
		}
		return nowhere
	}
	if width := cmp.Or(len(in.listed), len(in.item.table.Columns)); len(values) > width {
		fail(pgerr.SyntaxError, at(width), "INSERT has more expressions than target columns")
	}
	if len(values) < len(in.listed) {
		fail(pgerr.SyntaxError, location(in.listed[len(values)]), "INSERT has more target columns than expressions")
	}
	for i := len(in.positions); i < len(values); i++ {
		position := in.assigned(i, catalog.Insert)
		if slices.Contains(in.positions, position) {
			fail(pgerr.SyntaxError, nowhere, "multiple assignments to same column \"%s\"", in.row[position].Name)
		}
		in.positions, in.used[in.named[i]] = append(in.positions, position), true
	}
	row := make([]plan.Expr, len(in.row))
	for i, value := range values {
		if value != nil {
			in.place(row, i, value, at(i))
		} else if i < len(in.listed) && len(in.listed[i].GetResTarget().Indirection) > 0 {
			fail(pgerr.FeatureNotSupported, at(i), "cannot set a part of a column to DEFAULT")
		}
	}
	for position, value := range row {
		if value == nil {
			row[position] = in.omitted(position)
		} else {
			row[position] = in.implicitly(value, in.row[position].T) // see assignPart
		}
	}
	return row
}

// omitted is the value of a column that the statement leaves to its default. To the table, a view's
// default is a value like any other.
func (in *inserter) omitted(position int) plan.Expr {
	if value := in.viewDefaults[position]; value != nil && in.takesValue(&in.table.Columns[position]) {
		return value
	}
	return in.defaultValue(in.table, position)
}

// place puts the statement's ith value where it belongs in a row.
func (in *inserter) place(row []plan.Expr, i int, value plan.Expr, at int32) {
	position := in.positions[i]
	var entry *pg.ResTarget
	if len(in.listed) > 0 {
		entry = in.listed[i].GetResTarget()
	}
	column := &in.table.Columns[position]
	if len(entry.GetIndirection()) > 0 {
		whole := cmp.Or(row[position], plan.Expr(plan.Null(column.Type)))
		value = in.assignPart(whole, entry, value, column, newScope(nil).in("INSERT"))
	} else {
		value = in.assign(value, column, at)
	}
	if in.takesValue(column) {
		row[position] = value
	}
}

// takesValue reports whether a value given for a column is stored, and fails if it is not allowed.
func (in *inserter) takesValue(column *catalog.Column) bool {
	if column.Identity != "" && in.override == pg.OverridingKind_OVERRIDING_USER_VALUE {
		return false
	}
	if column.Generated || column.Identity == "a" && in.override != pg.OverridingKind_OVERRIDING_SYSTEM_VALUE {
		refusal := problem(pgerr.GeneratedAlways, nowhere,
			"cannot insert a non-DEFAULT value into column \"%s\"", column.Name)
		if !column.Generated {
			refusal = refusal.hint("Use OVERRIDING SYSTEM VALUE to override.")
		}
		panic(refusal)
	}
	return true
}

func (in *inserter) valuesRow(cells []*pg.Node, s *scope) []plan.Expr {
	return in.fullRow(mapped(cells, func(cell *pg.Node) plan.Expr { return in.cell(cell, s) }), cells)
}

func (b *binder) insert(stmt *pg.InsertStmt, outer *scope) output {
	t := b.writeTarget(stmt.Relation, catalog.Insert)
	node := &plan.Insert{Target: plan.Target{Table: t.table, Row: t.row}, Returning: len(stmt.ReturningList) > 0}
	node.Input = b.newInserter(t, stmt.Cols, stmt.Override).source(stmt.SelectStmt.GetSelectStmt(), outer)
	s := newScope(outer).seeing(t.item)
	if stmt.OnConflictClause != nil {
		node.Conflict = b.onConflict(stmt.OnConflictClause, t, s)
	}
	if node.Returning {
		s = b.offerOld(t, s)
	}
	return b.returning(node, stmt.ReturningList, t, s)
}

// source binds the rows to insert. Plain VALUES take their types from the table, cell by cell.
func (in *inserter) source(query *pg.SelectStmt, outer *scope) plan.Node {
	columns := in.copyColumns(in.row)
	if query == nil {
		return &plan.Values{Columns: columns, Rows: [][]plan.Expr{in.fullRow(nil, nil)}}
	}
	lists := query.ValuesLists
	if len(lists) == 0 || query.WithClause != nil || len(query.SortClause) > 0 || query.LimitCount != nil ||
		query.LimitOffset != nil {
		rows := in.selectStmt(query, outer, asOperand)
		return project(rows.node, columns, in.fullRow(rows.values(), query.TargetList))
	}
	s := newScope(outer).in("VALUES", permitLifting)
	if len(lists) == 1 {
		s.permits |= permitSets
	}
	rows := mapped(lists, func(list *pg.Node) []plan.Expr {
		cells := list.GetList().Items
		if len(cells) != len(lists[0].GetList().Items) {
			fail(pgerr.SyntaxError, location(cells[0]), "VALUES lists must all be the same length")
		}
		return in.valuesRow(cells, s)
	})
	if len(s.level.sets) > 0 {
		return project(s.level.sets.over(plan.OneRow()), columns, rows[0])
	}
	return &plan.Values{Columns: columns, Rows: rows}
}

func (b *binder) onConflict(clause *pg.OnConflictClause, t *writeTarget, s *scope) *plan.Conflict {
	updates := clause.Action == pg.OnConflictAction_ONCONFLICT_UPDATE
	if updates && clause.Infer == nil {
		fail(pgerr.SyntaxError, clause.Location,
			"ON CONFLICT DO UPDATE requires inference specification or constraint name")
	}
	conflict := &plan.Conflict{Arbiters: b.arbiters(clause, t, s)}
	if !updates {
		return conflict
	}
	t.require(catalog.Update)
	excluded := newItem("excluded", tableColumns(t.item.table)).rename(nil)
	excluded.setTable(t.item.table)
	excluded.read, excluded.aliased, conflict.Excluded = plan.ColumnSet{}, true, t.exclude(excluded)
	s = s.seeing(t.item, excluded)
	conflict.Set = b.setList(clause.TargetList, t, s.in("UPDATE"))
	conflict.Where = b.where(clause.WhereClause, s, false)
	for i, f := range excluded.fields {
		if excluded.read[f.expr.(*plan.Column)] {
			t.item.read.Add(t.named[i])
		}
	}
	return conflict
}

// exclude gives the columns of the table's proposed row, which an item offers as the relation named has it.
func (t *writeTarget) exclude(item *fromItem) []*plan.Column {
	if t.meanings == nil {
		return mapped(item.fields, func(f field) *plan.Column { return f.expr.(*plan.Column) })
	}
	proposed, asProposed := tableColumns(t.table), map[*plan.Column]plan.Expr{}
	for i, column := range t.row {
		asProposed[column] = proposed[i]
	}
	for i, f := range item.fields {
		t.meanings[f.expr.(*plan.Column)] = plan.Substitute(t.meanings[t.named[i]], asProposed)
	}
	return proposed
}

// arbiters finds the unique and exclusion indexes that a conflict target means; without one, that is all of them.
func (b *binder) arbiters(clause *pg.OnConflictClause, t *writeTarget, s *scope) (ids []catalog.OID) {
	infer, toUpdate := clause.Infer, clause.Action == pg.OnConflictAction_ONCONFLICT_UPDATE
	if infer == nil && t.table.IsPartitioned() {
		return nil
	}
	matches := func(int) bool { return true }
	switch {
	case infer.GetConname() != "":
		matches = func(i int) bool {
			return t.table.Indexes()[i].Constraint != 0 && t.table.Indexes()[i].Name == infer.Conname
		}
	case infer != nil:
		matches = b.inferIndex(infer, t, s)
	}
	for i, index := range t.table.Indexes() {
		arbitrates := index.Enforces() || index.IsExclusion() && len(infer.GetIndexElems()) == 0
		if !arbitrates || !matches(i) || !b.session.Catalog().ReachesAll(t.table, index.ID) {
			continue
		}
		if index.Deferrable {
			fail(pgerr.ObjectNotInPrerequisiteState, nowhere,
				"ON CONFLICT does not support deferrable unique constraints/exclusion constraints as arbiters")
		}
		if index.IsExclusion() && toUpdate {
			fail(pgerr.WrongObjectType, nowhere, "ON CONFLICT DO UPDATE not supported with exclusion constraints")
		}
		if infer.GetConname() != "" {
			t.readKey(&index)
		}
		ids = append(ids, index.ID)
	}
	switch {
	case len(ids) > 0 || infer == nil:
	case infer.Conname != "":
		fail(pgerr.UndefinedObject, nowhere, "constraint \"%s\" for table \"%s\" does not exist",
			infer.Conname, t.table.Name)
	default:
		fail(pgerr.InvalidColumnReference, nowhere,
			"there is no unique or exclusion constraint matching the ON CONFLICT specification")
	}
	return ids
}

// readKey notes that a conflict on a named constraint tells of its columns.
func (t *writeTarget) readKey(index *catalog.Index) {
	t.isRead = true
	for _, key := range index.Keys {
		if key.Expr == nil {
			t.layers[0].item.read.Add(t.row[t.table.Position(key.Column)])
		}
	}
}

// inferIndex matches the indexes that have just these keys, and whose predicate the WHERE repeats.
func (b *binder) inferIndex(infer *pg.InferClause, t *writeTarget, s *scope) func(index int) bool {
	rules, err := b.session.Rules(t.table)
	check(err, nowhere)
	asRules := map[*plan.Column]plan.Expr{}
	for i, column := range t.row {
		asRules[column] = rules.Row[i]
	}
	for column, value := range t.meanings {
		asRules[column] = plan.Substitute(value, asRules)
	}
	s = s.in("index expressions")
	keys := mapped(infer.IndexElems, func(node *pg.Node) plan.Expr {
		element := node.GetIndexElem()
		key := cmp.Or(element.Expr, pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(element.Name)}, infer.Location))
		return plan.Substitute(b.expr(key, s), asRules)
	})
	given := mapped(plan.Conjuncts(b.where(infer.WhereClause, s, false)), func(e plan.Expr) plan.Expr {
		return plan.Substitute(e, asRules)
	})
	return func(i int) bool {
		index := rules.Indexes[i]
		return containsAll(keys, index.Keys) && containsAll(index.Keys, keys) &&
			containsAll(given, plan.Conjuncts(index.Predicate))
	}
}
