package sql

import (
	"fmt"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// runSet is PostgreSQL's SET and RESET.
func (s *Session) runSet(stmt *pg.VariableSetStmt) (command string, err error) {
	if stmt.IsLocal {
		s.warnOutsideBlock("SET LOCAL")
	}
	switch stmt.Kind {
	case pg.VariableSetKind_VAR_RESET_ALL:
		s.settings.ResetAll()
		s.applySettings()
		return "RESET", nil
	case pg.VariableSetKind_VAR_RESET:
		return "RESET", s.reset(stmt.Name, false)
	case pg.VariableSetKind_VAR_SET_DEFAULT:
		return "SET", s.reset(stmt.Name, stmt.IsLocal)
	case pg.VariableSetKind_VAR_SET_MULTI:
		return "SET", s.setCharacteristics(stmt)
	case pg.VariableSetKind_VAR_SET_CURRENT:
		return "", pgerr.Unsupported("SET FROM CURRENT")
	}
	if s.isVariable(stmt.Name) {
		return "SET", s.setVariableToConstant(stmt)
	}
	setting, err := s.settings.Declare(stmt.Name)
	if err != nil {
		return "", err
	}
	value, err := setting.Flatten(stmt.Args)
	if err == nil {
		_, err = s.set(setting, value, stmt.IsLocal)
	}
	return "SET", err
}

func (s *Session) setCharacteristics(stmt *pg.VariableSetStmt) error {
	switch stmt.Name {
	case "TRANSACTION":
		s.warnOutsideBlock("SET TRANSACTION")
		return s.setModes(stmt.Args, "")
	case "SESSION CHARACTERISTICS":
		return s.setModes(stmt.Args, "default_")
	}
	return pgerr.Unsupported("SET %s", stmt.Name)
}

func (s *Session) reset(name string, local bool) error {
	if _, exists := s.variables.values[name]; exists {
		return s.unsetVariables(name)
	}
	setting, err := s.settings.Declare(name)
	if err == nil {
		_, err = s.set(setting, s.settings.ResetValue(setting), local)
	}
	return err
}

// setToExpression is `SET name = expression`, for a variable or a setting.
func (s *Session) setToExpression(outer *portal, stmt *syntax.SetVariable) error {
	t, value, err := s.evaluate(outer, stmt.Value.Node)
	if err != nil {
		return err
	}
	if s.isVariable(stmt.Name) {
		return s.setVariable(stmt.Name, stmt.Local, t, value)
	}
	if stmt.Local {
		s.warnOutsideBlock("SET LOCAL")
	}
	if value.IsNull() {
		return s.reset(stmt.Name, stmt.Local)
	}
	setting, err := s.settings.Declare(stmt.Name)
	if err != nil {
		return err
	}
	text := t.Text(s, value)
	if t == types.Bool {
		text = strconv.FormatBool(value.Bool())
	}
	_, err = s.set(setting, text, stmt.Local)
	return err
}

// evaluate computes an expression that stands in the statement of a portal.
func (s *Session) evaluate(outer *portal, expr *pg.Node) (*types.Type, types.Value, error) {
	// A driver's SET x = true must not fix the transaction's isolation level, as a query would.
	if truth := expr.GetAConst().GetBoolval(); truth != nil {
		return types.Bool, types.Of(truth.Boolval), nil
	}
	query, err := s.describeWithin(outer.statement, selectOf(expr))
	if err != nil {
		return nil, types.Null, err
	}
	rows, err := s.collect(query, outer.args)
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

func (s *Session) showColumns(name string) ([]types.Field, error) {
	if name == showAll {
		return textFields("name", "setting", "description"), nil
	}
	if setting := s.settings.Lookup(name); setting != nil {
		return textFields(setting.Name), nil
	}
	err := settings.Unrecognized(name)
	if _, isVariable := s.variables.values[name]; isVariable {
		err.Hint = fmt.Sprintf("It is a session variable: use SELECT $%s.", name)
	}
	return nil, err
}

func (s *Session) showRows(name string) [][]types.Value {
	if name != showAll {
		value, _ := s.Setting(name)
		return [][]types.Value{{types.Of(value)}}
	}
	var rows [][]types.Value
	for _, setting := range settings.All() {
		if !setting.Unlisted {
			rows = append(rows, []types.Value{types.Of(setting.Name), types.Of(s.show(setting)), types.Of(setting.Description)})
		}
	}
	return rows
}

func textFields(names ...string) []types.Field {
	fields := make([]types.Field, len(names))
	for i, name := range names {
		fields[i] = types.Field{Name: name, Type: types.Text}
	}
	return fields
}

// isVariable reports whether SET takes a name for a session variable's.
func (s *Session) isVariable(name string) bool {
	return !strings.Contains(name, ".") && s.settings.Lookup(name) == nil
}
