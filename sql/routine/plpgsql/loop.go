package plpgsql

import (
	"context"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/routine/plsyntax"
	"github.com/freshetdb/freshet/sql/types"
)

// round runs a loop's body once. If the loop is to end, it says where control goes then.
func (m *Machine) round(loop *plsyntax.Loop) (again bool, next flow, err error) {
	if ctx := m.frame.Context(); ctx.Err() != nil {
		return false, onward, context.Cause(ctx)
	}
	if next, err = m.statements(loop.Body); err != nil {
		return false, onward, err
	}
	m.at = &loop.At
	switch {
	case next == onward, next == continued && m.leaving == loop.Label:
		return true, onward, nil
	case next == exited && m.leaving == loop.Label:
		return false, onward, nil
	}
	return false, next, nil
}

func (m *Machine) while(loop *plsyntax.While) (flow, error) {
	for {
		if loop.Condition != nil {
			if holds, err := m.holds(loop.Condition); !holds || err != nil {
				return onward, err
			}
		}
		if again, next, err := m.round(&loop.Loop); !again {
			return next, err
		}
	}
}

// iterate runs a FOR loop for as long as advance finds values for its variables, and then sets FOUND.
func (m *Machine) iterate(loop *plsyntax.Loop, advance func() (bool, error)) (next flow, err error) {
	found := false
	for again := true; again; found = true {
		if again, err = advance(); !again || err != nil {
			break
		}
		again, next, err = m.round(loop)
	}
	if err == nil {
		m.setFound(found)
	}
	return next, err
}

func (m *Machine) forRange(loop *plsyntax.ForRange) (flow, error) {
	n, err := m.integer(loop.From, "lower bound of FOR loop")
	if err != nil {
		return onward, err
	}
	end, err := m.integer(loop.To, "upper bound of FOR loop")
	step := int64(1)
	if err == nil && loop.By != nil {
		step, err = m.integer(loop.By, "BY value of FOR loop")
	}
	switch {
	case err != nil:
		return onward, err
	case step <= 0:
		return onward, pgerr.New(pgerr.InvalidParameterValue, "BY value of FOR loop must be greater than zero")
	case loop.Reverse:
		step = -step
	}
	counter := &m.slots[loop.Counter.Slot]
	return m.iterate(&loop.Loop, func() (bool, error) {
		if step > 0 && n > end || step < 0 && n < end {
			return false, nil
		}
		counter.value, n = types.Int(n), n+step
		return true, nil
	})
}

func (m *Machine) forEach(loop *plsyntax.ForEach) (flow, error) {
	t, err := m.evaluate(loop.Array)
	if err != nil {
		return onward, err
	}
	arrayType, array := t.typ.Base(), types.As[*types.Array](t.value)
	if err := checkForEach(loop, arrayType, t.value); err != nil {
		return onward, err
	}
	rest, dims, size := array.Values, array.Dims[len(array.Dims)-loop.Slice:], 1
	for _, dim := range dims {
		size *= dim.Len
	}
	return m.iterate(&loop.Loop, func() (bool, error) {
		if len(rest) == 0 {
			return false, nil
		}
		part := rest[:size:size]
		rest = rest[size:]
		if loop.Slice == 0 {
			return true, m.assignElement(loop.Targets, part[0], arrayType.Elem)
		}
		slice := types.Of(&types.Array{Elem: array.Elem, Dims: dims, Values: part})
		return true, m.assign(loop.Targets[0], &slice, arrayType)
	})
}

func checkForEach(loop *plsyntax.ForEach, t *types.Type, value types.Value) error {
	switch {
	case value.IsNull():
		return pgerr.New(pgerr.NullValueNotAllowed, "FOREACH expression must not be null")
	case t.Elem == nil:
		return pgerr.New(pgerr.DatatypeMismatch, "FOREACH expression must yield an array, not type %s", t)
	}
	first, dims := loop.Targets[0], len(types.As[*types.Array](value).Dims)
	isArray := len(loop.Targets) == 1 && first.Variable.Type.Elem != nil && !first.Variable.Type.IsDomain()
	switch {
	case loop.Slice > dims:
		return pgerr.New(pgerr.ArraySubscriptError,
			"slice dimension (%d) is out of the valid range 0..%d", loop.Slice, dims)
	case loop.Slice > 0 && !isArray && first.Path == nil:
		return pgerr.New(pgerr.DatatypeMismatch, "FOREACH ... SLICE loop variable must be of an array type")
	case loop.Slice == 0 && isArray:
		return pgerr.New(pgerr.DatatypeMismatch, "FOREACH loop variable must not be of an array type")
	}
	return nil
}

// assignElement spreads a row over several targets.
func (m *Machine) assignElement(targets []plsyntax.Target, value types.Value, t *types.Type) error {
	switch {
	case len(targets) == 1:
		return m.assign(targets[0], &value, t)
	case value.IsNull():
		return m.assignRow(targets, nil, nil)
	case t.Rep != types.RepRecord:
		return pgerr.New(pgerr.DatatypeMismatch, "cannot assign non-composite value to a row variable")
	}
	record := types.As[*types.Record](value)
	return m.assignRow(targets, record.Fields, record.Values)
}

func (m *Machine) forRows(loop *plsyntax.ForRows) (flow, error) {
	st, args, err := m.prepareRows(loop.Query, pgerr.InvalidCursorDefinition)
	if err != nil {
		return onward, err
	}
	rows := &loopRows{frame: m.frame, fields: fieldsOf(st.Columns())}
	defer rows.close()
	if err := rows.open(st, args); err != nil {
		return onward, err
	}
	m.running = nil
	m.frame.OpenLoop(rows.hold)
	defer m.frame.CloseLoop()
	return m.overRows(&loop.Loop, loop.Targets, func() ([]types.Field, []types.Value, error) {
		row, err := rows.next()
		return rows.fields, row, err
	})
}

// overRows runs a loop until fetch gives a nil row. If there is none at all, the targets become NULL.
func (m *Machine) overRows(
	loop *plsyntax.Loop, targets []plsyntax.Target, fetch func() ([]types.Field, []types.Value, error),
) (flow, error) {
	isFirst := true
	return m.iterate(loop, func() (bool, error) {
		fields, row, err := fetch()
		if err == nil && (row != nil || isFirst) {
			err = m.assignRow(targets, fields, row)
		}
		isFirst = false
		return row != nil, err
	})
}
