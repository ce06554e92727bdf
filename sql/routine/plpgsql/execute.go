package plpgsql

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/routine/plsyntax"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// runForFirstRow runs a statement to its end, counts the rows that it gives, and keeps the first.
func (m *Machine) runForFirstRow(st *run.Statement, args []types.Value) (run.Outcome, error) {
	m.rows, m.firstRow = 0, m.firstRow[:0]
	return m.frame.Run(st, args, m.keepFirstRow)
}

func (m *Machine) noteRows(batch types.Batch) error {
	if m.rows == 0 && len(batch.Rows) > 0 {
		m.firstRow = appendRow(m.firstRow, batch, batch.Rows[0])
	}
	m.rows += int64(len(batch.Rows))
	return nil
}

// execute is a statement of SQL, PERFORM or EXECUTE.
func (m *Machine) execute(statement *plsyntax.Execute) error {
	if statement.Query.Static == nil {
		return m.executeDynamic(statement)
	}
	t, into := &m.texts[statement.Query.Static.ID], statement.Into
	if into != nil {
		if t.limit = 1; into.Strict || t.statement == nil && m.isChecked(tooManyRows) {
			t.limit = 2
		}
	}
	if err := t.prepare(); err != nil {
		return err
	}
	outcome, err := m.runForFirstRow(t.statement, t.args)
	if err != nil {
		return err
	}
	m.rowCount, m.running = max(outcome.Rows, m.rows), nil
	if t.statement.IsQuery() {
		m.setFound(m.rowCount > 0)
	}
	switch {
	case into != nil:
		return m.into(into, t.statement, t.fields, t)
	case t.statement.Columns() != nil && !statement.Discard:
		return pgerr.New(pgerr.SyntaxError, "query has no destination for result data").
			WithHint("If you want to discard the results of a SELECT, use PERFORM instead.")
	}
	return nil
}

// into assigns the first row of a statement that has just run.
func (m *Machine) into(into *plsyntax.Into, st *run.Statement, fields []types.Field, t *text) error {
	isWrite := t.Scope != nil && st.IsQuery() && st.Plan().Command != "SELECT"
	switch {
	case st.Columns() == nil:
		return pgerr.New(pgerr.SyntaxError, "INTO used with a command that cannot return data")
	case m.rows == 0 && into.Strict:
		return m.withParameters(pgerr.New(pgerr.NoDataFound, "query returned no rows"), t)
	case m.rows > 1:
		mistake := m.withParameters(pgerr.New(pgerr.TooManyRows, "query returned more than one row"), t).
			WithHint("Make sure the query returns a single row, or use LIMIT 1.")
		if into.Strict || isWrite {
			return mistake
		}
		if err := m.complain(tooManyRows, mistake); err != nil {
			return err
		}
	}
	return m.assignRow(into.Targets, fields, m.firstRow)
}

// withParameters carries out print_strict_params.
func (m *Machine) withParameters(failure *pgerr.Error, t *text) *pgerr.Error {
	if len(t.args) == 0 || m.option(m.code.PrintStrictParams, "plpgsql.print_strict_params") != "on" {
		return failure
	}
	list := make([]string, len(t.args))
	for i, arg := range t.args {
		u, value := t.uses[i], "NULL"
		if !arg.IsNull() {
			value = syntax.QuoteLiteral(u.typ.Text(m.frame, arg))
		}
		name := fmt.Sprint("$", i+1)
		if u.slot != nil {
			name = cmp.Or(u.field, u.slot.Name, name)
		}
		list[i] = name + " = " + value
	}
	return failure.WithDetail("parameters: %s", strings.Join(list, ", "))
}

// compute works out the statements of an EXECUTE. They come with a text that has their arguments, and no scope.
func (m *Machine) compute(query plsyntax.Query) ([]*run.Statement, *text, error) {
	written, isNull, err := m.textOf(query.Dynamic)
	if err != nil {
		return nil, nil, err
	}
	if isNull {
		return nil, nil, pgerr.New(pgerr.NullValueNotAllowed, "query string argument of EXECUTE is null")
	}
	t := &text{SQL: &plsyntax.SQL{Written: written, Noun: "SQL statement"}}
	var params []*types.Type
	for _, sql := range query.Using {
		arg, err := m.evaluate(sql)
		if err != nil {
			return nil, nil, err
		}
		params, t.args, t.uses = append(params, arg.typ), append(t.args, arg.value), append(t.uses, use{typ: arg.typ})
	}
	m.running = t
	statements, err := run.Dynamic(written, params)
	return statements, t, err
}

