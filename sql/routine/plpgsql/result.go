package plpgsql

import (
	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/routine/plsyntax"
	"github.com/freshetdb/freshet/sql/types"
)

// returnValue is RETURN and RETURN NEXT.
func (m *Machine) returnValue(statement *plsyntax.Return) (_ flow, err error) {
	var value types.Value
	if statement.Value == nil {
		value = m.implicitResult()
	} else if value, err = m.resultOf(statement.Value); err != nil {
		return onward, err
	}
	if statement.Next {
		return onward, m.emit(value)
	}
	m.result = value
	return returned, nil
}

// resultOf computes a result. Whoever takes a row checks its fields.
func (m *Machine) resultOf(sql *plsyntax.SQL) (types.Value, error) {
	if m.function.Result.Rep != types.RepRecord {
		return m.valueAs(sql, m.function.Result)
	}
	t, err := m.evaluate(sql)
	if err != nil {
		return types.Null, err
	}
	if t.typ.Rep != types.RepRecord && !t.value.IsNull() {
		return types.Null, pgerr.New(pgerr.DatatypeMismatch,
			"cannot return non-composite value from function returning composite type")
	}
	return t.value, nil
}

// implicitResult is that of a RETURN with no value: the outputs, if there are any.
func (m *Machine) implicitResult() types.Value {
	if m.outputs == nil {
		return types.Of("") // void
	}
	values := make([]types.Value, len(m.outputs))
	for i, variable := range m.outputs {
		s := &m.slots[variable.Slot]
		values[i], s.ownsArray = s.value, false
	}
	if len(values) == 1 && !m.routine.Procedure {
		return values[0]
	}
	return types.Of(&types.Record{Fields: m.function.Columns, Values: values})
}

func (m *Machine) returnQuery(statement *plsyntax.ReturnQuery) error {
	st, args, err := m.prepareRows(statement.Query, pgerr.SyntaxError)
	if err != nil {
		return err
	}
	fields, isRow := fieldsOf(st.Columns()), m.function.Result.Rep == types.RepRecord
	want := []types.Field{{Type: m.function.Result}}
	if isRow {
		want = bind.ResultFields(m.function)
	}
	if want != nil {
		if err := RequireFields(fields, want, "structure of query does not match function result type"); err != nil {
			return err
		}
	}
	var count int64
	_, err = m.frame.Run(st, args, func(batch types.Batch) error {
		count += int64(len(batch.Rows))
		return lists.Each(batch.Rows, func(i int32) error {
			if !isRow {
				return m.emit(batch.Columns[0].Get(int(i)))
			}
			return m.emit(types.Of(&types.Record{Fields: fields, Values: appendRow(nil, batch, i)}))
		})
	})
	if err == nil {
		m.rowCount, m.running = count, nil
		m.setFound(count > 0)
	}
	return err
}

// RequireFields refuses a row whose fields are not, in order, of the types that are wanted.
func RequireFields(have, want []types.Field, complaint string) error {
	if len(have) != len(want) {
		return pgerr.New(pgerr.DatatypeMismatch, "%s", complaint).WithDetail(
			"Number of returned columns (%d) does not match expected column count (%d).", len(have), len(want))
	}
	for i, field := range have {
		if field.Type.OID != want[i].Type.OID {
			return pgerr.New(pgerr.DatatypeMismatch, "%s", complaint).WithDetail(
				"Returned type %s does not match expected type %s in column %d.", field.Type, want[i].Type, i+1)
		}
	}
	return nil
}
