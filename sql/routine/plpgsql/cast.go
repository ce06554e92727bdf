package plpgsql

import (
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

type castKey struct {
	from, to types.OID
	mod      types.Mod
}

// cast converts as an assignment in SQL does. Where SQL has no such cast, PL/pgSQL goes through the text form, and
// it matches the fields of rows by position.
type cast struct {
	from, to *types.Type
	// through, if set, first makes a value of the base type of to.
	through func(m *Machine, c *cast, value types.Value) (types.Value, error)
	finish  *eval.Single
	args    [1]types.Value
}

func (m *Machine) convert(value types.Value, from, to *types.Type, mod types.Mod) (converted types.Value, err error) {
	if from.OID == to.OID && mod == types.NoMod {
		return value, nil
	}
	c, err := m.castFor(from, to, mod)
	if err == nil {
		err = c.apply(m, &value, &converted)
	}
	return converted, err
}

func (m *Machine) castFor(from, to *types.Type, mod types.Mod) (_ *cast, err error) {
	key := castKey{from.OID, to.OID, mod}
	if c := m.casts[key]; c != nil {
		return c, nil
	}
	c := &cast{from: from, to: to}
	var e plan.Expr
	switch {
	case to == types.Row:
		c.through = asRecord
	case from.Rep == types.RepRecord && to.Rep == types.RepRecord && from.OID != to.OID:
		c.through = byPosition
	default:
		if e, err = bind.Conversion(m.frame, from, to, mod); e == nil {
			c.through = throughText
		}
	}
	if c.through != nil && err == nil {
		e, err = bind.Conversion(m.frame, to.Base(), to, mod)
	}
	if err != nil {
		return nil, err
	}
	c.finish, m.casts[key] = eval.CompileSingle(&m.frame.Frame, e), c
	return c, nil
}

func (c *cast) apply(m *Machine, value, result *types.Value) (err error) {
	c.args[0] = *value
	if c.through != nil && !value.IsNull() {
		if c.args[0], err = c.through(m, c, *value); err != nil {
			return err
		}
	}
	return c.finish.Eval(c.args[:], result)
}

func asRecord(_ *Machine, c *cast, value types.Value) (types.Value, error) {
	if c.from.Rep != types.RepRecord {
		return types.Null, pgerr.New(pgerr.DatatypeMismatch, "cannot assign non-composite value to a record variable")
	}
	return value, nil
}

func byPosition(m *Machine, c *cast, value types.Value) (_ types.Value, err error) {
	record, to := types.As[*types.Record](value), c.to.Base()
	if err := m.checkWidth(len(record.Values), len(to.Fields)); err != nil {
		return types.Null, err
	}
	values := make([]types.Value, len(to.Fields))
	for i, field := range to.Fields {
		given, from := types.Null, field.Type.Base()
		if i < len(record.Values) {
			given, from = record.Values[i], record.Fields[i].Type
		}
		if values[i], err = m.convert(given, from, field.Type, to.FieldMod(i)); err != nil {
			return types.Null, err
		}
	}
	return to.NewRecord(values), nil
}

func throughText(m *Machine, c *cast, value types.Value) (types.Value, error) {
	parsed, err := c.to.Base().Parse(m.frame, c.from.Text(m.frame, value))
	if err == nil && c.to.Base().Constrained() {
		err = m.frame.Conform(c.to.Base(), parsed)
	}
	return parsed, err
}