// admit prepares a computed statement, and gives the arguments to run it with.
func (m *Machine) admit(st *run.Statement, t *text) ([]types.Value, error) {
	if err := m.frame.Admit(st); err != nil {
		return nil, err
	}
	if t.args == nil {
		return st.Literals(), nil
	}
	return t.args, nil
}

func (m *Machine) executeDynamic(statement *plsyntax.Execute) error {
	statements, t, err := m.compute(statement.Query)
	if err != nil {
		return err
	}
	m.frame.Atomic++
	defer func() { m.frame.Atomic-- }()
	last := new(run.Statement)
	for _, last = range statements {
		args, err := m.admit(last, t)
		if err != nil {
			return err
		}
		if last.Node().GetCreateTableAsStmt().GetIsSelectInto() {
			return pgerr.New(pgerr.FeatureNotSupported, "EXECUTE of SELECT ... INTO is not implemented").
				WithHint("You might want to use EXECUTE ... INTO or EXECUTE CREATE TABLE ... AS instead.")
		}
		outcome, err := m.runForFirstRow(last, args)
		if err != nil {
			return err
		}
		m.rowCount = max(outcome.Rows, m.rows)
	}
	if m.running = nil; statement.Into == nil {
		return nil
	}
	return m.into(statement.Into, last, fieldsOf(last.Columns()), t)
}

// prepareRows prepares the one statement whose rows a loop, a cursor or RETURN QUERY takes.
// code is for one that gives none.
func (m *Machine) prepareRows(
	query plsyntax.Query, code pgerr.Code,
) (st *run.Statement, args []types.Value, err error) {
	if query.Static != nil {
		t := &m.texts[query.Static.ID]
		err = t.prepare()
		st, args = t.statement, t.args
	} else {
		st, args, err = m.prepareComputed(query)
	}
	if err == nil && (st.Columns() == nil || st.Plan() != nil && st.Plan().Procedure != nil) {
		err = pgerr.New(code, "the statement does not return rows")
	}
	return st, args, err
}

func (m *Machine) prepareComputed(query plsyntax.Query) (*run.Statement, []types.Value, error) {
	statements, t, err := m.compute(query)
	if err != nil {
		return nil, nil, err
	}
	if len(statements) != 1 {
		return nil, nil, pgerr.New(pgerr.InvalidCursorDefinition, "cannot open multi-query plan as cursor")
	}
	args, err := m.admit(statements[0], t)
	return statements[0], args, err
}

// callProcedure is CALL and DO. A procedure's outputs go back to the variables that were passed for them.
func (m *Machine) callProcedure(statement *plsyntax.Call) error {
	t := &m.texts[statement.SQL.ID]
	if err := t.prepare(); err != nil {
		return err
	}
	targets, err := m.outputsOf(t)
	if err != nil {
		return err
	}
	if _, err := m.runForFirstRow(t.statement, t.args); err != nil {
		return err
	}
	m.running = nil
	for i, target := range targets {
		if err := m.assign(target, &m.firstRow[i], t.fields[i].Type); err != nil {
			return err
		}
	}
	return nil
}

func (m *Machine) outputsOf(t *text) (targets []plsyntax.Target, err error) {
	if t.plan == nil || t.plan.Procedure == nil {
		return nil, nil
	}
	call := t.plan.Procedure
	for i, param := range m.frame.Catalog().Routine(call.Func.ID).Params {
		if !param.IsOutput() {
			continue
		}
		passed, isVariable := call.Args[i].(*plan.Param)
		if !isVariable {
			return nil, pgerr.New(pgerr.SyntaxError,
				`procedure parameter "%s" is an output parameter but corresponding argument is not writable`,
				cmp.Or(param.Name, fmt.Sprint(i+1)))
		}
		u := t.uses[passed.Index]
		if u.slot.Constant {
			return nil, errConstant(u.slot.Variable)
		}
		target := plsyntax.Target{Variable: u.slot.Variable}
		if u.field != "" {
			target.Path = []plsyntax.Step{{Field: u.field}}
		}
		targets = append(targets, target)
	}
	return targets, nil
}

func errConstant(variable *plsyntax.Variable) error {
	return pgerr.New(pgerr.ErrorInAssignment, `variable "%s" is declared CONSTANT`, variable.Name)
}
