// Package plpgsql runs PL/pgSQL, by walking the statements that package plsyntax has parsed.
//
// Each embedded text is bound when it is first reached, with a parameter for each variable or field that it uses,
// and keeps its plan. An expression that needs no operators is then computed directly. A record's fields are known
// only from its value, so a text is bound again when a record that it uses changes shape.
package plpgsql

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/routine/plsyntax"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Machine is a compiled body with its variables and plans. It runs one call at a time.
type Machine struct {
	frame   *run.Activation
	routine *catalog.Routine
	// function is the routine as it is called: with real types for polymorphic ones.
	function *builtin.Function
	name     string
	code     *plsyntax.Function
	// slots are by the variables' Slot, and texts by their ID.
	slots []slot
	texts []text
	casts map[castKey]*cast
	// catalog is the version that the variables' types were last checked against.
	catalog *catalog.Catalog

	arguments, outputs []*plsyntax.Variable
	found              *plsyntax.Variable
	keepFirstRow       run.Emitter
	call
}

// call is the state of one call.
type call struct {
	// at is the statement being run, and running the SQL within it, if any.
	at      *plsyntax.At
	running *text
	// leaving is the block or loop that an EXIT or CONTINUE is on its way to.
	leaving *plsyntax.Label
	// handling is the error whose handler is running. located says that the error on its way out has this call
	// in its context already.
	handling *pgerr.Error
	located  bool

	emit   func(types.Value) error
	result types.Value
	// rowCount is ROW_COUNT. firstRow is that of the latest query, which gave so many rows.
	rowCount, rows int64
	firstRow       []types.Value
	// heldMuch says that a variable has held a large value.
	heldMuch bool
}

// Compile reads a routine's body, in a frame that has been entered. A trigger's function is given the type of its
// table's rows as its Result.
func Compile(frame *run.Activation, routine *catalog.Routine, function *builtin.Function) (*Machine, error) {
	m := &Machine{frame: frame, routine: routine, function: function, name: routine.Name, casts: map[castKey]*cast{}}
	if routine.ID != 0 {
		m.name = frame.Catalog().RoutineName(frame.Path(), routine)
	}
	header, err := m.header()
	if err != nil {
		return nil, err
	}
	if m.code, err = plsyntax.Parse(routine.Body, header, typeFinder{frame}); err != nil {
		return nil, err
	}
	m.slots, m.texts = make([]slot, len(m.code.Variables)), make([]text, len(m.code.Texts))
	for i, variable := range m.code.Variables {
		m.slots[i] = slot{Variable: variable, typ: cmp.Or(variable.Type, types.Text)}
	}
	for i, sql := range m.code.Texts {
		m.texts[i] = text{SQL: sql, machine: m}
	}
	m.keepFirstRow = m.noteRows
	return m, nil
}

// CheckSyntax parses each embedded text, which otherwise waits until it is reached.
func (m *Machine) CheckSyntax() error {
	for _, sql := range m.code.Texts {
		sources, err := syntax.Split(sql.Text)
		if err == nil && len(sources) == 1 && !sources[0].UsesVariables {
			_, err = sources[0].Parse(nil)
		}
		if err != nil {
			return run.WithoutPosition(err).Within(`%s "%s"`, sql.Noun, sql.Written)
		}
	}
	return m.checkShadowing()
}

// Run makes a call. The rows of a set go to emit.
func (m *Machine) Run(args []types.Value, emit func(types.Value) error) (types.Value, error) {
	m.call = call{emit: emit, firstRow: m.firstRow}
	err := m.receive(args)
	if err == nil {
		err = m.body()
	}
	result := m.result
	for i := range m.slots {
		m.slots[i].clear()
	}
	if err != nil {
		return types.Null, m.locate(err)
	}
	return result, nil
}

// Reusable reports whether the machine is worth keeping: its buffers may still point at the last call's values.
func (m *Machine) Reusable() bool { return !m.heldMuch }

func (m *Machine) receive(args []types.Value) error {
	m.setFound(false)
	for i, variable := range m.arguments {
		if err := m.store(&m.slots[variable.Slot], &args[i], variable.Type); err != nil {
			return err
		}
	}
	return nil
}

func (m *Machine) body() error {
	switch next, err := m.block(m.code.Body); {
	case err != nil || next == returned:
		return err
	case m.function.Rows != nil:
		return nil
	case m.outputs != nil || m.function.Result == types.Void:
		m.result = m.implicitResult()
		return nil
	}
	m.at = nil
	return pgerr.New(pgerr.FunctionExecutedNoReturnStatement, "control reached end of function without RETURN")
}

// Where describes the place that the call has reached.
func (m *Machine) Where() string {
	place := "PL/pgSQL function " + m.name
	switch {
	case m.at == nil:
	case m.at.What == "":
		place += fmt.Sprintf(" line %d during statement block local variable initialization", m.at.Line)
	default:
		place += fmt.Sprintf(" line %d at %s", m.at.Line, m.at.What)
	}
	if m.running != nil {
		return m.running.describe() + "\n" + place
	}
	return place
}

// stack describes this call and all those that it is inside.
func (m *Machine) stack(own string) string {
	return strings.Join(append([]string{own}, m.frame.Callers()...), "\n")
}

// locate adds this call to an error's context.
func (m *Machine) locate(err error) *pgerr.Error {
	failure := run.WithoutPosition(err)
	if !m.located {
		failure = failure.Within("%s", m.Where())
	}
	m.located, m.running = false, nil
	return failure
}
