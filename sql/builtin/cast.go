package builtin

import (
	"sync"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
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

// SizedCastFn declares a cast whose outcome depends on the modifier of its result, as that of 5::bit(3) does.
func SizedCastFn(from, to *types.Type, context CastContext, sized func(mod types.Mod) Scalar) Function {
	function := castFn(from, to, context, sized(types.NoMod))
	function.Sized = sized
	return function
}

// FunctionFor is the cast's Function where the result has a modifier.
func (c Cast) FunctionFor(mod types.Mod) *Function {
	if c.Function == nil || c.Function.Sized == nil {
		return c.Function
	}
	function := *c.Function
	function.Scalar = function.Sized(mod)
	return &function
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
// as its elements do, and anything converts to and from the string types by its text form. A domain converts
// as its base does: its modifier and its constraints are the binder's to add.
func FindCast(from, to *types.Type) (Cast, bool) {
	if cast, ok := castsByType()[[2]types.OID{from.OID, to.OID}]; ok {
		return cast, true
	}
	switch {
	case from.OID == to.OID:
		return Cast{From: from, To: to, Context: Implicit}, true
	case from.IsDomain() || to.IsDomain():
		return FindCast(from.Base(), to.Base())
	case from.IsComposite() && to == types.Row,
		from.IsArray() && from.Elem.IsComposite() && to == types.Row.Array:
		return Cast{From: from, To: to, Context: Implicit}, true
	case from == types.Row && to.IsComposite():
		return derivedCast(castFn(from, to, Implicit, PerCall(toComposite)).stable()), true
	case to.IsMultirange() && to.Range.Single.OID == from.OID:
		return Cast{From: from, To: to, Context: Explicit}, true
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
	if to.Category == types.CategoryDateTime || to.Range != nil && function.Volatility == Zoned {
		function.Volatility = Stable // the text may be "now" or "today"
	}
	return derivedCast(function)
}

// textVolatility says on what a type's text form depends.
func textVolatility(t *types.Type) Volatility {
	switch t = t.Base(); {
	case t.Elem != nil:
		return textVolatility(t.Elem)
	case t.Range != nil:
		return textVolatility(t.Range.Subtype)
	case t.IsReg() || t.Rep == types.RepRecord:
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
	if each.Sized != nil {
		function.Sized = func(mod types.Mod) Scalar { return eachElement(each.Sized(mod)) }
	}
	return derivedCast(function), true
}

// eachElement applies a function of one value to every element of an array.
func eachElement(scalar Scalar) Scalar {
	return PerCall(func(call *Call) Scalar {
		from, to := call.Args[0].Elem.Base(), call.Result.Elem.Base()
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
			return &types.Array{Elem: call.Result.Elem, Dims: array.Dims, Values: values}, nil
		})
	})
}

// Fitter returns the function that makes values of a type meet a modifier. In an array of a domain,
// the modifier is that of the domain's base.
func Fitter(t *types.Type, mod types.Mod, explicit bool) *Function {
	fit := OnValues(func(call *Call, args []types.Value) (types.Value, error) {
		return call.Result.Fit(args[0], mod, explicit)
	})
	if t.IsArray() && t.Elem.IsDomain() {
		fit = eachElement(fit)
	}
	return new(fn(t.Name, t, fit, t))
}

// toComposite converts rows whose fields could not be known until now, each field as by assignment.
func toComposite(call *Call) Scalar {
	to := call.Result
	return Unary(func(record *types.Record) (*types.Record, error) {
		if len(record.Values) != len(to.Fields) {
			return nil, ErrFieldCount(to, len(record.Values), -1)
		}
		converted := &types.Record{Fields: to.Fields, Values: make([]types.Value, len(to.Fields))}
		for i, field := range to.Fields {
			value, err := assignValue(call.Env, record.Values[i], record.Fields[i].Type, field.Type.Base())
			if err == nil {
				converted.Values[i], err = field.Type.Base().Fit(value, field.Type.BaseMod(to.FieldMod(i)), false)
			}
			if err != nil {
				return nil, err
			}
		}
		return converted, nil
	})
}

// ErrFieldCount refuses to make a composite type of a row with another number of fields.
func ErrFieldCount(to *types.Type, count int, at int32) error {
	refusal := pgerr.New(pgerr.CannotCoerce, "cannot cast type record to %s", to).At(at)
	if count < len(to.Fields) {
		return refusal.WithDetail("Input has too few columns.")
	}
	return refusal.WithDetail("Input has too many columns.")
}

func assignValue(env Env, value types.Value, from, to *types.Type) (types.Value, error) {
	cast, found := FindCast(from, to)
	switch {
	case value.IsNull() || found && cast.Function == nil:
		return value, nil
	case !found:
		return types.Null, pgerr.New(pgerr.CannotCoerce, "cannot cast type %s to %s", from, to)
	}
	in, out := types.NewVector(from.Base()), types.NewVector(to)
	in.Append(value)
	out.Reset(1)
	kernel := cast.Function.Scalar(&Call{Args: []*types.Type{in.Type}, Result: to, Env: env})
	err := kernel([]*types.Vector{in}, types.All(1), out)
	return out.Get(0), err
}
