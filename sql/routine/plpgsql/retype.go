package plpgsql

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/types"
)

// followCatalog gives the variables their types as they are now. The call itself may have altered one, and a text
// that is bound after that must not be given a value of the old shape.
func (m *Machine) followCatalog() error {
	current := m.frame.Catalog()
	if current == m.catalog {
		return nil
	}
	m.catalog = current
	for i := range m.slots {
		s := &m.slots[i]
		today := cmp.Or(current.Type(s.typ.OID), s.typ)
		if today == s.typ {
			continue
		}
		clear(m.casts)
		value, err := m.reshape(s.value, s.typ, today)
		if err != nil {
			return err
		}
		if s.Type != nil && s.Type.OID == today.OID {
			s.Type = today
		}
		s.value, s.typ, s.cast, s.ownsArray = value, today, nil, false
	}
	return nil
}

// reshape carries a value over to a later version of its type. A field that has been added is NULL.
func (m *Machine) reshape(value types.Value, was, now *types.Type) (_ types.Value, err error) {
	was, now = was.Base(), now.Base()
	switch {
	case value.IsNull() || was == now:
		return value, nil
	case was.OID != now.OID:
		return m.convert(value, was, now, types.NoMod)
	case now.Elem != nil:
		array := *types.As[*types.Array](value)
		array.Elem = now.Elem
		array.Values, err = lists.Map(array.Values, func(element types.Value) (types.Value, error) {
			return m.reshape(element, was.Elem, now.Elem)
		})
		return types.Of(&array), err
	case !now.IsComposite():
		return value, nil
	}
	old, values := types.As[*types.Record](value), make([]types.Value, len(now.Fields))
	for i, attribute := range now.Attributes {
		from := slices.IndexFunc(was.Attributes, func(a types.Attribute) bool { return a.ID == attribute.ID })
		if from >= 0 && from < len(old.Values) {
			if values[i], err = m.reshape(old.Values[from], old.Fields[from].Type, now.Fields[i].Type); err != nil {
				return types.Null, err
			}
		}
	}
	return now.NewRecord(values), nil
}
