package plpgsql

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/routine/plsyntax"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// open starts a cursor of the session's, under the name that the variable holds or else under a new one.
func (m *Machine) open(statement *plsyntax.Open) error {
	cursors, err := m.frame.Cursors()
	if err != nil {
		return err
	}
	variable := &m.slots[statement.Cursor.Slot]
	switch name := variable.value; {
	case !name.IsNull() && cursors.HasCursor(name.Text()):
		return pgerr.New(pgerr.DuplicateCursor, `cursor "%s" already in use`, name.Text())
	case name.IsNull() && variable.Constant:
		return errConstant(variable.Variable)
	}
	for i, sql := range statement.Args {
		t, err := m.evaluate(sql)
		if err == nil {
			err = m.set(&m.slots[variable.Cursor.Params[i].Slot], &t.value, t.typ)
		}
		if err != nil {
			return err
		}
	}
	if query := statement.Query.Static; query != nil {
		m.texts[query.ID].isCursor = true
	}
	st, args, err := m.prepareRows(statement.Query, pgerr.InvalidCursorDefinition)
	if err != nil {
		return err
	}
	name, err := cursors.OpenCursor(variable.value.Text(), st, args, statement.Scroll)
	if err == nil {
		variable.value, m.running = types.Of(name), nil
	}
	return err
}

// cursorOf gives the name that a variable holds.
func (m *Machine) cursorOf(variable *plsyntax.Variable) (run.Cursors, string, error) {
	name := m.slots[variable.Slot].value
	if name.IsNull() {
		return nil, "", pgerr.New(pgerr.NullValueNotAllowed, `cursor variable "%s" is null`, variable.Name)
	}
	cursors, err := m.frame.Cursors()
	return cursors, name.Text(), err
}

var directions = [...]pg.FetchDirection{
	plsyntax.Forward: pg.FetchDirection_FETCH_FORWARD, plsyntax.Backward: pg.FetchDirection_FETCH_BACKWARD,
	plsyntax.Absolute: pg.FetchDirection_FETCH_ABSOLUTE, plsyntax.Relative: pg.FetchDirection_FETCH_RELATIVE,
}

// fetch is FETCH and MOVE.
func (m *Machine) fetch(statement *plsyntax.Fetch) error {
	cursors, name, err := m.cursorOf(statement.Cursor)
	count := statement.Rows
	if err == nil && statement.Count != nil {
		count, err = m.integer(statement.Count, "relative or absolute cursor position")
	}
	if err != nil {
		return err
	}
	var emit run.Emitter
	if m.rows, m.firstRow = 0, m.firstRow[:0]; statement.Targets != nil {
		emit = m.keepFirstRow
	}
	columns, rows, err := cursors.FetchCursor(name, directions[statement.Direction], count, emit)
	if err != nil {
		return err
	}
	m.rowCount = rows
	m.setFound(rows > 0)
	if statement.Targets == nil {
		return nil
	}
	return m.assignRow(statement.Targets, fieldsOf(columns), m.firstRow)
}

func (m *Machine) close(variable *plsyntax.Variable) error {
	cursors, name, err := m.cursorOf(variable)
	if err != nil {
		return err
	}
	return cursors.CloseCursor(name)
}

func (m *Machine) forCursor(loop *plsyntax.ForCursor) (flow, error) {
	variable := &m.slots[loop.Open.Cursor.Slot]
	given := variable.value
	if err := m.open(loop.Open); err != nil {
		return onward, err
	}
	cursors, name, err := m.cursorOf(loop.Open.Cursor)
	if err != nil {
		return onward, err
	}
	m.frame.OpenLoop(func() error { return cursors.HoldCursor(name) })
	defer func() {
		m.frame.CloseLoop()
		_ = cursors.CloseCursor(name) // the body may have closed it
		variable.value = given
	}()
	return m.overRows(&loop.Loop, loop.Targets, func() ([]types.Field, []types.Value, error) {
		m.rows, m.firstRow = 0, []types.Value{}
		columns, rows, err := cursors.FetchCursor(name, pg.FetchDirection_FETCH_FORWARD, 1, m.keepFirstRow)
		if rows == 0 {
			return fieldsOf(columns), nil, err
		}
		return fieldsOf(columns), m.firstRow, err
	})
}
