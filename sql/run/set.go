package run

import (
	"fmt"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// set is PostgreSQL's SET and RESET.
func (f *Frame) set(stmt *pg.VariableSetStmt) (tag string, err error) {
	if stmt.IsLocal {
		f.warnOutsideBlock("SET LOCAL")
	}
	switch stmt.Kind {
	case pg.VariableSetKind_VAR_RESET_ALL:
		f.runner.settings.ResetAll()
		f.runner.applySettings()
		return "RESET", nil
	case pg.VariableSetKind_VAR_RESET:
		return "RESET", f.reset(stmt.Name, false)
	case pg.VariableSetKind_VAR_SET_DEFAULT:
		return "SET", f.reset(stmt.Name, stmt.IsLocal)
	case pg.VariableSetKind_VAR_SET_MULTI:
		return "SET", f.setCharacteristics(stmt)
	case pg.VariableSetKind_VAR_SET_CURRENT:
		return "", pgerr.Unsupported("SET FROM CURRENT")
	}
	if f.isVariable(stmt.Name) {
		return "SET", f.setVariableToConstant(stmt)
	}
	setting, err := f.runner.settings.Declare(stmt.Name)
	if err != nil {
		return "", err
	}
	value, err := setting.Flatten(stmt.Args)
	if err == nil {
		_, err = f.runner.Set(setting, value, stmt.IsLocal)
	}
	return "SET", err
}

func (f *Frame) setCharacteristics(stmt *pg.VariableSetStmt) error {
	switch stmt.Name {
	case "TRANSACTION":
		f.warnOutsideBlock("SET TRANSACTION")
		return f.setModes(stmt.Args, "")
	case "SESSION CHARACTERISTICS":
		return f.setModes(stmt.Args, "default_")
	}
	return pgerr.Unsupported("SET %s", stmt.Name)
}

func (f *Frame) reset(name string, local bool) error {
	if _, exists := f.runner.variables.values[name]; exists {
		return f.unsetVariables(name)
	}
	setting, err := f.runner.settings.Declare(name)
	if setting == settings.Isolation || setting == settings.ReadOnly || setting == settings.Deferrable {
		return pgerr.New(pgerr.FeatureNotSupported, `parameter "%s" cannot be reset`, name)
	}
	if err == nil {
		_, err = f.runner.Set(setting, f.runner.settings.ResetValue(setting), local)
	}
	return err
}

// queryOfSet is the query that computes the value of `SET name = expression`, or nil for a constant.
func queryOfSet(st *Statement) *pg.Node {
	if value := Syntax[*syntax.SetVariable](st).Value.Node; value.GetAConst() == nil {
		return selectOf(value)
	}
	return nil
}

// setToExpression is `SET name = expression`, for a variable or a setting.
func (f *Frame) setToExpression(st *Statement, _ Emitter) (Outcome, error) {
	stmt := Syntax[*syntax.SetVariable](st)
	t, value, err := f.evaluate(st, stmt.Value.Node)
	if err != nil {
		return Outcome{}, err
	}
	return Tagged(stmt.Command()), f.setToValue(stmt, t, value)
}

func (f *Frame) setToValue(stmt *syntax.SetVariable, t *types.Type, value types.Value) error {
	if f.isVariable(stmt.Name) {
		return f.setVariable(stmt.Name, stmt.Local, t, value)
	}
	if stmt.Local {
		f.warnOutsideBlock("SET LOCAL")
	}
	if value.IsNull() {
		return f.reset(stmt.Name, stmt.Local)
	}
	setting, err := f.runner.settings.Declare(stmt.Name)
	if err != nil {
		return err
	}
	text := t.Text(f, value)
	if t == types.Bool {
		text = strconv.FormatBool(value.Bool())
	}
	_, err = f.runner.Set(setting, text, stmt.Local)
	return err
}

// evaluate computes an expression that stands in the frame's statement.
func (f *Frame) evaluate(outer *Statement, expr *pg.Node) (*types.Type, types.Value, error) {
	// A driver's SET x = true must not fix the transaction's isolation level, as a query would.
	if truth := expr.GetAConst().GetBoolval(); truth != nil {
		return types.Bool, types.Of(truth.Boolval), nil
	}
	query, err := f.PrepareWithin(outer, selectOf(expr))
	if err != nil {
		return nil, types.Null, err
	}
	rows, err := f.collect(query, f.args)
	if err != nil {
		return nil, types.Null, err
	}
	if len(rows) != 1 || len(query.columns) != 1 {
		return nil, types.Null, pgerr.New(pgerr.CardinalityViolation, "the expression must give exactly one value")
	}
	return query.columns[0].T, rows[0][0], nil
}

func selectOf(expr *pg.Node) *pg.Node {
	return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: &pg.SelectStmt{
		TargetList:  []*pg.Node{pg.MakeResTargetNodeWithVal(expr, -1)},
		Op:          pg.SetOperation_SETOP_NONE,
		LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT,
	}}}
}

const showAll = "all"

func (f *Frame) settingColumns(stmt *pg.VariableShowStmt) ([]types.Field, error) {
	name := stmt.Name
	if name == showAll {
		return textFields("name", "setting", "description"), nil
	}
	if setting := f.runner.settings.Lookup(name); setting != nil {
		return textFields(setting.Name), nil
	}
	err := settings.Unrecognized(name)
	if _, isVariable := f.runner.variables.values[name]; isVariable {
		err.Hint = fmt.Sprintf("It is a session variable: use SELECT $%s.", name)
	}
	return nil, err
}

func (f *Frame) settingRows(stmt *pg.VariableShowStmt) ([][]types.Value, error) {
	if name := stmt.Name; name != showAll {
		value, _ := f.Setting(name)
		return [][]types.Value{{types.Of(value)}}, nil
	}
	var rows [][]types.Value
	for _, setting := range settings.All() {
		if !setting.Unlisted {
			value := f.runner.Show(setting)
			rows = append(rows, []types.Value{types.Of(setting.Name), types.Of(value), types.Of(setting.Description)})
		}
	}
	return rows, nil
}

func textFields(names ...string) []types.Field {
	fields := make([]types.Field, len(names))
	for i, name := range names {
		fields[i] = types.Field{Name: name, Type: types.Text}
	}
	return fields
}
