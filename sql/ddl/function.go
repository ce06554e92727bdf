package ddl

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// createFunction makes a function that is written in SQL and returns one value.
func (c command) createFunction(stmt *pg.CreateFunctionStmt) error {
	name := stringsOf(stmt.Funcname)
	schema, err := c.creationSchema(qualifier(name))
	if err != nil {
		return err
	}
	if schema.Temporary {
		return pgerr.Unsupported("a temporary function")
	}
	function, err := c.readFunction(stmt)
	if err != nil {
		return err
	}
	object := &catalog.Extra{Header: catalog.Header{Parent: schema.ID, Name: last(name)}, Kind: catalog.FunctionKind, Uses: userTypes(function)}
	if object.Definition, err = json.Marshal(function); err != nil {
		return err
	}
	if old := c.Catalog().ExtraNamed(schema.ID, catalog.FunctionKind, object.Name); old != nil {
		err = c.replaceFunction(old, object, stmt.Replace)
	} else {
		err = c.create(object)
	}
	if checking, _ := c.Setting("check_function_bodies"); err != nil || checking == "off" {
		return err
	}
	declared, body, err := c.Catalog().Function(object)
	if err == nil {
		_, err = bind.FunctionBody(c.Session, declared, body)
	}
	return err
}

func userTypes(function *catalog.Function) []catalog.OID {
	ids := []catalog.OID{function.Result}
	for _, param := range function.Params {
		ids = append(ids, param.Type)
	}
	return slices.DeleteFunc(ids, func(id catalog.OID) bool { return id < catalog.FirstUserID })
}

// replaceFunction allows no change that could stop a stored call from binding.
func (c command) replaceFunction(old, object *catalog.Extra, replace bool) error {
	before, _, err := c.Catalog().Function(old)
	after, _, errAfter := c.Catalog().Function(object)
	switch err = cmp.Or(err, errAfter); {
	case err != nil:
		return err
	case !slices.Equal(before.Args, after.Args):
		return pgerr.Unsupported("overloading a function").WithHint("Give the function another name.")
	case !replace:
		return pgerr.New(pgerr.DuplicateFunction, `function "%s" already exists with same argument types`, old.Name)
	case before.Result != after.Result:
		return pgerr.New(pgerr.InvalidFunctionDefinition, "cannot change return type of existing function")
	case len(after.Defaults) < len(before.Defaults):
		return pgerr.New(pgerr.InvalidFunctionDefinition, "cannot remove parameter defaults from existing function")
	case !slices.EqualFunc(before.ArgNames, after.ArgNames, func(was, is string) bool { return was == "" || was == is }):
		return pgerr.New(pgerr.InvalidFunctionDefinition, "cannot change name of input parameter")
	}
	if err := c.requireOwner(old); err != nil {
		return err
	}
	if err := c.LockTable(old.ID, lock.AccessExclusive); err != nil {
		return err
	}
	return update(c, old.ID, func(d *catalog.Extra) error {
		d.Definition = object.Definition
		return nil
	})
}

func (c command) readFunction(stmt *pg.CreateFunctionStmt) (*catalog.Function, error) {
	if stmt.IsProcedure {
		return nil, pgerr.Unsupported("CREATE PROCEDURE")
	}
	function := &catalog.Function{Volatility: "volatile"}
	if err := readFunctionClauses(function, stmt); err != nil {
		return nil, err
	}
	for _, node := range stmt.Parameters {
		param, err := c.readParameter(node.GetFunctionParameter(), function.Params)
		if err != nil {
			return nil, err
		}
		function.Params = append(function.Params, param)
	}
	if stmt.ReturnType == nil {
		return nil, pgerr.New(pgerr.InvalidFunctionDefinition, "function result type must be specified")
	}
	result, err := c.signatureType(stmt.ReturnType)
	if err != nil {
		return nil, err
	}
	function.Result = result.OID
	return function, nil
}

func readFunctionClauses(function *catalog.Function, stmt *pg.CreateFunctionStmt) error {
	if _, err := optionsOf(stmt.Options); err != nil {
		return err
	}
	hasLanguage := stmt.SqlBody != nil
	for _, node := range stmt.Options {
		switch option := node.GetDefElem(); option.Defname {
		case "language":
			if language := option.Arg.GetString_().GetSval(); !strings.EqualFold(language, "sql") {
				return pgerr.Unsupported("a function in language %s", language)
			}
			hasLanguage = true
		case "as":
			function.Body = nameOf(option.Arg)[0]
		case "volatility":
			function.Volatility = option.Arg.GetString_().GetSval()
		case "strict":
			function.Strict = option.Arg.GetBoolean().GetBoolval()
		default:
			return pgerr.Unsupported("the option %s of a function", strings.ToUpper(option.Defname))
		}
	}
	if !hasLanguage {
		return pgerr.New(pgerr.InvalidFunctionDefinition, "no language specified")
	}
	return readFunctionBody(function, stmt.SqlBody)
}

