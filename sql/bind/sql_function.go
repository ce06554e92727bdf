package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
)

// userFunction finds the function that CREATE FUNCTION gave a name, or gives nil. Stored text sees
// only those that it saw when it was written.
func (b *binder) userFunction(name []string) *builtin.Function {
	current := b.session.Catalog()
	var object *catalog.Extra
	if !b.stored {
		object, _ = current.FindExtra(b.session.Path(), catalog.FunctionKind, name)
	} else if i := slices.IndexFunc(b.frozen, func(n catalog.FrozenName) bool { return n.IsFunction && slices.Equal(n.Written, name) }); i >= 0 {
		object = current.Extra(b.frozen[i].ID)
	}
	if object == nil {
		return nil
	}
	function, body, err := current.Function(object)
	check(err, nowhere)
	function.Scalar = builtin.PerCall(func(*builtin.Call) builtin.Scalar {
		return builtin.OnValues((&sqlCall{function: function, body: body}).run)
	})
	return function
}

// noteFunction records a call of a user's function in the text that is being stored or rendered.
func (b *binder) noteFunction(node *pg.FuncCall, function *builtin.Function) {
	if function.ID == 0 {
		return
	}
	if m := b.mentions; m != nil {
		m.names, m.columns = append(m.names, catalog.FrozenName{Written: words(node.Funcname), IsFunction: true, ID: function.ID}), append(m.columns, nil)
	}
	if current := b.session.Catalog(); b.renamer.renamesObjects() {
		node.Funcname = mapped(b.renamer.nameOf(current.Get(function.ID), func(name []string) bool {
			found, _ := current.FindExtra(b.session.Path(), catalog.FunctionKind, name)
			return found != nil && found.ID == function.ID
		}), pg.MakeStrNode)
	}
}

// FunctionBody binds the body of a function, as a tree of one column whose parameters are the
// function's. It may read no table, which streams and materialized views would not know to follow.
func FunctionBody(session plug.Session, function *builtin.Function, body string) (root plan.Node, err error) {
	defer catch(&err)
	defer inStoredText()
	b := newBinder(session)
	b.params, b.paramNames, b.allowParams = slices.Clone(function.Args), function.ArgNames, true
	node := parseQuery(catalog.Text{SQL: body})
	if query := node.GetSelectStmt(); len(query.GetTargetList()) == 0 || len(query.FromClause) > 0 {
		panic(unsupported(nowhere, "a function whose body is more than SELECT and an expression"))
	}
	result := b.query(node, nil, asOperand)
	if len(b.locks) > 0 {
		panic(unsupported(nowhere, "a function that reads a table"))
	}
	if len(b.params) > len(function.Args) {
		fail(pgerr.UndefinedParameter, nowhere, "there is no parameter $%d", len(b.params))
	}
	b.settleParams()
	var value plan.Expr
	if len(result.columns) == 1 {
		value = b.coerce(result.values()[0], function.Result, types.NoMod, builtin.Assignment)
	}
	if value == nil {
		fail(pgerr.InvalidFunctionDefinition, nowhere, "return type mismatch in function declared to return %s", function.Result.Display)
	}
	first := &plan.Limit{Input: result.node, Count: &plan.Const{Value: types.Int(1), T: types.Int8}}
	return project(first, []*plan.Column{b.columnFor(function.Name, value)}, []plan.Expr{value}), nil
}

// namedParam is the parameter of the function being bound that has this name, or nil.
func (b *binder) namedParam(name string, at int32) plan.Expr {
	if i := slices.Index(b.paramNames, name); i >= 0 {
		return b.param(&pg.ParamRef{Number: int32(i + 1), Location: at})
	}
	return nil
}

// maxCallDepth bounds functions that call functions.
const maxCallDepth = 200

// callDepth counts the calls in progress in a session.
type callDepth int

// sqlCall runs a function's body for one place in a plan. The body is bound at the first call, so a
// recursive function unfolds only as far as it runs.
type sqlCall struct {
	function *builtin.Function
	body     string

	program plug.Program
	// catalog is the version that program was bound against.
	catalog *catalog.Catalog
}

func (c *sqlCall) run(call *builtin.Call, args []types.Value) (types.Value, error) {
	session := plug.SessionOf(call)
	depth := plug.Local[callDepth](session)
	if *depth >= maxCallDepth {
		return types.Null, pgerr.New(pgerr.StatementTooComplex, "functions call each other more than %d levels deep", maxCallDepth)
	}
	*depth++
	defer func() { *depth-- }()
	if err := c.prepare(session); err != nil {
		return types.Null, err
	}
	defer c.program.Close()
	if err := c.program.Open(args); err != nil {
		return types.Null, err
	}
	batch, err := c.program.Next()
	if batch == nil || err != nil {
		return types.Null, err
	}
	return batch.Columns[0].Get(int(batch.Rows[0])), nil
}

func (c *sqlCall) prepare(session plug.Session) error {
	if c.catalog == session.Catalog() {
		return nil
	}
	root, err := FunctionBody(session, c.function, c.body)
	if err != nil {
		return err
	}
	program, err := session.Compile(root)
	if err == nil {
		c.program, c.catalog = program, session.Catalog()
	}
	return err
}
