package plpgsql

import (
	"cmp"
	"math"
	"slices"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/routine/plsyntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Values are immutable, so changing an array copies it. But a variable that has just been given such a copy owns it
// until something else may point at it, and till then it is changed in place. So filling an array takes linear time.

// appendage is the second half of an expression that appends an element to a variable.
type appendage struct {
	array   *slot
	element *eval.Single
}

func (t *text) appendageOf(e plan.Expr) appendage {
	call, _ := e.(*plan.Call)
	if call == nil || call.Func.ID != 0 || call.Func.Name != "||" && call.Func.Name != "array_append" {
		return appendage{}
	}
	array, _ := call.Args[0].(*plan.Param)
	element := call.Args[1].Type()
	if array == nil || t.uses[array.Index].field != "" || array.T.Elem != element || element.Rep == types.RepArray ||
		plan.Contains(call.Args[1], mayKeepArray) {
		return appendage{}
	}
	return appendage{t.uses[array.Index].slot, eval.CompileSingle(&t.machine.frame.Frame, call.Args[1])}
}

func mayKeepArray(e plan.Expr) bool {
	call, isCall := e.(*plan.Call)
	_, isQuantified := e.(*plan.Quantified)
	return isQuantified || isCall && call.Func.ID != 0
}

// assignment is target := value.
func (m *Machine) assignment(statement *plsyntax.Assign) error {
	t, s := &m.texts[statement.Value.ID], &m.slots[statement.Target.Variable.Slot]
	appends := t.appends.array == s && statement.Target.Path == nil && s.Mod == types.NoMod && !s.typ.IsDomain()
	if appends && s.ownsArray && t.stamp == m.frame.Stamp() && t.gather() {
		if err := t.appends.element.Eval(t.args, &t.value); err != nil {
			return err
		}
		dim := types.As[*types.Array](s.value).Dims[0]
		s.ownsArray = true
		if done, err := m.setElement(s, dim.Lower+dim.Len, t.value); done {
			return err
		}
	}
	if _, err := m.evaluate(statement.Value); err != nil {
		return err
	}
	if appends && t.appends.array == s && !t.value.IsNull() {
		array := types.As[*types.Array](t.value)
		own := &types.Array{Elem: array.Elem, Dims: slices.Clone(array.Dims), Values: slices.Clone(array.Values)}
		err := m.store(s, new(types.Of(own)), s.typ)
		s.ownsArray = err == nil
		return err
	}
	return m.assign(statement.Target, &t.value, t.typ)
}

// setElement changes or appends an element of a variable's own array.
func (m *Machine) setElement(s *slot, subscript int, value types.Value) (done bool, err error) {
	array := types.As[*types.Array](s.value)
	if len(array.Dims) != 1 {
		return false, nil
	}
	i := subscript - array.Dims[0].Lower
	if i < 0 || i > len(array.Values) || i >= types.MaxArrayValues || subscript == math.MaxInt32 {
		return false, nil
	}
	bytes := value.Bytes() + s.charged
	if s.charged == 0 {
		bytes += s.value.Bytes()
	}
	if i < len(array.Values) {
		bytes -= array.Values[i].Bytes()
	}
	if err := cmp.Or(valuesize.Check(bytes), m.charge(s, bytes)); err != nil {
		return true, err
	}
	if i == len(array.Values) {
		array.Values, array.Dims[0].Len = append(array.Values, value), i+1
	}
	array.Values[i] = value
	return true, nil
}