// readFunctionBody takes a body that is written RETURN value, or checks one that is a string.
func readFunctionBody(function *catalog.Function, inline *pg.Node) error {
	switch {
	case (inline == nil) == (function.Body == ""):
		return pgerr.New(pgerr.InvalidFunctionDefinition, "a function needs exactly one body")
	case inline.GetReturnStmt() != nil:
		value, err := syntax.DeparseExpr(inline.GetReturnStmt().Returnval)
		function.Body = "SELECT " + value
		return err
	case inline != nil:
		return pgerr.Unsupported("BEGIN ATOMIC")
	}
	statements, err := syntax.Split(function.Body)
	if err == nil && len(statements) > 1 {
		return pgerr.Unsupported("a function of several statements")
	}
	return err
}

func (c command) signatureType(name *pg.TypeName) (*types.Type, error) {
	t, _, err := bind.TypeName(c.Session, name)
	if err == nil && (t.Category == types.CategoryPseudo || t == types.Unknown) {
		return nil, pgerr.Unsupported("a function that takes or returns %s", t.Display)
	}
	return t, err
}

func (c command) readParameter(node *pg.FunctionParameter, earlier []catalog.Parameter) (catalog.Parameter, error) {
	param := catalog.Parameter{Name: node.Name, HasDefault: node.Defexpr != nil}
	switch {
	case node.Mode != pg.FunctionParameterMode_FUNC_PARAM_IN && node.Mode != pg.FunctionParameterMode_FUNC_PARAM_DEFAULT:
		return param, pgerr.Unsupported("an OUT, INOUT, VARIADIC or TABLE parameter")
	case node.Name != "" && slices.ContainsFunc(earlier, func(p catalog.Parameter) bool { return p.Name == node.Name }):
		return param, pgerr.New(pgerr.InvalidFunctionDefinition, `parameter name "%s" used more than once`, node.Name)
	case !param.HasDefault && len(earlier) > 0 && earlier[len(earlier)-1].HasDefault:
		return param, pgerr.New(pgerr.InvalidFunctionDefinition, "input parameters after one with a default value must also have defaults")
	}
	t, err := c.signatureType(node.ArgType)
	if err != nil {
		return param, err
	}
	if param.Type = t.OID; param.HasDefault {
		param.Default, err = c.parameterDefault(node.Defexpr, t)
	}
	return param, err
}

func (c command) parameterDefault(node *pg.Node, t *types.Type) ([]byte, error) {
	e, err := bind.Scalar(c.Session, node, t)
	if err != nil {
		return nil, err
	}
	if plan.VolatilityOf(e) != builtin.Immutable {
		return nil, pgerr.Unsupported("a parameter's default that is not constant")
	}
	value, err := eval.Constant(c.Session, e)
	if err != nil || value.IsNull() {
		return nil, err
	}
	return t.AppendStored([]byte{}, value), nil
}

func (c command) findFunction(name []string) (*catalog.Extra, error) {
	found, err := c.Catalog().FindExtra(c.Path(), catalog.FunctionKind, name)
	if found == nil && err == nil {
		err = c.absent(name, pgerr.UndefinedFunction, "function")
	}
	return found, err
}

// requireSignature checks the argument types that follow a function's name, if there are any.
func (c command) requireSignature(kind pg.ObjectType, node *pg.Node) error {
	written := node.GetObjectWithArgs()
	if kind != pg.ObjectType_OBJECT_FUNCTION || written.ArgsUnspecified {
		return nil
	}
	found, err := c.findFunction(nameOf(node))
	if err != nil {
		return err
	}
	declared, _, err := c.Catalog().Function(found)
	if err != nil {
		return err
	}
	args, err := mapEach(written.Objargs, func(arg *pg.Node) (*types.Type, error) { return c.signatureType(arg.GetTypeName()) })
	if err == nil && !slices.Equal(args, declared.Args) {
		return pgerr.New(pgerr.UndefinedFunction, `function "%s" with these argument types does not exist`, found.Name)
	}
	return err
}
