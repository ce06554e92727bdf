package bind

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/storage/lock"
)

const simpleViewHint = "Only a view that filters and projects one table can be written to."

// simpleSource gives the one relation in a query's FROM, or nil if any clause of it combines or leaves out rows.
func simpleSource(stmt *pg.SelectStmt) *pg.RangeVar {
	if len(stmt.FromClause) != 1 || stmt.WithClause != nil || stmt.HavingClause != nil ||
		len(stmt.DistinctClause)+len(stmt.GroupClause) > 0 || stmt.LimitCount != nil || stmt.LimitOffset != nil {
		return nil
	}
	return stmt.FromClause[0].GetRangeVar()
}

// simpleValues binds the select list of a view over its one relation. It reports whether each of the view's rows is
// one of that relation's.
func (b *binder) simpleValues(stmt *pg.SelectStmt, source *fromItem) ([]plan.Expr, bool) {
	s := newScope(nil).seeing(source)
	s.level.windowDefs = stmt.WindowClause
	targets := b.targets(&stmt.TargetList, s.in("the select list", permitAll))
	kind := source.table.Kind()
	return mapped(targets, func(t target) plan.Expr { return b.known(t.expr) }),
		len(s.level.aggregates)+len(s.level.windows)+len(s.level.sets) == 0 &&
			kind != catalog.MaterializedViewKind && kind != catalog.SequenceKind
}

// writeThrough turns a write to a view into one to the relation beneath.
func (l *layer) writeThrough(need catalog.Privilege) *writeTarget {
	defer inStoredText()
	view := l.item.table
	stmt, inner := parseQuery(*view.Query()).GetSelectStmt(), l.enterView(view)
	columns, isSimple := inner.columnsBeneath(stmt)
	if !isSimple || need&(catalog.Insert|catalog.Update) != 0 && !slices.ContainsFunc(columns.positions, isPosition) {
		panic(problem(pgerr.ObjectNotInPrerequisiteState, nowhere, "cannot write to view \"%s\"", view.Name).
			hint(simpleViewHint))
	}
	t := inner.reach(simpleSource(stmt), need)
	l.beneath, l.filter = columns.positions, inner.where(stmt.WhereClause, newScope(nil).seeing(t.item), false)
	values, _ := inner.simpleValues(stmt, t.item)
	if t.meanings == nil {
		t.meanings, t.viewDefaults = map[*plan.Column]plan.Expr{}, map[int]plan.Expr{}
	}
	for i, column := range l.columns {
		t.meanings[column] = plan.Substitute(values[i], t.meanings)
		if position := slices.Index(exprsOf(t.row), t.meanings[column]); position >= 0 && view.Columns[i].Default != nil {
			t.viewDefaults[position] = l.defaultValue(view, i)
		}
	}
	return t
}

// sourceColumns has, for each column of a view, its position in the view's one relation, or -1.
type sourceColumns struct {
	source    *catalog.Relation
	positions []int
}

func isPosition(position int) bool { return position >= 0 }

// columnsBeneath looks one level down from a view's query, and reports whether writes can go there.
func (b *binder) columnsBeneath(stmt *pg.SelectStmt) (_ sourceColumns, isSimple bool) {
	name := simpleSource(stmt)
	if name == nil {
		return sourceColumns{}, false
	}
	source := b.lockRelation(RelationName(name), lock.AccessShare, nowhere)
	row := tableColumns(source)
	values, isSimple := b.simpleValues(stmt, b.relationItem(name, source, row))
	return sourceColumns{source, mapped(values, func(e plan.Expr) int { return slices.Index(exprsOf(row), e) })}, isSimple
}

// viewChecks are those of WITH CHECK OPTION, the innermost view's first.
func (t *writeTarget) viewChecks() (checks []plan.RowCheck) {
	cascaded := false
	for _, l := range slices.Backward(t.layers[1:]) {
		option := l.item.table.Option(catalog.CheckOption)
		cascaded = cascaded || option == "cascaded"
		if l.filter == nil || option == "" && !cascaded {
			continue
		}
		message := fmt.Sprintf(`new row violates check option for view "%s"`, l.item.table.Name)
		for _, verb := range []plan.Verb{plan.DoInsert, plan.DoUpdate} {
			checks = append(checks, plan.RowCheck{Verb: verb, Moment: plan.OnWritten, Condition: l.filter, Message: message})
		}
	}
	slices.Reverse(checks)
	return checks
}

// RequireSimple refuses CHECK OPTION on a view that passes on no writes.
func RequireSimple(session Resolver, view *catalog.Relation) (err error) {
	defer catch(&err)
	columns, isSimple := describer(session).enterView(view).columnsBeneath(parseQuery(*view.Query()).GetSelectStmt())
	if !isSimple || !slices.ContainsFunc(columns.positions, isPosition) {
		panic(problem(pgerr.FeatureNotSupported, nowhere,
			"WITH CHECK OPTION is supported only on automatically updatable views").hint(simpleViewHint))
	}
	return nil
}

// Writes gives the kinds of write that a relation takes. Given positions, it is about assigning to any of those
// columns. withTriggers counts what INSTEAD OF triggers carry out.
func Writes(
	session Resolver, relation *catalog.Relation, withTriggers bool, positions ...int,
) (events catalog.Event, err error) {
	defer catch(&err)
	return describer(session).writesTaken(relation, withTriggers, positions), nil
}

func describer(session Resolver) *binder {
	b := newBinder(session)
	b.neverRuns = true
	return b
}

func (b *binder) writesTaken(relation *catalog.Relation, withTriggers bool, positions []int) (events catalog.Event) {
	if Writable(relation) == nil {
		return catalog.OnInsert | catalog.OnUpdate | catalog.OnDelete
	}
	if relation.Kind() != catalog.ViewKind || relation.Query() == nil || slices.Contains(b.openViews, relation.ID) {
		return 0
	}
	if withTriggers {
		events = relation.Intercepted()
	}
	inner := b.enterView(relation)
	columns, isSimple := inner.columnsBeneath(parseQuery(*relation.Query()).GetSelectStmt())
	if !isSimple {
		return events
	}
	var beneath []int
	for i, position := range columns.positions {
		if position >= 0 && (positions == nil || slices.Contains(positions, i)) {
			beneath = append(beneath, position)
		}
	}
	passed := inner.writesTaken(columns.source, withTriggers, beneath)
	if beneath == nil {
		passed &= catalog.OnDelete
	}
	return events | passed
}
