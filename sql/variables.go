package sql

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

const maxVariables = 10_000

// variables are a session's $names. Unlike settings, they are not undone by a rollback.
type variables struct {
	values syntax.Variables
	// version counts changes, as a statement that uses variables must be parsed again after one.
	version uint64
	// keptBytes is the variables' share of the session's kept memory.
	keptBytes int
}

func (s *Session) unsetVariables(names ...string) error {
	v := &s.variables
	for _, name := range names {
		if _, exists := v.values[strings.ToLower(name)]; !exists {
			return pgerr.New(pgerr.UndefinedObject, `session variable "$%s" does not exist`, name)
		}
	}
	for _, name := range names {
		_ = s.kept.resize(&v.keptBytes, v.keptBytes-len(v.values[strings.ToLower(name)].Text)) // shrinking cannot fail
		delete(v.values, strings.ToLower(name))
	}
	v.version++
	return nil
}

var variableColumns = textFields("name", "value", "type")

func (v *variables) rows() [][]types.Value {
	var rows [][]types.Value
	for _, name := range slices.Sorted(maps.Keys(v.values)) {
		value := types.Null
		if !v.values[name].Null {
			value = types.Of(v.values[name].Text)
		}
		rows = append(rows, []types.Value{types.Of(name), value, types.Of(v.values[name].Type)})
	}
	return rows
}

// setVariableToConstant takes what PostgreSQL's SET can read: a number, a string or a word.
func (s *Session) setVariableToConstant(stmt *pg.VariableSetStmt) error {
	constant := stmt.Args[0].GetAConst()
	if len(stmt.Args) > 1 || constant == nil {
		return pgerr.New(pgerr.InvalidParameterValue, `session variable "%s" takes one value`, stmt.Name)
	}
	t, text := types.Text, settings.ConstantText(stmt.Args[0])
	if constant.GetIval() != nil {
		t = types.Int4
	} else if constant.GetFval() != nil {
		t = types.Numeric
		if _, err := strconv.ParseInt(text, 10, 64); err == nil {
			t = types.Int8
		}
	}
	value, err := t.Parse(s, text)
	if err != nil {
		return err
	}
	return s.setVariable(stmt.Name, stmt.IsLocal, t, value)
}

func (s *Session) setVariable(name string, local bool, t *types.Type, value types.Value) error {
	name = strings.ToLower(name)
	v := &s.variables
	switch _, exists := v.values[name]; {
	case local:
		return settings.Unrecognized(name).WithHint("A session variable cannot be LOCAL.")
	case t.Category == types.CategoryPseudo || t.Elem == types.Row:
		return pgerr.Unsupported("a session variable of type %s", t)
	case !exists && len(v.values) >= maxVariables:
		return pgerr.New(pgerr.ProgramLimitExceeded, "a session can have at most %d variables", maxVariables)
	case v.values == nil:
		v.values = syntax.Variables{}
	}
	if setting := settings.NearMiss(name); setting != nil {
		s.Notice(pgerr.New(pgerr.SuccessfulCompletion, `"%s" is not a setting, so it is now a session variable`, name).
			WithHint(`Perhaps you meant the setting "%s".`, setting.Name))
	}
	variable := syntax.Variable{Type: s.castName(t), Null: value.IsNull()}
	if !variable.Null {
		variable.Text = t.Text(portableEnv{s}, value)
	}
	if err := s.kept.resize(&v.keptBytes, v.keptBytes-len(v.values[name].Text)+len(variable.Text)); err != nil {
		return err
	}
	v.values[name] = variable
	v.version++
	return nil
}

// castName spells a type so that a cast to it changes no value, under any search path.
func (s *Session) castName(t *types.Type) string {
	switch enum := s.Catalog().Enum(t.OID); {
	case t.Elem != nil && t.Elem.Array == t:
		return s.castName(t.Elem) + "[]"
	case enum != nil:
		return s.Catalog().QualifiedName(enum)
	case t == types.Bpchar:
		return t.Name // "character" would mean character(1)
	}
	return t.Display
}

// portableEnv writes values in forms that read back the same whatever the settings then are.
type portableEnv struct{ types.Env }

func (portableEnv) Zone() *time.Location { return time.UTC }

func (portableEnv) Setting(name string) (string, bool) {
	if setting := settings.Lookup(name); setting != nil {
		return setting.Default, true
	}
	return "", false
}
