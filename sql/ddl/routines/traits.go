package routines

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/storage/lock"
)

// Alter is ALTER FUNCTION and its kin, for the clauses that CREATE has too.
func Alter(c command.Command, stmt *pg.AlterFunctionStmt) error {
	c.Signature = stmt.Func
	found, err := c.LockOwned(stmt.Objtype, clause.StringsOf(stmt.Func.Objname), lock.AccessExclusive)
	if err != nil {
		return err
	}
	return command.Update(c, found.ID, func(routine *catalog.Routine) error {
		if routine.Aggregate != nil {
			return pgerr.New(pgerr.WrongObjectType, `"%s" is an aggregate function`, routine.Name)
		}
		_, err := readTraits(c, routine, stmt.Actions)
		return cmp.Or(err, checkRows(routine))
	})
}

// readTraits applies the clauses about how a routine runs, and gives all but SET by name.
func readTraits(c command.Command, routine *catalog.Routine, nodes []*pg.Node) (clause.Options, error) {
	given, err := clause.OptionsOf(slices.DeleteFunc(slices.Clone(nodes), func(node *pg.Node) bool {
		return node.GetDefElem().Defname == "set"
	}))
	if err != nil {
		return nil, err
	}
	return given, lists.Each(nodes, func(node *pg.Node) error { return readTrait(c, routine, node.GetDefElem()) })
}

func readTrait(c command.Command, routine *catalog.Routine, option *pg.DefElem) (err error) {
	if routine.Procedure && !slices.Contains([]string{"language", "as", "security", "set"}, option.Defname) {
		return errDefinition("invalid attribute in procedure definition").At(option.Location)
	}
	switch isOn := option.Arg.GetBoolean().GetBoolval(); option.Defname {
	case "language", "as":
	case "volatility":
		routine.Volatility = clause.OptionText(option)
	case "strict":
		routine.Strict = isOn
	case "security":
		routine.SecurityDefiner = isOn
	case "leakproof":
		if routine.Leakproof = isOn; isOn && !c.IsSuperuser() {
			return pgerr.New(pgerr.InsufficientPrivilege, "only superuser can define a leakproof function")
		}
	case "parallel":
		routine.Parallel, err = readParallel(option)
	case "cost":
		routine.Cost, err = readEstimate(option)
	case "rows":
		routine.Rows, err = readEstimate(option)
	case "set":
		routine.Settings, err = withSetting(c, routine.Settings, option.Arg.GetVariableSetStmt())
	default:
		return pgerr.Unsupported("the option %s of a function", strings.ToUpper(option.Defname))
	}
	return err
}

func readParallel(option *pg.DefElem) (string, error) {
	switch word := clause.OptionText(option); word {
	case "safe", "restricted":
		return word, nil
	case "unsafe":
		return "", nil
	}
	return "", pgerr.New(pgerr.SyntaxError, `parameter "parallel" must be SAFE, RESTRICTED, or UNSAFE`)
}

func readEstimate(option *pg.DefElem) (float64, error) {
	estimate, err := strconv.ParseFloat(clause.OptionText(option), 32)
	if err != nil || estimate <= 0 {
		return 0, pgerr.New(pgerr.InvalidParameterValue, "%s must be positive", strings.ToUpper(option.Defname))
	}
	return estimate, nil
}

func checkRows(routine *catalog.Routine) error {
	if routine.Rows != 0 && !routine.Set {
		return pgerr.New(pgerr.InvalidParameterValue, "ROWS is not applicable when function does not return a set")
	}
	return nil
}

// withSetting applies a SET or RESET clause.
func withSetting(c command.Command, list []catalog.Setting, stmt *pg.VariableSetStmt) ([]catalog.Setting, error) {
	if stmt.Kind == pg.VariableSetKind_VAR_RESET_ALL {
		return nil, nil
	}
	setting, err := settings.NewValues().Declare(stmt.Name)
	if err != nil {
		return nil, err
	}
	isIt := func(other catalog.Setting) bool { return strings.EqualFold(other.Name, setting.Name) }
	current, _ := c.Setting(stmt.Name)
	given := catalog.Setting{Name: setting.Name, Value: current}
	switch stmt.Kind {
	case pg.VariableSetKind_VAR_SET_CURRENT:
	case pg.VariableSetKind_VAR_SET_VALUE:
		if given.Value, err = setting.Flatten(stmt.Args); err == nil {
			_, err = setting.Canonical(given.Value, current)
		}
	default:
		return slices.DeleteFunc(list, isIt), nil
	}
	if earlier := lists.First(list, isIt); earlier != nil {
		*earlier = given
		return list, err
	}
	return append(list, given), err
}
