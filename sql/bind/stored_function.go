package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// FreezeReturn checks the expression of a RETURN body and returns it in the form to store.
func FreezeReturn(session Resolver, function *builtin.Function, node *pg.Node) (text catalog.Text, err error) {
	defer catch(&err)
	return newBinder(session).freezeReturn(function, node), nil
}

func (b *binder) freezeReturn(function *builtin.Function, node *pg.Node) catalog.Text {
	b.mentions, node = &mentions{}, proto.CloneOf(node)
	b.bodyStatement(function, syntax.SelectOf(node), true)
	return b.frozenText(b.exprText(node))
}

// bodyStatement binds a statement of a body that is being stored or shown.
func (b *binder) bodyStatement(function *builtin.Function, node *pg.Node, isLast bool) {
	b.variables = ParametersOf(function)
	if isLast && function.Result != types.Void {
		b.finalQuery(node, function)
	} else {
		b.query(node, nil, asStatement)
	}
}

// FreezeAtomic checks the statements of BEGIN ATOMIC, and returns them in the form to store.
func FreezeAtomic(session Resolver, function *builtin.Function, nodes []*pg.Node) (body *catalog.Atomic, err error) {
	defer catch(&err)
	if len(nodes) == 0 && function.Result != types.Void {
		return nil, ErrNoResult(function)
	}
	body = &catalog.Atomic{}
	for i, node := range nodes {
		if value := node.GetReturnStmt().GetReturnval(); value != nil {
			node = syntax.SelectOf(value)
		}
		if node.GetCallStmt() != nil {
			panic(unsupported(nowhere, "CALL in BEGIN ATOMIC"))
		}
		b := newBinder(session)
		b.mentions, node = &mentions{}, proto.CloneOf(node)
		b.bodyStatement(function, node, i == len(nodes)-1)
		body.Statements = append(body.Statements, b.frozenText(b.queryText(node)))
	}
	return body, nil
}

// RenderAtomic is Render for the statements of BEGIN ATOMIC.
func RenderAtomic(session Resolver, function *builtin.Function, body *catalog.Atomic) (statements []string, err error) {
	defer catch(&err)
	defer inStoredText()
	for i, text := range body.Statements {
		b, node := newRenderer(session, text), parseQuery(text)
		b.bodyStatement(function, node, i == len(body.Statements)-1)
		statements = append(statements, b.queryText(node))
	}
	return statements, nil
}

// RenderReturn is Render for a RETURN body.
func RenderReturn(session Resolver, function *builtin.Function, text catalog.Text) (sql string, err error) {
	defer catch(&err)
	defer inStoredText()
	b, node := newRenderer(session, text), parseExpr(text)
	b.bodyStatement(function, syntax.SelectOf(node), true)
	return b.exprText(node), nil
}

// ReturnValue binds a RETURN body for display, with a column in place of each parameter that has a
// name. It fails if the body needs a query around it, as a subquery or an aggregate does.
func ReturnValue(session Resolver, function *builtin.Function, text catalog.Text) (value plan.Expr, err error) {
	defer catch(&err)
	b := newBinder(session).forText(text, session.Role())
	b.variables = ParametersOf(function)
	value = b.expr(parseExpr(text), newScope(nil).in("RETURN", forbidSubqueries))
	if value.Type() == types.Unknown {
		value = b.giveType(value, function.Result)
	}
	return plan.Rewrite(value, func(e plan.Expr) plan.Expr {
		if param, ok := e.(*plan.Param); ok && function.ArgNames[param.Index] != "" {
			return plan.NewColumn(function.ArgNames[param.Index], param.T)
		}
		return e
	}), nil
}

// FreezeParameterDefault checks a parameter's default and returns it in the form to store.
func FreezeParameterDefault(session Resolver, node *pg.Node, t *types.Type) (_ catalog.Text, e plan.Expr, err error) {
	defer catch(&err)
	b := newBinder(session)
	b.mentions, node = &mentions{}, proto.CloneOf(node)
	e = b.parameterFormula(node, t)
	return b.frozenText(b.exprText(node)), e, nil
}

// ParameterDefault binds the value of an argument that a call leaves out.
func ParameterDefault(session Resolver, function *builtin.Function, slot int) (e plan.Expr, err error) {
	defer catch(&err)
	return newBinder(session).parameterDefault(function, slot, function.Args[slot]), nil
}

func (b *binder) parameterDefault(function *builtin.Function, slot int, t *types.Type) plan.Expr {
	if formula := b.formulaOf(function, slot); formula != nil {
		defer inStoredText()
		return b.forText(*formula, b.role).parameterFormula(parseExpr(*formula), t)
	}
	return &plan.Const{Value: function.Defaults[slot-len(function.Args)+len(function.Defaults)], T: t}
}

func (b *binder) formulaOf(function *builtin.Function, slot int) *catalog.Text {
	object := b.session.Catalog().Routine(function.ID)
	if object == nil {
		return nil
	}
	return object.Arguments()[slot].Formula
}

func (b *binder) parameterFormula(node *pg.Node, t *types.Type) plan.Expr {
	value := b.expr(node, newScope(nil).in("DEFAULT expressions", forbidSubqueries))
	if t.IsPolymorphic() {
		if !accepts([]*types.Type{t}, []*types.Type{value.Type()}) && value.Type() != types.Unknown {
			fail(pgerr.DatatypeMismatch, location(node), "argument of DEFAULT must be type %s, not type %s",
				t, value.Type())
		}
		return value
	}
	return b.require(value, t, "DEFAULT", location(node))
}

// assignedColumn makes [writeTarget.today], by which a write in BEGIN ATOMIC follows renames.
func (b *binder) assignedColumn(table *catalog.Relation, row []*plan.Column) func(*pg.ResTarget) string {
	meant := lists.First(b.frozen, func(name catalog.FrozenName) bool {
		return name.ID == table.ID && name.Columns != nil
	})
	var renamed []*pg.ResTarget
	return func(entry *pg.ResTarget) string {
		position := slices.IndexFunc(row, func(column *plan.Column) bool {
			if meant == nil || slices.Contains(renamed, entry) {
				return column.Name == entry.Name
			}
			return slices.ContainsFunc(meant.Columns, func(then catalog.FrozenColumn) bool {
				return then.ID == column.ID && then.Name == entry.Name
			})
		})
		if position < 0 {
			return entry.Name
		}
		if b.used[row[position]] = true; b.renamer != nil {
			entry.Name, renamed = row[position].Name, append(renamed, entry)
		}
		return row[position].Name
	}
}
