package bind

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// polymorphism is what a call's polymorphic types stand for: anyelement and its kin, and anycompatible and its.
type polymorphism struct {
	exact, compatible family
	// binder is needed only to resolve.
	binder *binder
}

// family is one type, and a range type over it. Either is nil while undetermined.
type family struct{ element, single *types.Type }

// IsCompatibleFamily tells anycompatible and its kin from anyelement and its.
func IsCompatibleFamily(t *types.Type) bool {
	return t == types.AnyCompatible || t == types.AnyCompatibleArray || t == types.AnyCompatibleNonArray ||
		t == types.AnyCompatibleRange || t == types.AnyCompatibleMultirange
}

// StandsForRanges holds for the polymorphic types that no element can determine, as it may have many range types.
func StandsForRanges(t *types.Type) bool {
	return t == types.AnyRange || t == types.AnyCompatibleRange || standsForMultirange(t)
}

func standsForMultirange(t *types.Type) bool {
	return t == types.AnyMultirange || t == types.AnyCompatibleMultirange
}

func (p *polymorphism) familyOf(t *types.Type) *family {
	if IsCompatibleFamily(t) {
		return &p.compatible
	}
	return &p.exact
}

func (b *binder) polymorphism(wants, have []*types.Type) (p polymorphism, consistent bool) {
	p, consistent = inferPolymorphism(wants, have)
	p.binder = b
	return p, consistent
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
		case StandsForRanges(want):
			if t != types.Unknown && !p.familyOf(want).takeRange(want, t.Base()) {
				return p, false
			}
		case IsCompatibleFamily(want):
			compatible = append(compatible, t)
		case t == types.Unknown:
		case p.exact.element != nil && p.exact.element.OID != t.OID, want == types.AnyNonArray && t.Elem != nil:
			return p, false
		default:
			p.exact.element = t
		}
	}
	if !p.exact.agrees() || slices.Contains(wants, types.AnyEnum) &&
		(p.exact.element == nil || p.exact.element.Category != types.CategoryEnum) {
		return p, false
	}
	consistent = p.compatible.share(compatible, wants)
	return p, consistent
}

func (f *family) takeRange(want, t *types.Type) bool {
	if t.Range == nil || t.IsMultirange() != standsForMultirange(want) {
		return false
	}
	f.single = cmp.Or(f.single, t.Range.Single)
	return f.single.OID == t.Range.Single.OID
}

// agrees holds the element to the range's subtype. An operator's operands have lost their domains by now.
func (f *family) agrees() bool {
	if f.single == nil {
		return true
	}
	f.element = cmp.Or(f.element, f.single.Range.Subtype)
	return f.element.Base().OID == f.single.Range.Subtype.Base().OID
}

// share finds the element to which all of some types convert.
func (f *family) share(have, wants []*types.Type) bool {
	if f.single != nil {
		have = append(have, f.single.Range.Subtype)
	}
	if len(have) == 0 {
		return true
	}
	f.element = sharedType(have)
	return f.element != nil && f.agrees() &&
		(f.element.Elem == nil || !slices.Contains(wants, types.AnyCompatibleNonArray)) &&
		(f.element.Array != nil || !slices.Contains(wants, types.AnyCompatibleArray))
}

// resolve turns a declared type, other than Any, into a real one.
func (p polymorphism) resolve(t *types.Type, at int32) *types.Type {
	if !t.IsPolymorphic() {
		return t
	}
	actual := p.familyOf(t).element
	if StandsForRanges(t) {
		actual = p.familyOf(t).single
	}
	switch {
	case actual == nil:
		fail(pgerr.DatatypeMismatch, at, "could not determine polymorphic type because input has type unknown")
	case t == types.AnyArray || t == types.AnyCompatibleArray:
		return arrayOf(actual, at)
	case standsForMultirange(t):
		return p.binder.multirangeOf(actual, at)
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
	p, _ := b.polymorphism(c.wants, typesOf(args))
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
	return b.collated(call, at)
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
