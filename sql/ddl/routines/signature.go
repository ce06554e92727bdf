package routines

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// maxParameters is PostgreSQL's limit on a routine's inputs.
const maxParameters = 100

var modes = map[pg.FunctionParameterMode]catalog.Mode{
	pg.FunctionParameterMode_FUNC_PARAM_OUT:      catalog.Out,
	pg.FunctionParameterMode_FUNC_PARAM_INOUT:    catalog.InOut,
	pg.FunctionParameterMode_FUNC_PARAM_VARIADIC: catalog.Variadic,
	pg.FunctionParameterMode_FUNC_PARAM_TABLE:    catalog.TableColumn,
}

// readSignature reads the parameters and the result, which may be left for the outputs to give.
func readSignature(c command.Command, routine *catalog.Routine, params []*pg.Node, result *pg.TypeName) error {
	if err := readParameters(c, routine, params); err != nil {
		return err
	}
	var implied *types.Type
	switch outputs := routine.Outputs(); {
	case len(outputs) == 1 && !routine.Procedure:
		implied = c.Catalog().Type(outputs[0].Type)
	case len(outputs) > 0:
		implied = types.Row
	case routine.Procedure:
		implied = types.Void
	case result == nil:
		return errDefinition("function result type must be specified")
	}
	if result == nil {
		routine.Result = implied.OID
		return nil
	}
	written, err := c.SignatureType(result)
	if err != nil {
		return err
	}
	if implied != nil && implied.OID != written.OID {
		return errDefinition("function result type must be %s because of OUT parameters", implied)
	}
	routine.Result, routine.Set = written.OID, result.Setof
	return nil
}

func readParameters(c command.Command, routine *catalog.Routine, nodes []*pg.Node) error {
	for _, node := range nodes {
		written := node.GetFunctionParameter()
		t, err := c.SignatureType(written.ArgType)
		if err != nil {
			return err
		}
		param := catalog.Parameter{
			Name: written.Name, Type: t.OID, Mode: modes[written.Mode], HasDefault: written.Defexpr != nil,
		}
		switch {
		case written.ArgType.Setof:
			return errDefinition("functions cannot accept set arguments")
		case param.Mode == catalog.Variadic && t.Elem == nil && t != types.AnyArray && t != types.AnyCompatibleArray:
			return errDefinition("VARIADIC parameter must be an array")
		}
		if err := checkPlace(routine, param); err != nil {
			return err
		}
		if param.HasDefault {
			if err := readDefault(c, &param, written.Defexpr, t); err != nil {
				return err
			}
		}
		routine.Params = append(routine.Params, param)
	}
	if len(routine.Signature()) > maxParameters {
		return pgerr.New(pgerr.TooManyArguments, "functions cannot have more than %d arguments", maxParameters)
	}
	return nil
}

// checkPlace checks a parameter against those before it.
func checkPlace(routine *catalog.Routine, param catalog.Parameter) error {
	if param.HasDefault && !param.IsInput() {
		return errDefinition("only input parameters can have default values")
	}
	isArgument := param.IsInput() || routine.Procedure
	for _, earlier := range routine.Params {
		sameSide := earlier.IsInput() && param.IsInput() || earlier.IsOutput() && param.IsOutput()
		switch {
		case param.Name != "" && param.Name == earlier.Name && sameSide:
			return errDefinition(`parameter name "%s" used more than once`, param.Name)
		case earlier.Mode == catalog.Variadic && isArgument:
			return errDefinition("VARIADIC parameter must be the last input parameter")
		case earlier.HasDefault && isArgument && !param.HasDefault:
			return errDefinition("input parameters after one with a default value must also have defaults")
		}
	}
	return nil
}

func readDefault(c command.Command, param *catalog.Parameter, node *pg.Node, t *types.Type) error {
	text, e, err := bind.FreezeParameterDefault(c.Env, node, t)
	if err != nil {
		return err
	}
	// The stored form of a user's type could not follow changes to it.
	switch constant, isConstant := e.(*plan.Const); {
	case !isConstant || len(text.Names) > 0 || t.IsPolymorphic() || t.Rep == types.RepRecord || t.Constrained():
		param.Formula = &text
	case !constant.Value.IsNull():
		param.Default = t.AppendStored([]byte{}, constant.Value)
	}
	return nil
}

// checkPseudoTypes refuses those that no body can take or give, and a result that no input would determine.
func checkPseudoTypes(c command.Command, routine *catalog.Routine) error {
	results := []catalog.OID{routine.Result}
	for _, param := range routine.Outputs() {
		results = append(results, param.Type)
	}
	code := pgerr.InvalidFunctionDefinition
	if routine.Language != "" {
		code = pgerr.FeatureNotSupported
	}
	for _, id := range results {
		t := c.Catalog().Type(id)
		if t == types.Any || t == types.Unknown || t == types.Trigger && routine.Language == "" {
			return pgerr.New(code, "functions in this language cannot return type %s", t)
		}
		if err := requireDetermined(c, routine, t); err != nil {
			return err
		}
	}
	for _, id := range routine.Signature() {
		t := c.Catalog().Type(id)
		if t == types.Unknown || t == types.Trigger || t == types.Void ||
			routine.Aggregate == nil && (t == types.Any || t == types.Row && routine.Language == "") {
			return pgerr.New(code, "functions in this language cannot have arguments of type %s", t)
		}
	}
	return nil
}

func requireDetermined(c command.Command, routine *catalog.Routine, t *types.Type) error {
	determines := func(id catalog.OID) bool {
		input := c.Catalog().Type(id)
		return input.IsPolymorphic() && bind.IsCompatibleFamily(input) == bind.IsCompatibleFamily(t) &&
			(bind.StandsForRanges(input) || !bind.StandsForRanges(t))
	}
	if t.IsPolymorphic() && !slices.ContainsFunc(routine.Signature(), determines) {
		return errDefinition("cannot determine result data type").
			WithDetail("A result of type %s requires a polymorphic input of its family that determines it.", t)
	}
	return nil
}
