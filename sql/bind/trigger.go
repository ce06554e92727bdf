package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
)

// FreezeCondition checks the WHEN of a trigger, and returns it in the form to store.
func FreezeCondition(
	session Resolver, table *catalog.Relation, trigger *catalog.TableTrigger, node *pg.Node,
) (text catalog.Text, err error) {
	defer catch(&err)
	b, old, fresh := newBinder(session), tableColumns(table), tableColumns(table)
	b.mentions, node = &mentions{}, proto.CloneOf(node)
	b.mentions.addRelation(nil, table, slices.Concat(old, fresh))
	checkCondition(table, trigger, b.triggerCondition(table, old, fresh, node), old, fresh, location(node))
	return b.frozenText(b.exprText(node)), nil
}

// RenderCondition is [Render] for the WHEN of a trigger.
func RenderCondition(session Resolver, table *catalog.Relation, text catalog.Text) (sql string, err error) {
	defer catch(&err)
	defer inStoredText()
	b, node := newRenderer(session, text), parseExpr(text)
	b.triggerCondition(table, tableColumns(table), tableColumns(table), node)
	return b.exprText(node), nil
}

func (b *binder) triggerCondition(table *catalog.Relation, old, fresh []*plan.Column, node *pg.Node) plan.Expr {
	version := func(name string, row []*plan.Column) *fromItem {
		item := newItem(name, row)
		item.setTable(table)
		item.freeze(b.meaning(catalog.FrozenName{}))
		item.rowFollowsTable = true
		return item.rename(&pg.Alias{Aliasname: name})
	}
	s := newScope(nil).seeing(version("old", old), version("new", fresh))
	return b.condition(node, s.in("trigger WHEN conditions", forbidSubqueries), "WHEN")
}

// checkCondition refuses a WHEN that reads what is not there when the trigger fires.
func checkCondition(
	table *catalog.Relation, trigger *catalog.TableTrigger, condition plan.Expr, old, fresh []*plan.Column, at int32,
) {
	uses := plan.Uses(condition)
	switch {
	case !trigger.ForRow && len(uses) > 0:
		fail(pgerr.InvalidObjectDefinition, at, "statement trigger's WHEN condition cannot reference column values")
	case trigger.Events&catalog.OnInsert != 0 && uses.Meets(plan.SetOf(old...)):
		fail(pgerr.InvalidObjectDefinition, at, "INSERT trigger's WHEN condition cannot reference OLD values")
	case trigger.Events&catalog.OnDelete != 0 && uses.Meets(plan.SetOf(fresh...)):
		fail(pgerr.InvalidObjectDefinition, at, "DELETE trigger's WHEN condition cannot reference NEW values")
	}
	for i, column := range table.Columns {
		if column.Generated && trigger.Timing == catalog.Before && uses[fresh[i]] {
			fail(pgerr.InvalidObjectDefinition, at,
				"BEFORE trigger's WHEN condition cannot reference NEW generated columns")
		}
	}
}

// addConditions binds the WHEN of each trigger.
func (b *binder) addConditions(rules *plan.Rules) {
	table := rules.Table
	rules.Conditions = make([]plan.Expr, len(table.Triggers))
	for i, trigger := range table.Triggers {
		if trigger.When == nil {
			continue
		}
		if rules.Old == nil {
			rules.Old, rules.New = tableColumns(table), tableColumns(table)
		}
		inner := b.forText(*trigger.When, table.Owner)
		rules.Conditions[i] = inner.triggerCondition(table, rules.Old, rules.New, parseExpr(*trigger.When))
	}
}

// transitionTable gives nil unless a name is that of a transition table of the trigger that is running.
func (b *binder) transitionTable(name *pg.RangeVar) (plan.Node, *fromItem) {
	if b.stored || name.Schemaname != "" {
		return nil, nil
	}
	table, request := b.session.Transition(name.Relname)
	if table == nil {
		return nil, nil
	}
	if b.mentions != nil {
		panic(unsupported(name.Location, "a stored definition over a transition table"))
	}
	columns := tableColumns(table)
	item := newItem(name.Relname, columns)
	item.row, item.rowType = exprsOf(columns), table.RowType
	item.rename(name.Alias)
	return &plan.Foreign{Table: table, Alias: item.alias, Columns: columns, Request: request}, item
}

// isIntercepted reports whether INSTEAD OF triggers carry out a kind of write to a view. need is zero for a MERGE,
// which then must have them for all its actions.
func isIntercepted(view *catalog.Relation, need catalog.Privilege) bool {
	events := map[catalog.Privilege]catalog.Event{
		catalog.Insert: catalog.OnInsert, catalog.Update: catalog.OnUpdate, catalog.Delete: catalog.OnDelete,
	}
	return view.Intercepted()&cmp.Or(events[need], ^catalog.Event(0)) != 0
}

// scanIntercepted reads the rows of a view that its triggers may change.
func (t *writeTarget) scanIntercepted() (plan.Node, plan.Target) {
	whole := &plan.MakeRow{T: t.table.RowType, Fields: t.table.RowType.Fields, Args: exprsOf(t.row)}
	locator := plan.NewColumn("whole row", whole.T)
	rows := &plan.Project{
		Input: t.viewRows(),
		Items: append(plan.Pass(t.row...), plan.Item{Column: locator, Expr: whole}),
	}
	return rows, plan.Target{Table: t.table, Row: t.row, Locator: locator}
}

// requireIntercepted refuses an action of a MERGE into a view that has triggers only for other actions.
func (t *writeTarget) requireIntercepted(verb plan.Verb) {
	if t.viewRows != nil && verb != plan.DoNothing && t.table.Intercepted()&verb.Event() == 0 {
		panic(problem(pgerr.FeatureNotSupported, nowhere, "cannot merge into view \"%s\"", t.table.Name).
			hint("Give the view an INSTEAD OF trigger for each action of the MERGE, or for none."))
	}
}
