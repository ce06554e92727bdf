package bind

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// polymorphism is what a call's polymorphic types stand for. Either is nil while undetermined.
type polymorphism struct{ element, compatible *types.Type }

// IsCompatibleFamily tells anycompatible and its kin from anyelement and its. Each family stands for one type.
func IsCompatibleFamily(t *types.Type) bool {
	return t == types.AnyCompatible || t == types.AnyCompatibleArray || t == types.AnyCompatibleNonArray
}

// inferPolymorphism fails if the arguments disagree or are of the wrong kind.
func inferPolymorphism(wants, have []*types.Type) (p polymorphism, consistent bool) {
	var compatible []*types.Type
	for i, want := range wants {
		t := have[i]
		if want == types.AnyCompatibleArray || want == types.AnyArray {
			if t != types.Unknown {
				t = t.Elem
			}
		}
		switch {
		case !want.IsPolymorphic() || want == types.Any:
		case t == nil:
			return p, false
		case IsCompatibleFamily(want):
			compatible = append(compatible, t)
		case t == types.Unknown:
		case p.element != nil && p.element.OID != t.OID, want == types.AnyNonArray && t.Elem != nil:
			return p, false
		default:
			p.element = t
		}
	}
	if slices.Contains(wants, types.AnyEnum) && (p.element == nil || p.element.Category != types.CategoryEnum) {
		return p, false
	}
	if len(compatible) == 0 {
		return p, true
	}
	p.compatible = sharedType(compatible)
	if p.compatible != nil && p.compatible.Elem != nil && slices.Contains(wants, types.AnyCompatibleNonArray) {
		return p, false
	}
	return p, p.compatible != nil && (p.compatible.Array != nil || !slices.Contains(wants, types.AnyCompatibleArray))
}

// resolve turns a declared type, other than Any, into a real one.
func (p polymorphism) resolve(t *types.Type, at int32) *types.Type {
	if !t.IsPolymorphic() {
		return t
	}
	actual := p.element
	if IsCompatibleFamily(t) {
		actual = p.compatible
	}
	if actual == nil {
		fail(pgerr.DatatypeMismatch, at, "could not determine polymorphic type because input has type unknown")
	}
	if t == types.AnyArray || t == types.AnyCompatibleArray {
		return arrayOf(actual, at)
	}
	return actual
}

// invocation is a chosen function with its arguments converted and in order.
type invocation struct {
	function *builtin.Function
	args     []plan.Expr
	result   *types.Type
	columns  []types.Field
}

func (b *binder) invoke(c candidate, args []plan.Expr, at int32) invocation {
	function := c.function
	p, _ := inferPolymorphism(c.wants, typesOf(args))
	call := invocation{function: function, args: make([]plan.Expr, max(len(args), len(function.Args)))}
	for i, arg := range args {
		slot := c.slot(i)
		if want := c.wants[i]; want == types.Any || want == types.AnyArray && arg.Type().Elem != nil ||
			want == types.Row && arg.Type().Rep == types.RepRecord {
			call.args[slot] = bare(b.known(arg))
		} else {
			call.args[slot] = b.implicitly(arg, p.resolve(want, at))
		}
	}
	for slot, arg := range call.args {
		if arg == nil {
			call.args[slot] = b.parameterDefault(function, slot, p.resolve(function.Args[slot], at))
		}
	}
	call.result = p.resolve(function.Result, at)
	call.columns = p.resolveFields(function.Columns, at)
	return call
}

func (p polymorphism) resolveFields(fields []types.Field, at int32) (resolved []types.Field) {
	for _, f := range fields {
		resolved = append(resolved, types.Field{Name: f.Name, Type: p.resolve(f.Type, at)})
	}
	return resolved
}

func (call invocation) expr() *plan.Call {
	return &plan.Call{Func: call.function, Args: call.args, T: call.result}
}
