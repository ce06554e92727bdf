package run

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

// changedFor reports whether a statement that has been parsed must be parsed again.
func (v *variables) changedFor(st *Statement) bool {
	return st.inner == nil && st.source.UsesVariables && st.variablesVersion != v.version
}

// isVariable reports whether SET takes a name for a session variable's. One that is, or is close to,
// the name of a setting is not, or a slip of the hand would leave that setting as it was, unnoticed.
func (f *Frame) isVariable(name string) bool {
	return !strings.Contains(name, ".") && !settings.Resembles(name)
}

func (f *Frame) unset(stmt *syntax.UnsetVariable) (tag string, err error) {
	return "", f.unsetVariables(stmt.Names...)
}

func (f *Frame) unsetVariables(names ...string) error {
	v := &f.runner.variables
	for _, name := range names {
		if _, exists := v.values[strings.ToLower(name)]; !exists {
			return pgerr.New(pgerr.UndefinedObject, `session variable "$%s" does not exist`, name)
		}
	}
	for _, name := range names {
		name = strings.ToLower(name)
		_ = f.runner.kept.Resize(&v.keptBytes, v.keptBytes-len(v.values[name].Text)) // shrinking cannot fail
		delete(v.values, name)
	}
	v.version++
	return nil
}

func (f *Frame) variableColumns(*syntax.ShowVariables) ([]types.Field, error) {
	return textFields("name", "value", "type"), nil
}

func (f *Frame) variableRows(*syntax.ShowVariables) ([][]types.Value, error) {
	v := &f.runner.variables
	var rows [][]types.Value
	for _, name := range slices.Sorted(maps.Keys(v.values)) {
		value := types.Null
		if !v.values[name].Null {
			value = types.Of(v.values[name].Text)
		}
		rows = append(rows, []types.Value{types.Of(name), value, types.Of(v.values[name].Type)})
	}
	return rows, nil
}

// setVariableToConstant takes what PostgreSQL's SET can read: a number, a string or a word.
func (f *Frame) setVariableToConstant(stmt *pg.VariableSetStmt) error {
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
	value, err := t.Parse(f, text)
	if err != nil {
		return err
	}
	return f.setVariable(stmt.Name, stmt.IsLocal, t, value)
}

func (f *Frame) setVariable(name string, local bool, t *types.Type, value types.Value) error {
	name = strings.ToLower(name)
	v := &f.runner.variables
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
	variable := syntax.Variable{Type: f.SpellType(t, types.NoMod), Null: value.IsNull()}
	if !variable.Null {
		variable.Text = t.Text(portableEnv{f}, value)
	}
	if err := f.runner.kept.Resize(&v.keptBytes, v.keptBytes-len(v.values[name].Text)+len(variable.Text)); err != nil {
		return err
	}
	v.values[name] = variable
	v.version++
	return nil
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
