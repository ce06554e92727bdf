package routines

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// CreateAggregate refuses the other forms of the grammar's DefineStmt.
func CreateAggregate(c command.Command, stmt *pg.DefineStmt) error {
	if stmt.Kind != pg.ObjectType_OBJECT_AGGREGATE {
		return pgerr.Unsupported("CREATE %s", syntax.ObjectWords(stmt.Kind))
	}
	routine, err := newRoutine(c, stmt.Defnames)
	if err != nil {
		return err
	}
	routine.Volatility = "immutable"
	routine.Aggregate = &catalog.Aggregate{Functions: map[string]catalog.Callee{}, Options: map[string]string{}}
	d := definition{Command: c, routine: routine, given: clause.Options{}}
	for _, node := range stmt.Definition {
		option := node.GetDefElem()
		d.given[strings.TrimSuffix(option.Defname, "1")] = option // as in sfunc1, an older spelling
	}
	for _, step := range []func() error{
		func() error { return d.readInputs(stmt) }, d.readOptions, d.readPlain, d.readMoving,
		func() error { return checkPseudoTypes(c, routine) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return put(c, routine, stmt.Replace)
}

// definition is a CREATE AGGREGATE being read.
type definition struct {
	command.Command
	routine *catalog.Routine
	given   clause.Options
	inputs  []*types.Type
}

func (d *definition) readInputs(stmt *pg.DefineStmt) error {
	var params []*pg.Node
	switch base := d.given["basetype"]; {
	case stmt.Oldstyle && base == nil:
		return errDefinition("aggregate input type must be specified")
	case stmt.Oldstyle && strings.EqualFold(clause.OptionText(base), "any"):
	case stmt.Oldstyle:
		param := &pg.FunctionParameter{ArgType: clause.OptionType(base)}
		params = []*pg.Node{{Node: &pg.Node_FunctionParameter{FunctionParameter: param}}}
	case base != nil:
		return errDefinition("basetype is redundant with aggregate input type specification")
	case stmt.Args[1].GetInteger().GetIval() >= 0:
		return pgerr.Unsupported("defining an ordered-set aggregate")
	default:
		params = stmt.Args[0].GetList().GetItems()
	}
	err := readParameters(d.Command, d.routine, params)
	for _, id := range d.routine.Signature() {
		d.inputs = append(d.inputs, d.Catalog().Type(id))
	}
	return err
}

// readOptions reads those that name no function or type.
func (d *definition) readOptions() (err error) {
	options := d.routine.Aggregate.Options
	for _, name := range slices.Sorted(maps.Keys(d.given)) {
		switch option := d.given[name]; name {
		case "basetype", "stype", "sfunc", "finalfunc", "combinefunc", "mstype", "msfunc", "minvfunc", "mfinalfunc":
		case "initcond", "minitcond", "sspace", "msspace":
			options[name] = clause.OptionText(option)
		case "finalfunc_modify", "mfinalfunc_modify":
			options[name] = clause.OptionText(option)
			if !slices.Contains([]string{"read_only", "shareable", "read_write"}, options[name]) {
				return pgerr.New(pgerr.SyntaxError, `parameter "%s" must be READ_ONLY, SHAREABLE, or READ_WRITE`, name)
			}
		case "finalfunc_extra", "mfinalfunc_extra":
			var isOn bool
			if isOn, err = clause.OptionBool(option); isOn {
				options[name] = "true"
			}
		case "parallel":
			d.routine.Parallel, err = readParallel(option)
		case "sortop", "serialfunc", "deserialfunc", "hypothetical":
			return pgerr.Unsupported("the option %s of an aggregate", strings.ToUpper(name))
		default:
			d.Noticef(pgerr.Warning, `aggregate attribute "%s" not recognized`, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *definition) readPlain() error {
	state, result, err := d.readImplementation("")
	if err != nil {
		return err
	}
	d.routine.Aggregate.State, d.routine.Result = state.OID, result.OID
	if d.given["combinefunc"] != nil {
		_, err = d.stateFunction("combinefunc", state, state)
	}
	return err
}

// readMoving checks and records the second implementation. Windows use the first, which gives the same results.
func (d *definition) readMoving() error {
	if d.given["mstype"] == nil {
		for _, name := range []string{"msfunc", "minvfunc", "mfinalfunc", "msspace", "minitcond"} {
			if d.given[name] != nil {
				return errDefinition("aggregate %s must not be specified without mstype", name)
			}
		}
		return nil
	}
	state, result, err := d.readImplementation("m")
	if err != nil {
		return err
	}
	d.routine.Aggregate.MovingState = state.OID
	forward, err := d.stateFunction("msfunc", state, d.inputs...)
	inverse, errInverse := d.stateFunction("minvfunc", state, d.inputs...)
	switch err = cmp.Or(err, errInverse); {
	case err != nil:
		return err
	case forward.Strict != inverse.Strict:
		return errDefinition("strictness of aggregate's forward and inverse transition functions must match")
	case result.OID != d.routine.Result:
		return errDefinition(
			"moving-aggregate implementation returns type %s, but plain implementation returns type %s",
			result, d.Catalog().Type(d.routine.Result))
	}
	return nil
}

// readImplementation reads the state, the step and the final function whose options start with a prefix.
func (d *definition) readImplementation(prefix string) (state, result *types.Type, err error) {
	if state, err = d.readState(prefix); err != nil {
		return nil, nil, err
	}
	step, err := d.stateFunction(prefix+"sfunc", state, d.inputs...)
	if err != nil {
		return nil, nil, err
	}
	if step.Strict && d.given[prefix+"initcond"] == nil && (len(d.inputs) == 0 || d.inputs[0].OID != state.OID) {
		return nil, nil, errDefinition("must not omit initial value when transition function is strict " +
			"and transition type is not compatible with input type")
	}
	if d.given[prefix+"finalfunc"] == nil {
		return state, state, nil
	}
	args, hasExtra := []*types.Type{state}, d.routine.Aggregate.Options[prefix+"finalfunc_extra"] != ""
	if hasExtra {
		args = append(args, d.inputs...)
	}
	final, err := d.function(prefix+"finalfunc", args)
	if err == nil && hasExtra && final.Strict {
		err = errDefinition("final function with extra arguments must not be declared STRICT")
	}
	return state, final.Result, err
}

func (d *definition) readState(prefix string) (*types.Type, error) {
	option := d.given[prefix+"stype"]
	if option == nil {
		return nil, errDefinition("aggregate %sstype must be specified", prefix)
	}
	state, err := d.SignatureType(clause.OptionType(option))
	switch initial, isGiven := d.routine.Aggregate.Options[prefix+"initcond"]; {
	case err != nil:
	case state.IsPolymorphic():
		err = requireDetermined(d.Command, d.routine, state)
	case state.Category == types.CategoryPseudo:
		err = errDefinition("aggregate transition data type cannot be %s", state)
	case isGiven:
		_, err = state.Parse(d.Env, initial)
	}
	return state, err
}

// stateFunction reads a function that takes the state and more, and gives the next state.
func (d *definition) stateFunction(name string, state *types.Type, more ...*types.Type) (bind.Support, error) {
	support, err := d.function(name, append([]*types.Type{state}, more...))
	if err == nil && support.Result.OID != state.OID && (!state.IsPolymorphic() || !sameShape(support.Result, state)) {
		err = pgerr.New(pgerr.DatatypeMismatch, "return type of %s is not %s", name, state)
	}
	return support, err
}

// sameShape reports whether a polymorphic result can be the type that a polymorphic state stands for.
func sameShape(result, state *types.Type) bool {
	return result == types.AnyElement && (state == types.AnyNonArray || state == types.AnyEnum) ||
		result == types.AnyCompatible && state == types.AnyCompatibleNonArray
}

func (d *definition) function(name string, args []*types.Type) (bind.Support, error) {
	option := d.given[name]
	if option == nil {
		return bind.Support{}, errDefinition("aggregate %s must be specified", name)
	}
	support, err := bind.FindSupport(d.Env, clause.NameOf(option.Arg), args)
	d.routine.Aggregate.Functions[name] = support.Callee
	return support, err
}
