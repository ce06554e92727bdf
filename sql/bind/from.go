package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// from binds a FROM clause, which may be empty, and adds its items to s.
func (b *binder) from(list []*pg.Node, s *scope) plan.Node {
	var node plan.Node
	for _, entry := range list {
		right, items := b.fromEntry(entry, s)
		s.items = addItems(s.items, items)
		node = crossJoin(node, right)
	}
	if node == nil {
		return plan.OneRow()
	}
	return node
}

func crossJoin(left, right plan.Node) plan.Node {
	if left == nil {
		return right
	}
	return &plan.Join{Kind: plan.Inner, Left: left, Right: right, Lateral: dependsOn(right, left)}
}

func dependsOn(right, left plan.Node) bool {
	outer := plan.OuterRefs(right)
	return len(outer) > 0 && outer.Meets(plan.SetOf(left.Output()...))
}

// addItems allows a name twice only for different relations that have no alias.
func addItems(items, more []*fromItem) []*fromItem {
	for _, added := range more {
		for _, item := range items {
			distinctTables := item.table != nil && added.table != nil && !item.aliased && !added.aliased &&
				item.table.ID != added.table.ID
			if item.alias == added.alias && item.alias != "" && !distinctTables {
				fail(pgerr.DuplicateAlias, nowhere, "table name \"%s\" specified more than once", item.alias)
			}
		}
	}
	return slices.Concat(items, more)
}

// fromEntry binds one entry of FROM. The items of s are those to its left. Of the items returned,
// the last has the entry's columns.
func (b *binder) fromEntry(entry *pg.Node, s *scope) (plan.Node, []*fromItem) {
	b.descend()
	defer b.ascend()
	var node plan.Node
	var item *fromItem
	switch n := entry.Node.(type) {
	case *pg.Node_JoinExpr:
		return b.join(n.JoinExpr, s)
	case *pg.Node_RangeVar:
		if c := s.findCTE(n.RangeVar); c != nil {
			node, item = b.scanCTE(c, n.RangeVar)
		} else if node, item = b.transitionTable(n.RangeVar); node == nil {
			node, item = b.readRelation(n.RangeVar)
		}
	case *pg.Node_RangeSubselect:
		node, item = b.derivedTable(n.RangeSubselect, s)
	case *pg.Node_RangeFunction:
		node, item = b.tableFunction(n.RangeFunction, s.in("functions in FROM"))
	case *pg.Node_JsonTable:
		node, item = b.jsonTable(n.JsonTable, s.in("functions in FROM"))
	case *pg.Node_RangeTableSample:
		if clause, ok := syntax.Changes(entry); ok {
			node, item = b.changes(clause, s)
		} else {
			node, item = b.sample(n.RangeTableSample, s)
		}
	default:
		panic(unbuiltSyntax(entry))
	}
	item.binder = b
	b.renamer.item(item)
	return node, []*fromItem{item}
}

func (b *binder) derivedTable(sub *pg.RangeSubselect, s *scope) (plan.Node, *fromItem) {
	if !sub.Lateral {
		s = s.barring()
	}
	query := b.query(sub.Subquery, s.in("FROM clause of their own query level"), asSubquery)
	item := newItem("", query.columns).rename(sub.Alias)
	item.query, item.readsTables = query, len(sub.Subquery.GetSelectStmt().GetValuesLists()) == 0
	return query.node, item
}

// readRelation binds a read of a table, a view or any other relation.
func (b *binder) readRelation(name *pg.RangeVar) (plan.Node, *fromItem) {
	table := b.lockRelation(RelationName(name), lock.AccessShare, name.Location)
	check(refuseComposite(table), name.Location)
	columns := tableColumns(table)
	b.authorizeRead(table, columns)
	item := b.relationItem(name, table, columns)
	switch {
	case table.Engine() != "":
		return b.foreignScan(table, item.alias, columns), item
	case table.Kind() == catalog.ViewKind:
		item.query = b.view(table, columns)
		return item.query.node, item
	case table.Kind() == catalog.SequenceKind:
		return b.sequenceState(table, item), item
	case table.Unpopulated():
		return unpopulated(table, columns), item
	}
	item.scan = &plan.Scan{Table: table, Alias: item.alias, Columns: columns}
	rows := plan.Where(item.scan, b.reachPartitions(name, table, lock.AccessShare))
	if b.restricted(table) {
		item.barrier = &plan.Barrier{Input: plan.Where(rows, b.visibleRows(table, columns, catalog.Select))}
		return item.barrier, item
	}
	return rows, item
}

// unpopulated fails only when it is read, since a dump defines views over one before it fills it.
func unpopulated(view *catalog.Relation, columns []*plan.Column) plan.Node {
	refuse := &builtin.Function{Name: view.Name, Volatility: builtin.Volatile,
		Rows: func(*builtin.Call, []types.Value) (builtin.Generator, error) {
			return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState,
				"materialized view \"%s\" has not been populated", view.Name).
				WithHint("Use the REFRESH MATERIALIZED VIEW command.")
		}}
	return &plan.Expand{Input: plan.OneRow(), Calls: []plan.SetCall{{Func: refuse, Columns: columns}}}
}

