package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// FreezePolicy checks an expression of a policy, and returns it in the form to store.
func FreezePolicy(session Resolver, table *catalog.Relation, node *pg.Node) (text catalog.Text, err error) {
	defer catch(&err)
	b, row := newBinder(session), tableColumns(table)
	b.mentions, b.neverRuns, node = &mentions{}, true, proto.CloneOf(node)
	b.mentions.addRelation(nil, table, row)
	b.policyCondition(table, row, node)
	return b.frozenText(b.exprText(node)), nil
}

// RenderPolicy is [Render] for an expression of a policy. It also gives that bound, only to be shown.
func RenderPolicy(session Resolver, table *catalog.Relation, text catalog.Text) (sql string, e plan.Expr, err error) {
	defer catch(&err)
	defer inStoredText()
	b, node := newRenderer(session, text), parseExpr(text)
	e = b.policyCondition(table, tableColumns(table), node)
	if b.renamer.needsOldNames {
		node, b.renamer.keepOldNames = parseExpr(text), true
		b.policyCondition(table, tableColumns(table), node)
	}
	return b.exprText(node), e, nil
}

func (b *binder) policyCondition(table *catalog.Relation, row []*plan.Column, node *pg.Node) plan.Expr {
	item := newItem(table.Name, row).rename(nil)
	item.setTable(table)
	item.isOwnTable, item.rowFollowsTable = b.stored, true
	item.freeze(b.meaning(catalog.FrozenName{}))
	b.renamer.item(item)
	return b.condition(node, newScope(nil).seeing(item).in("policy expressions"), "POLICY")
}

// ErrWouldBeRestricted is the error under row_security = off.
func ErrWouldBeRestricted(table *catalog.Relation) error {
	return pgerr.New(pgerr.InsufficientPrivilege,
		`query would be affected by row-level security policy for table "%s"`, table.Name)
}

// restricted reports whether a table's policies apply to the text.
func (b *binder) restricted(table *catalog.Relation) bool {
	if b.neverRuns || !b.session.Catalog().Restricted(b.role, table) {
		return false
	}
	if b.session.RefusesPolicies() {
		check(ErrWouldBeRestricted(table), nowhere)
	}
	return true
}

// demand is a condition that policies set. policy is empty for what the permissive ones ask together.
type demand struct {
	policy    string
	condition plan.Expr
}

// demands lists what a row must meet for a command, which is FALSE if no policy permits any. forNew prefers
// WITH CHECK to USING.
func (b *binder) demands(table *catalog.Relation, row []*plan.Column, command catalog.Privilege, forNew bool) []demand {
	permitted, all := &plan.Logic{Or: true}, []demand{{}}
	for _, policy := range b.session.Catalog().PoliciesFor(b.role, table, command) {
		text := policy.Using
		if forNew && policy.Check != nil {
			text = policy.Check
		}
		switch {
		case text == nil:
		case policy.Restrictive:
			all = append(all, demand{policy.Name, b.policyOver(table, row, *text)})
		default:
			permitted.Args = append(permitted.Args, b.policyOver(table, row, *text))
		}
	}
	switch all[0].condition = permitted; len(permitted.Args) {
	case 0:
		return []demand{{condition: plan.Bool(false)}}
	case 1:
		all[0].condition = permitted.Args[0]
	}
	return all
}

// policyOver binds a policy's expression over columns of its own at first, so that it does not count as the text's
// use of the table's. Its subqueries have the text's rights.
func (b *binder) policyOver(table *catalog.Relation, row []*plan.Column, text catalog.Text) plan.Expr {
	defer inStoredText()
	readsRelation := func(name catalog.FrozenName) bool { return len(name.Written) > 0 && name.Columns != nil }
	if slices.Contains(b.openPolicies, table.ID) && slices.ContainsFunc(text.Names, readsRelation) {
		fail(pgerr.InvalidObjectDefinition, nowhere,
			"infinite recursion detected in policy for relation \"%s\"", table.Name)
	}
	outer := b.openPolicies
	b.openPolicies = append(slices.Clip(outer), table.ID)
	own, meanings := tableColumns(table), map[*plan.Column]plan.Expr{}
	condition := b.forText(text, b.role).policyCondition(table, own, parseExpr(text))
	b.openPolicies = outer
	for i, column := range own {
		meanings[column] = row[i]
	}
	return plan.Substitute(condition, meanings)
}

// visibleRows is the condition that the rows meet which a command may find.
func (b *binder) visibleRows(table *catalog.Relation, row []*plan.Column, command catalog.Privilege) plan.Expr {
	return plan.And(mapped(b.demands(table, row, command, false), func(d demand) plan.Expr { return d.condition })...)
}

// visibleChanges leaves out the versions of rows that the policies hide. An update of which one version is left
// has taken a row into sight or out of it, and so shows as an insert or a delete.
func (b *binder) visibleChanges(scan *plan.Foreign, item *fromItem, mode plan.ChangesMode) plan.Node {
	rows := &plan.Barrier{Input: plan.Where(scan, b.visibleRows(scan.Table, scan.Columns, catalog.Select))}
	if mode == plan.AppendOnly {
		return rows
	}
	isUpdate, rowID := &item.fields[len(item.fields)-2], last(scan.Columns)
	versions := plan.FuncCall{Column: plan.NewColumn("versions", types.Int8)}
	for _, count := range b.session.Functions().Lookup("", "count") {
		if len(count.Args) == 0 {
			versions.Func = count
		}
	}
	whole := plan.Frame{Start: plan.FrameBound{Unbounded: true}, End: plan.FrameBound{Unbounded: true, Following: true}}
	hasBoth := b.predicate("=", versions.Column, &plan.Const{Value: types.Int(2), T: types.Int8}, nowhere)
	paired := plan.Item{Column: plan.NewColumn(isUpdate.name, types.Bool), Expr: plan.And(isUpdate.expr, hasBoth)}
	isUpdate.expr = paired.Column
	return &plan.Project{
		Input: &plan.Window{Input: rows, Partition: []plan.Expr{rowID}, Frame: whole, Calls: []plan.FuncCall{versions}},
		Items: append(plan.Pass(scan.Columns...), paired),
	}
}
