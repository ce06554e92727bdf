package plpgsql

import (
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/routine/plsyntax"
	"github.com/freshetdb/freshet/sql/types"
)

// assignPart replaces a field or an element of a variable.
func (m *Machine) assignPart(s *slot, path []plsyntax.Step, value types.Value, from *types.Type) error {
	if path[0].Field != "" && s.IsRow() {
		if _, err := s.position(path[0].Field); err != nil {
			return err
		}
	}
	change := partChange{Machine: m, value: value, from: from}
	if s.ownsArray && len(path) == 1 {
		change.owner = s
	}
	whole, err := change.within(s.value, s.typ, s.Mod, path)
	if err != nil || change.done {
		return err
	}
	if err := m.store(s, &whole, s.typ); err != nil {
		return err
	}
	// Assigning an element has made a copy. Assigning a slice may not have.
	s.ownsArray = len(path) == 1 && path[0].Field == "" && path[0].Lower == nil &&
		s.typ.Elem != nil && !s.typ.IsDomain()
	return nil
}

// partChange is a value on its way into another.
type partChange struct {
	*Machine
	value types.Value
	from  *types.Type
	// owner, if set, is the variable whose array may be changed in place. done says that it has been.
	owner *slot
	done  bool
}

// within gives a copy of whole, which is of type t, with the value put in at the end of a path.
func (c *partChange) within(
	whole types.Value, t *types.Type, mod types.Mod, path []plsyntax.Step,
) (changed types.Value, err error) {
	switch base := t.Base(); {
	case len(path) == 0:
		return c.convert(c.value, c.from, t, mod)
	case path[0].Field != "":
		changed, err = c.inField(whole, base, path)
	case base == types.JSONB && len(path) == 1 && path[0].Lower == nil:
		changed, err = c.inJSON(whole, path[0].Upper)
	case base.Elem == nil:
		err = pgerr.New(pgerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t)
	default:
		changed, err = c.inArray(whole, base, mod, path)
	}
	if err != nil || !t.IsDomain() {
		return changed, err
	}
	return c.convert(changed, t.Base(), t, types.NoMod)
}

func (c *partChange) inField(whole types.Value, t *types.Type, path []plsyntax.Step) (_ types.Value, err error) {
	if t.Rep != types.RepRecord {
		return types.Null, pgerr.New(pgerr.DatatypeMismatch,
			`cannot assign to field "%s" because its type %s is not a composite type`, path[0].Field, t)
	}
	record := &types.Record{Fields: t.Fields, Values: make([]types.Value, len(t.Fields))}
	if old := types.As[*types.Record](whole); old != nil {
		record.Fields, record.Values = old.Fields, slices.Clone(old.Values)
	}
	i := slices.IndexFunc(record.Fields, func(f types.Field) bool { return f.Name == path[0].Field })
	if i < 0 {
		return types.Null, pgerr.New(pgerr.UndefinedColumn,
			`cannot assign to field "%s" because there is no such column in data type %s`, path[0].Field, t)
	}
	mod := types.NoMod
	if i < len(t.Fields) {
		mod = t.FieldMod(i)
	}
	record.Values[i], err = c.within(record.Values[i], record.Fields[i].Type, mod, path[1:])
	return types.Of(record), err
}

func (c *partChange) inArray(
	whole types.Value, t *types.Type, mod types.Mod, path []plsyntax.Step,
) (_ types.Value, err error) {
	lower, err := c.subscripts(path[0].Lower)
	if err != nil {
		return types.Null, err
	}
	upper, err := c.subscripts(path[0].Upper)
	if err != nil {
		return types.Null, err
	}
	part, partType := types.Null, t.Elem
	if len(lower) > 0 {
		partType = t
	}
	if len(path) > 1 {
		part = eval.ArrayPart(whole, lower, upper)
	}
	if part, err = c.within(part, partType, mod, path[1:]); err != nil {
		return types.Null, err
	}
	if c.owner != nil && c.owner.ownsArray && len(lower) == 0 && len(upper) == 1 {
		if c.done, err = c.setElement(c.owner, int(upper[0].Int()), part); c.done {
			return whole, err
		}
	}
	return eval.WithArrayPart(whole, t.Elem, lower, upper, part)
}

// subscripts gives NULL for an open end.
func (m *Machine) subscripts(list []*plsyntax.SQL) ([]types.Value, error) {
	return lists.Map(list, func(sql *plsyntax.SQL) (types.Value, error) {
		if sql == nil {
			return types.Null, nil
		}
		index, err := m.integer(sql, "array subscript in assignment")
		return types.Int(index), err
	})
}

func (c *partChange) inJSON(whole types.Value, subscripts []*plsyntax.SQL) (types.Value, error) {
	path, err := lists.Map(subscripts, func(sql *plsyntax.SQL) (types.Value, error) {
		return c.valueAs(sql, types.Text)
	})
	if err != nil {
		return types.Null, err
	}
	value, err := c.convert(c.value, c.from, types.JSONB, types.NoMod)
	if err != nil {
		return types.Null, err
	}
	return eval.Constant(&c.frame.Frame, &plan.Call{
		Func: c.frame.Functions().Lookup("", "jsonb_assign")[0], T: types.JSONB,
		Args: []plan.Expr{
			&plan.Const{Value: whole, T: types.JSONB},
			&plan.Const{Value: types.Of(types.NewArray(types.Text, path)), T: types.Text.Array},
			&plan.Const{Value: value, T: types.JSONB},
		},
	})
}
