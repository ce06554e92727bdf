package plpgsql

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/routine/plsyntax"
	"github.com/freshetdb/freshet/sql/types"
)

// slot is a variable's place in a machine.
type slot struct {
	*plsyntax.Variable
	value types.Value
	// typ is that of the value, which for a record may be a named type.
	typ *types.Type
	// cast is the last one used in assigning to the variable.
	cast *cast
	// charged is the value's share of the call's memory.
	charged int
	// ownsArray says that nothing else points at the value, so that an element can be changed in place.
	ownsArray bool
}

func (s *slot) clear() {
	s.value, s.charged, s.ownsArray = types.Null, 0, false
	if s.Type == types.Row {
		s.typ = types.Row
	}
}

// fields is nil for a record that has no value yet.
func (s *slot) fields() []types.Field {
	if s.value.IsNull() {
		return s.typ.Fields
	}
	return types.As[*types.Record](s.value).Fields
}

func (s *slot) position(field string) (int, error) {
	if s.typ == types.Row && s.value.IsNull() {
		return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `record "%s" is not assigned yet`, s.Name).
			WithDetail("The tuple structure of a not-yet-assigned record is indeterminate.")
	}
	position := slices.IndexFunc(s.fields(), func(f types.Field) bool { return f.Name == field })
	if position < 0 {
		return 0, pgerr.New(pgerr.UndefinedColumn, `record "%s" has no field "%s"`, s.Name, field)
	}
	return position, nil
}

func (m *Machine) setFound(found bool) { m.slots[m.found.Slot].value = types.Of(found) }

// set converts a value of some type, and stores it.
func (m *Machine) set(s *slot, value *types.Value, from *types.Type) (err error) {
	switch {
	case s.Type == from && s.Mod == types.NoMod, s.Type == nil, s.Type == types.Row && from.Rep == types.RepRecord:
		return m.store(s, value, from)
	case s.cast == nil || s.cast.from != from:
		if s.cast, err = m.castFor(from, s.Type, s.Mod); err != nil {
			return err
		}
	}
	var converted types.Value
	if err := s.cast.apply(m, value, &converted); err != nil {
		return err
	}
	return m.store(s, &converted, s.Type)
}

func (m *Machine) store(s *slot, value *types.Value, t *types.Type) error {
	if s.NotNull && value.IsNull() {
		return pgerr.New(pgerr.NullValueNotAllowed,
			`null value cannot be assigned to variable "%s" declared NOT NULL`, s.Name)
	}
	if t.CanBeLarge() {
		if err := m.charge(s, value.Bytes()); err != nil {
			return err
		}
	}
	s.value, s.typ, s.ownsArray = *value, t, false
	return nil
}

// charge pays for a variable's value, unless that is small.
func (m *Machine) charge(s *slot, bytes int) error {
	const freeBytes, muchBytes = 1 << 10, 64 << 10
	if bytes < freeBytes && s.charged == 0 {
		return nil
	}
	if err := m.frame.Memory().Grow(bytes - s.charged); err != nil {
		return err
	}
	s.charged, m.heldMuch = bytes, m.heldMuch || bytes > muchBytes
	return nil
}

// initialize gives a block's variable its first value.
func (m *Machine) initialize(variable *plsyntax.Variable) error {
	s := &m.slots[variable.Slot]
	if variable.Default == nil && !variable.Type.IsDomain() {
		return m.store(s, &types.Null, variable.Type)
	}
	m.at = &variable.At
	if variable.Default == nil {
		return m.set(s, &types.Null, variable.Type.Base())
	}
	t, err := m.evaluate(variable.Default)
	if err != nil {
		return err
	}
	return m.set(s, &t.value, t.typ)
}

func (m *Machine) assign(target plsyntax.Target, value *types.Value, from *types.Type) error {
	s := &m.slots[target.Variable.Slot]
	if target.Path == nil {
		return m.set(s, value, from)
	}
	return m.assignPart(s, target.Path, *value, from)
}

// assignRow gives a row to one row variable, or its values to several scalars. With no values they get NULL.
func (m *Machine) assignRow(targets []plsyntax.Target, fields []types.Field, values []types.Value) error {
	if first := targets[0]; len(targets) == 1 && first.Path == nil && first.Variable.IsRow() {
		record := &types.Record{Fields: fields, Values: make([]types.Value, len(fields))}
		copy(record.Values, values)
		return m.assign(first, new(types.Of(record)), types.Row)
	}
	if err := m.checkWidth(len(fields), len(targets)); err != nil && fields != nil {
		return err
	}
	for i, target := range targets {
		value, from := &types.Null, types.Text
		if i < len(values) {
			value, from = &values[i], fields[i].Type
		}
		if err := m.assign(target, value, from); err != nil {
			return err
		}
	}
	return nil
}
