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
)

// userFunction finds the function that CREATE FUNCTION gave a name, or gives nil. Stored text sees
// only those that it saw when it was written.
func (b *binder) userFunction(name []string) *builtin.Function {
	current := b.session.Catalog()
	var object *catalog.Routine
	if !b.stored {
		object, _ = current.FindRoutine(b.session.Path(), name)
	} else if meant := b.meaning(catalog.FrozenName{Written: name, IsFunction: true}); meant != nil {
		object = current.Routine(meant.ID)
	}
	if object == nil {
		return nil
	}
	function, err := current.Declaration(object)
	check(err, nowhere)
	function.Scalar = builtin.HostedScalar(function)
	return function
}

// noteFunction records a call in the text that is being stored or rendered.
func (b *binder) noteFunction(node *pg.FuncCall, function *builtin.Function) {
	if function.ID != 0 {
		b.mentions.add(catalog.FrozenName{Written: words(node.Funcname), IsFunction: true, ID: function.ID})
	}
	b.renamer.function(node, function)
}

// FunctionBodyOf is [FunctionBody] for a function of the catalog.
func FunctionBodyOf(session Resolver, id catalog.OID) (plan.Node, error) {
	current := session.Catalog()
	object := current.Routine(id)
	if object == nil {
		return nil, pgerr.New(pgerr.UndefinedFunction, "function with OID %d does not exist", id)
	}
	function, err := current.Declaration(object)
	if err != nil {
		return nil, err
	}
	return FunctionBody(session, function, object)
}

// FunctionBody binds the body of a function, as a tree of one column whose parameters are the
// function's. It may read no table, which streams and materialized views would not know to follow.
func FunctionBody(session Resolver, function *builtin.Function, f *catalog.Routine) (root plan.Node, err error) {
	defer catch(&err)
	defer inStoredText()
	b := newBinder(session)
	if f.Return == nil {
		return b.functionBody(function, parseQuery(catalog.Text{SQL: f.Body})), nil
	}
	return b.forText(*f.Return, b.role).functionBody(function, syntax.SelectOf(parseExpr(*f.Return))), nil
}

func (b *binder) takeParams(function *builtin.Function) {
	b.params, b.paramNames, b.allowParams = slices.Clone(function.Args), function.ArgNames, true
}

func (b *binder) functionBody(function *builtin.Function, node *pg.Node) plan.Node {
	b.takeParams(function)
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
		fail(pgerr.InvalidFunctionDefinition, nowhere, "return type mismatch in function declared to return %s",
			function.Result.Display)
	}
	first := &plan.Limit{Input: result.node, Count: &plan.Const{Value: types.Int(1), T: types.Int8}}
	return project(first, []*plan.Column{b.columnFor(function.Name, value)}, []plan.Expr{value})
}

// namedParam is the parameter of the function being bound that has this name, or nil.
func (b *binder) namedParam(name string, at int32) plan.Expr {
	if i := slices.Index(b.paramNames, name); i >= 0 {
		return b.param(&pg.ParamRef{Number: int32(i + 1), Location: at})
	}
	return nil
}
