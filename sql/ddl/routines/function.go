// Package routines has CREATE FUNCTION.
package routines

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// Create makes a function that is written in SQL and returns one value.
func Create(c command.Command, stmt *pg.CreateFunctionStmt) error {
	name := clause.StringsOf(stmt.Funcname)
	schema, err := c.CreationSchema(clause.Qualifier(name))
	if err != nil {
		return err
	}
	if schema.Temporary {
		return pgerr.Unsupported("a temporary function")
	}
	function, err := readFunction(c, stmt)
	if err != nil {
		return err
	}
	function.Header = catalog.Header{Parent: schema.ID, Name: lists.Last(name)}
	if value := stmt.SqlBody.GetReturnStmt().GetReturnval(); value != nil {
		if function.Return, err = freezeReturn(c, function, value); err != nil {
			return err
		}
	}
	if old := c.Catalog().RoutineNamed(schema.ID, function.Name); old != nil {
		err = replaceFunction(c, old, function, stmt.Replace)
	} else {
		err = c.Create(function)
	}
	if err != nil {
		return err
	}
	return checkQuotedBody(c, function)
}

// freezeReturn binds a RETURN body, before the function that it belongs to is in the catalog.
func freezeReturn(c command.Command, function *catalog.Routine, value *pg.Node) (*catalog.Text, error) {
	declared, err := c.Catalog().Declaration(function)
	if err != nil {
		return nil, err
	}
	text, err := bind.FreezeReturn(c.Env, declared, value)
	return &text, err
}

// checkQuotedBody binds a body that is a string, once the function is there for it to call.
func checkQuotedBody(c command.Command, function *catalog.Routine) error {
	declared, err := c.Catalog().Declaration(function)
	if checking, _ := c.Setting("check_function_bodies"); err != nil || function.Return != nil || checking == "off" {
		return err
	}
	_, err = bind.FunctionBody(c.Env, declared, function)
	return err
}

// replaceFunction allows no change that could stop a stored call from binding.
func replaceFunction(c command.Command, old, function *catalog.Routine, replace bool) error {
	before, err := c.Catalog().Declaration(old)
	after, errAfter := c.Catalog().Declaration(function)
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
	case !slices.EqualFunc(before.ArgNames, after.ArgNames,
		func(was, is string) bool { return was == "" || was == is }):
		return pgerr.New(pgerr.InvalidFunctionDefinition, "cannot change name of input parameter")
	}
	if err := c.RequireOwner(old); err != nil {
		return err
	}
	if err := c.LockTable(old.ID, lock.AccessExclusive); err != nil {
		return err
	}
	return command.Update(c, old.ID, func(d *catalog.Routine) error {
		header := d.Header
		*d = *function
		d.Header = header
		return nil
	})
}

func readFunction(c command.Command, stmt *pg.CreateFunctionStmt) (*catalog.Routine, error) {
	if stmt.IsProcedure {
		return nil, pgerr.Unsupported("CREATE PROCEDURE")
	}
	function := &catalog.Routine{Volatility: "volatile", Settled: true}
	if err := readFunctionClauses(function, stmt); err != nil {
		return nil, err
	}
	for _, node := range stmt.Parameters {
		param, err := readParameter(c, node.GetFunctionParameter(), function.Params)
		if err != nil {
			return nil, err
		}
		function.Params = append(function.Params, param)
	}
	if stmt.ReturnType == nil {
		return nil, pgerr.New(pgerr.InvalidFunctionDefinition, "function result type must be specified")
	}
	result, err := c.SignatureType(stmt.ReturnType)
	if err != nil {
		return nil, err
	}
	function.Result = result.OID
	return function, nil
}

func readFunctionClauses(function *catalog.Routine, stmt *pg.CreateFunctionStmt) error {
	if _, err := clause.OptionsOf(stmt.Options); err != nil {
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
			function.Body = clause.NameOf(option.Arg)[0]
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
	return checkBodyForm(function, stmt.SqlBody)
}

// checkBodyForm accepts RETURN value, or a string of one statement.
func checkBodyForm(function *catalog.Routine, inline *pg.Node) error {
	switch {
	case (inline == nil) == (function.Body == ""):
		return pgerr.New(pgerr.InvalidFunctionDefinition, "a function needs exactly one body")
	case inline.GetReturnStmt() != nil:
		return nil
	case inline != nil:
		return pgerr.Unsupported("BEGIN ATOMIC")
	}
	statements, err := syntax.Split(function.Body)
	if err == nil && len(statements) > 1 {
		return pgerr.Unsupported("a function of several statements")
	}
	return err
}

func readParameter(
	c command.Command, node *pg.FunctionParameter, earlier []catalog.Parameter,
) (catalog.Parameter, error) {
	param := catalog.Parameter{Name: node.Name, HasDefault: node.Defexpr != nil}
	switch {
	case node.Mode != pg.FunctionParameterMode_FUNC_PARAM_IN &&
		node.Mode != pg.FunctionParameterMode_FUNC_PARAM_DEFAULT:
		return param, pgerr.Unsupported("an OUT, INOUT, VARIADIC or TABLE parameter")
	case node.Name != "" && slices.ContainsFunc(earlier, func(p catalog.Parameter) bool { return p.Name == node.Name }):
		return param, pgerr.New(pgerr.InvalidFunctionDefinition, `parameter name "%s" used more than once`, node.Name)
	case !param.HasDefault && len(earlier) > 0 && earlier[len(earlier)-1].HasDefault:
		return param, pgerr.New(pgerr.InvalidFunctionDefinition,
			"input parameters after one with a default value must also have defaults")
	}
	t, err := c.SignatureType(node.ArgType)
	if err != nil {
		return param, err
	}
	param.Type = t.OID
	if param.HasDefault {
		err = readParameterDefault(c, &param, node.Defexpr, t)
	}
	return param, err
}

func readParameterDefault(c command.Command, param *catalog.Parameter, node *pg.Node, t *types.Type) error {
	text, e, err := bind.FreezeParameterDefault(c.Env, node, t)
	if err != nil {
		return err
	}
	switch constant, isConstant := e.(*plan.Const); {
	case !isConstant || len(text.Names) > 0:
		param.Formula = &text
	case !constant.Value.IsNull():
		param.Default = t.AppendStored([]byte{}, constant.Value)
	}
	return nil
}