// relationItem offers a relation's columns, under the names that they had for the text.
func (b *binder) relationItem(name *pg.RangeVar, table *catalog.Relation, columns []*plan.Column) *fromItem {
	written := RelationName(name)
	item := newItem(name.Relname, columns)
	item.setTable(table)
	item.freeze(b.meaning(catalog.FrozenName{Written: written}))
	b.mentions.addRelation(written, table, columns)
	b.renamer.relation(name, item.rename(name.Alias))
	// Matching a partial or expression index takes the literals themselves.
	if slices.ContainsFunc(table.Indexes(), isComputedIndex) {
		b.lifting, b.seesComputedIndex = false, true
	}
	return item
}

func isComputedIndex(index catalog.Index) bool {
	return index.Predicate != nil ||
		slices.ContainsFunc(index.Keys, func(key catalog.IndexKey) bool { return key.Expr != nil })
}

func (b *binder) foreignScan(table *catalog.Relation, alias string, columns []*plan.Column) plan.Node {
	request, err := b.session.ScanOf(table)
	check(err, nowhere)
	return &plan.Foreign{Table: table, Alias: alias, Columns: columns, Request: request}
}

// view binds a view's query, as the given columns.
func (b *binder) view(view *catalog.Relation, columns []*plan.Column) output {
	defer inStoredText()
	query := b.enterView(view).query(parseQuery(*view.Query()), nil, asSubquery)
	values := make([]plan.Expr, len(columns))
	for i, column := range columns {
		values[i] = query.columns[i]
		if values[i].Type().OID != column.T.OID {
			values[i] = b.cast(values[i], column.T, column.Mod, nowhere)
		}
	}
	return output{node: project(b.behindBarrier(view, query.node), columns, values), columns: columns, from: query.from}
}

// behindBarrier heeds a view's security_barrier.
func (b *binder) behindBarrier(view *catalog.Relation, rows plan.Node) plan.Node {
	if view.HasOption(catalog.SecurityBarrier) && !b.neverRuns {
		return &plan.Barrier{Input: rows}
	}
	return rows
}

// enterView is a binder for a view's text, with its owner's rights or the invoker's.
func (b *binder) enterView(view *catalog.Relation) *binder {
	if slices.Contains(b.openViews, view.ID) {
		fail(pgerr.InvalidObjectDefinition, nowhere,
			"infinite recursion detected in rules for relation \"%s\"", view.Name)
	}
	inner := b.forText(*view.Query(), view.Owner).within(view)
	if view.HasOption(catalog.SecurityInvoker) {
		inner.role = b.invoker
	}
	inner.openViews = append(slices.Clip(b.openViews), view.ID)
	return inner
}

// sequenceState reads a sequence as the one row that PostgreSQL shows of it.
func (b *binder) sequenceState(sequence *catalog.Relation, item *fromItem) plan.Node {
	id := &plan.Const{Value: types.Int(sequence.ID), T: types.Regclass}
	state := b.setCall(b.resolve([]string{"pg_get_sequence_data"}, []plan.Expr{id}, nil, nowhere))
	values := []plan.Expr{state.Columns[0], &plan.Const{Value: types.Int(0), T: types.Int8}, state.Columns[1]}
	columns := []*plan.Column{
		plan.NewColumn("last_value", types.Int8), plan.NewColumn("log_cnt", types.Int8),
		plan.NewColumn("is_called", types.Bool),
	}
	item.fields = mapped(columns, func(column *plan.Column) field { return field{column.Name, column, item} })
	return project(&plan.Expand{Input: plan.OneRow(), Calls: []plan.SetCall{state}}, columns, values)
}

var moments = map[syntax.BoundKind]struct {
	moment plan.Moment
	t      *types.Type
}{
	syntax.BoundTimestamp: {plan.AtTimestamp, types.Timestamptz},
	syntax.BoundOffset:    {plan.AtOffset, types.Float8},
	syntax.BoundPosition:  {plan.AtPosition, types.Int8},
}

func (b *binder) changes(clause *syntax.ChangesClause, s *scope) (plan.Node, *fromItem) {
	name := clause.Table
	table := b.lockRelation(RelationName(name), lock.AccessShare, name.Location)
	scan := &plan.Foreign{Table: table, Columns: tableColumns(table)}
	b.authorizeRead(table, scan.Columns)
	item := b.relationItem(name, table, scan.Columns)
	for i, f := range plan.ChangesColumns {
		column := &plan.Column{Name: f.Name, T: f.Type, Mod: types.NoMod, ID: catalog.ColumnID(-1 - i)}
		scan.Columns, item.fields = append(scan.Columns, column), append(item.fields, field{f.Name, column, item})
	}
	var ends []plan.Moment
	for _, end := range []*syntax.ChangesBound{&clause.At, clause.End} {
		if end != nil {
			kind, value := moments[end.Kind], b.expr(end.Value, s.barring().in("CHANGES"))
			ends = append(ends, kind.moment)
			scan.Args = append(scan.Args, b.require(value, kind.t, "CHANGES", location(end.Value)))
		}
	}
	mode := plan.NetChanges
	if clause.AppendOnly {
		mode = plan.AppendOnly
	}
	request, err := b.session.ChangesOf(table, mode, ends)
	check(err, name.Location)
	scan.Alias, scan.Request = item.alias, request
	if b.restricted(table) {
		return b.visibleChanges(scan, item, mode), item
	}
	return scan, item
}
