package builtin

import (
	"sync"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/types"
)

// CastContext is the least deliberate setting in which a cast applies.
type CastContext uint8

// The contexts. A cast that applies in one also applies in the later ones.
const (
	Implicit   CastContext = iota + 1 // anywhere, such as for a function's argument
	Assignment                        // when storing into a column
	Explicit                          // only when written out
)

// Cast turns values of one type into another.
type Cast struct {
	From, To *types.Type
	Context  CastContext
	// Function is nil when the value stays as it is.
	Function *Function
}

// Casts lists the declared casts, as pg_cast does. FindCast derives others by rule.
func Casts() []Cast {
	var casts []Cast
	for i := range declared {
		function := &declared[i]
		if function.Cast == 0 {
			continue
		}
		cast := Cast{From: function.Args[0], To: function.Result, Context: function.Cast}
		if !function.isRelabel() {
			cast.Function = function
		}
		casts = append(casts, cast)
	}
	return casts
}

var castsByType = sync.OnceValue(func() map[[2]types.OID]Cast {
	index := map[[2]types.OID]Cast{}
	for _, cast := range Casts() {
		index[[2]types.OID{cast.From.OID, cast.To.OID}] = cast
	}
	return index
})

// FindCast finds the way from one type to another. Beyond the declared casts, an array converts
// as its elements do, and anything converts to and from the string types by its text form.
func FindCast(from, to *types.Type) (Cast, bool) {
	if cast, ok := castsByType()[[2]types.OID{from.OID, to.OID}]; ok {
		return cast, true
	}
	switch {
	case from.OID == to.OID:
		return Cast{From: from, To: to, Context: Implicit}, true
	case from == types.Unknown:
		return castThroughText(from, to, Implicit), true
	case from.Elem != nil && to.Elem != nil && to.Elem.Array == to:
		return findArrayCast(from, to)
	case to.Category == types.CategoryString:
		return castThroughText(from, to, Assignment), true
	case from.Category == types.CategoryString:
		return castThroughText(from, to, Explicit), true
	}
	return Cast{}, false
}

func derivedCast(function Function) Cast {
	return Cast{From: function.Args[0], To: function.Result, Context: function.Cast, Function: &function}
}

func castThroughText(from, to *types.Type, context CastContext) Cast {
	function := castFn(from, to, context, throughText)
	function.Volatility = max(textVolatility(from), textVolatility(to))
	if to.Category == types.CategoryDateTime {
		function.Volatility = Stable // the text may be "now" or "today"
	}
	return derivedCast(function)
}

// textVolatility says on what a type's text form depends.
func textVolatility(t *types.Type) Volatility {
	switch {
	case t.Elem != nil:
		return textVolatility(t.Elem)
	case t.IsReg() || t == types.Row:
		return Stable
	case t.Category == types.CategoryDateTime || t == types.Interval || t.Category == types.CategoryEnum:
		return Zoned
	}
	return Immutable
}

func throughText(call *Call) Kernel {
	var text []byte
	return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
		for _, i := range rows {
			text = args[0].AppendText(call.Env, text[:0], int(i))
			if err := out.Parse(call.Env, int(i), string(text)); err != nil {
				return err
			}
		}
		return nil
	}
}

func findArrayCast(from, to *types.Type) (Cast, bool) {
	element, ok := FindCast(from.Elem, to.Elem)
	if !ok {
		return Cast{}, false
	}
	each := Function{Scalar: unchanged}
	if element.Function != nil {
		each = *element.Function
	}
	function := castFn(from, to, element.Context, eachElement(each.Scalar))
	function.Volatility = each.Volatility
	return derivedCast(function), true
}

// eachElement applies a function of one value to every element of an array.
func eachElement(scalar Scalar) Scalar {
	return PerCall(func(call *Call) Scalar {
		from, to := call.Args[0].Elem, call.Result.Elem
		kernel := scalar(&Call{Args: []*types.Type{from}, Result: to, Env: call.Env})
		args, out := []*types.Vector{types.NewVector(from)}, types.NewVector(to)
		return Unary(func(array *types.Array) (*types.Array, error) {
			values, bytes := make([]types.Value, len(array.Values)), 0
			for i, value := range array.Values {
				if value.IsNull() {
					continue
				}
				args[0].Fill(1, value)
				out.Reset(1)
				if err := kernel(args, types.All(1), out); err != nil {
					return nil, err
				}
				values[i] = out.Get(0)
				bytes += values[i].Bytes()
				if err := valuesize.Check(bytes); err != nil {
					return nil, err
				}
			}
			return &types.Array{Elem: to, Dims: array.Dims, Values: values}, nil
		})
	})
}

// Fitter returns the function that makes values of a type meet a modifier.
func Fitter(t *types.Type, mod types.Mod, explicit bool) *Function {
	fit := OnValues(func(_ *Call, args []types.Value) (types.Value, error) { return t.Fit(args[0], mod, explicit) })
	return new(fn(t.Name, t, fit, t))
}
