package plpgsql

import (
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/routine/plsyntax"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

func newVariable(name string, t *types.Type) *plsyntax.Variable {
	return &plsyntax.Variable{Name: name, Type: t, Mod: types.NoMod}
}

// header declares the variables that the body does not.
func (m *Machine) header() (*plsyntax.Header, error) {
	m.found = newVariable("found", types.Bool)
	header := &plsyntax.Header{Name: m.routine.Name, Implicit: []*plsyntax.Variable{m.found}}
	for _, param := range m.routine.Params {
		variable := m.parameter(param)
		if t := variable.Type; t.Category == types.CategoryPseudo && t != types.Row {
			return nil, pgerr.New(pgerr.FeatureNotSupported, "PL/pgSQL functions cannot accept type %s", t)
		}
		header.Params = append(header.Params, variable)
	}
	header.HasOutputs = m.outputs != nil
	switch declared := m.frame.Catalog().Type(m.routine.Result); {
	case declared == types.Trigger && len(m.routine.Params) > 0:
		return nil, pgerr.New(pgerr.InvalidFunctionDefinition, "trigger functions cannot have declared arguments").
			WithHint("The arguments of the trigger can be accessed through TG_NARGS and TG_ARGV instead.")
	case declared == types.Trigger:
		m.arguments = triggerVariables(m.function.Result)
		header.Implicit = append(header.Implicit, m.arguments...)
	case declared.IsPolymorphic() && m.outputs == nil:
		header.Implicit = append(header.Implicit, newVariable("$0", m.function.Result))
	}
	switch {
	case m.routine.Procedure && m.routine.ID != 0:
		header.Returns = plsyntax.ReturnsFromProcedure
	case m.routine.Set:
		header.Returns = plsyntax.ReturnsSet
	case m.function.Result == types.Void:
		header.Returns = plsyntax.ReturnsVoid
	}
	return header, nil
}

// parameter makes the variable of the next parameter, with the type that the call gives it.
func (m *Machine) parameter(param catalog.Parameter) *plsyntax.Variable {
	variable := newVariable(param.Name, m.function.Result)
	if param.IsOutput() {
		if m.function.Result == types.Row && len(m.routine.Outputs()) > 1 {
			variable.Type = m.function.Columns[len(m.outputs)].Type
		}
		m.outputs = append(m.outputs, variable)
	}
	if param.IsInput() || m.routine.Procedure {
		variable.Type = m.function.Args[len(m.arguments)]
		m.arguments = append(m.arguments, variable)
	}
	return variable
}

// triggerVariables are in the order in which [Machine.Run] takes their values.
func triggerVariables(row *types.Type) []*plsyntax.Variable {
	return []*plsyntax.Variable{
		newVariable("new", row), newVariable("old", row), newVariable("tg_name", types.Name),
		newVariable("tg_when", types.Text), newVariable("tg_level", types.Text), newVariable("tg_op", types.Text),
		newVariable("tg_relid", types.Oid), newVariable("tg_relname", types.Name),
		newVariable("tg_table_name", types.Name), newVariable("tg_table_schema", types.Name),
		newVariable("tg_nargs", types.Int4), newVariable("tg_argv", types.Text.Array),
	}
}

// typeFinder implements [plsyntax.Catalog].
type typeFinder struct{ frame *run.Activation }

func (f typeFinder) TypeNamed(text string) (*types.Type, types.Mod, error) {
	name, err := syntax.ParseTypeName(text)
	if err != nil {
		return nil, 0, err
	}
	return bind.TypeName(f.frame, name)
}

func (f typeFinder) ColumnType(name []string) (*types.Type, types.Mod, error) {
	return bind.ColumnType(f.frame, name)
}

func (f typeFinder) RowType(name []string) (*types.Type, error) {
	relation, err := f.frame.Catalog().FindRelation(f.frame.Path(), name)
	switch {
	case err != nil:
		return nil, err
	case relation == nil:
		return nil, bind.MissingRelation(name)
	case relation.RowType == nil:
		return nil, pgerr.New(pgerr.WrongObjectType, `relation "%s" does not have a composite type`, relation.Name)
	}
	return relation.RowType, nil
}
