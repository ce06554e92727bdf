package builtin

import (
	"fmt"
	"math"
	"slices"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() { register(arrayShapeFunctions, arrayJoiners, arraySearches) }

func arrayArg(v types.Value) *types.Array { return types.As[*types.Array](v) }

// arrayWith makes a one-dimensional array of other values, whose subscripts start where a's do.
func arrayWith(a *types.Array, values []types.Value) (types.Value, error) {
	result := types.NewArray(a.Elem, values)
	if len(a.Dims) > 0 && len(values) > 0 {
		result.Dims[0].Lower = a.Dims[0].Lower
	}
	return types.Of(result), checkArrayDims(result.Dims)
}

func checkArrayDims(dims []types.Dim) error {
	count := 1
	for _, dim := range dims {
		count *= dim.Len
		if dim.Len < 0 || count > types.MaxArrayValues {
			return pgerr.New(pgerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)",
				types.MaxArrayValues)
		}
		if dim.Lower+dim.Len > math.MaxInt32 {
			return pgerr.New(pgerr.ProgramLimitExceeded, "array lower bound is too large: %d", dim.Lower)
		}
	}
	return valuesize.Check(count * types.BoxBytes)
}

var arrayShapeFunctions = []Function{
	fn("cardinality", types.Int4, pure(func(a *types.Array) int64 { return int64(len(a.Values)) }), types.AnyArray),
	fn("array_ndims", types.Int4, ofDims(func(dims []types.Dim) types.Value { return types.Int(len(dims)) }),
		types.AnyArray),
	fn("array_dims", types.Text, ofDims(func(dims []types.Dim) types.Value {
		var text []byte
		for _, dim := range dims {
			text = fmt.Appendf(text, "[%d:%d]", dim.Lower, dim.Lower+dim.Len-1)
		}
		return types.Of(string(text))
	}), types.AnyArray),
	fn("array_length", types.Int4, ofDim(func(dim types.Dim) int { return dim.Len }), types.AnyArray, types.Int4),
	fn("array_lower", types.Int4, ofDim(func(dim types.Dim) int { return dim.Lower }), types.AnyArray, types.Int4),
	fn("array_upper", types.Int4, ofDim(func(dim types.Dim) int { return dim.Lower + dim.Len - 1 }),
		types.AnyArray, types.Int4),
	fn("array_fill", types.AnyArray, OnValues(fillArray), types.AnyElement, types.Int4.Array).seesNull(),
	fn("array_fill", types.AnyArray, OnValues(fillArray), types.AnyElement, types.Int4.Array,
		types.Int4.Array).seesNull(),
	rowsFn("unnest", types.AnyElement, func(_ *Call, args []types.Value) (Generator, error) {
		return eachValue(arrayArg(args[0]).Values), nil
	}, types.AnyArray),
	rowsFn("generate_subscripts", types.Int4, generateSubscripts, types.AnyArray, types.Int4, types.Bool).
		defaults(types.Of(false)),
}

// ofDims gives NULL for an empty array.
func ofDims(describe func(dims []types.Dim) types.Value) Scalar {
	return OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		if dims := arrayArg(args[0]).Dims; len(dims) > 0 {
			return describe(dims), nil
		}
		return types.Null, nil
	})
}

// ofDim gives NULL for a dimension that the array lacks.
func ofDim(describe func(dim types.Dim) int) Scalar {
	return OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		if dim := chosenDim(args); dim.Len > 0 {
			return types.Int(describe(dim)), nil
		}
		return types.Null, nil
	})
}

func chosenDim(args []types.Value) types.Dim {
	if dims, n := arrayArg(args[0]).Dims, int(args[1].Int()); n >= 1 && n <= len(dims) {
		return dims[n-1]
	}
	return types.Dim{}
}

func eachValue(values []types.Value) Generator {
	return EachOf(values, func(out []*types.Vector, v types.Value) { out[0].Append(v) })
}

func generateSubscripts(_ *Call, args []types.Value) (Generator, error) {
	dim := chosenDim(args)
	subscripts := make([]types.Value, dim.Len)
	for i := range subscripts {
		subscripts[i] = types.Int(dim.Lower + i)
	}
	if reverse := args[2].Bool(); reverse {
		slices.Reverse(subscripts)
	}
	return eachValue(subscripts), nil
}

func fillArray(call *Call, args []types.Value) (types.Value, error) {
	for _, arg := range args[1:] {
		if arg.IsNull() || slices.ContainsFunc(arrayArg(arg).Values, types.Value.IsNull) {
			return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "dimension values cannot be null")
		}
		if len(arrayArg(arg).Dims) > 1 || len(arrayArg(arg).Values) != len(arrayArg(args[1]).Values) {
			return types.Null, pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
		}
	}
	lengths := arrayArg(args[1]).Values
	if len(lengths) > types.MaxArrayDims {
		return types.Null, pgerr.New(pgerr.ProgramLimitExceeded,
			"number of array dimensions (%d) exceeds the maximum allowed (%d)", len(lengths), types.MaxArrayDims)
	}
	dims, count := make([]types.Dim, len(lengths)), min(len(lengths), 1)
	for i, length := range lengths {
		dims[i], count = types.Dim{Lower: 1, Len: int(length.Int())}, count*int(length.Int())
		if len(args) > 2 {
			dims[i].Lower = int(arrayArg(args[2]).Values[i].Int())
		}
	}
	if err := checkArrayDims(dims); err != nil || count == 0 {
		return types.Of(types.NewArray(call.Args[0], nil)), err
	}
	if err := valuesize.Reserve(count * args[0].Bytes()); err != nil {
		return types.Null, err
	}
	return types.Of(&types.Array{Elem: call.Args[0], Dims: dims, Values: slices.Repeat(args[:1], count)}), nil
}

var arrayJoiners = []Function{
	fn("array_append", types.AnyCompatibleArray, addElement(0, 1), types.AnyCompatibleArray,
		types.AnyCompatible).seesNull(),
	fn("array_prepend", types.AnyCompatibleArray, addElement(1, 0), types.AnyCompatible,
		types.AnyCompatibleArray).seesNull(),
	fn("array_cat", types.AnyCompatibleArray, OnValues(concatArrays), types.AnyCompatibleArray,
		types.AnyCompatibleArray).seesNull(),
	fn("||", types.AnyCompatibleArray, addElement(0, 1), types.AnyCompatibleArray, types.AnyCompatible).seesNull(),
	fn("||", types.AnyCompatibleArray, addElement(1, 0), types.AnyCompatible, types.AnyCompatibleArray).seesNull(),
	fn("||", types.AnyCompatibleArray, OnValues(concatArrays), types.AnyCompatibleArray,
		types.AnyCompatibleArray).seesNull(),
}

// addElement takes the positions of its two arguments, which are also their order in the result.
func addElement(array, element int) Scalar {
	return OnValues(func(call *Call, args []types.Value) (types.Value, error) {
		a := arrayArg(args[array])
		if a == nil {
			a = types.NewArray(call.Args[element], nil)
		}
		if len(a.Dims) > 1 {
			return types.Null, pgerr.New(pgerr.DataException, "argument must be empty or one-dimensional array")
		}
		var parts [2][]types.Value
		parts[array], parts[element] = a.Values, args[element:element+1]
		return arrayWith(a, slices.Concat(parts[:]...))
	})
}

// concatArrays joins along the outermost dimension. An array with one dimension fewer is one more row.
func concatArrays(_ *Call, args []types.Value) (types.Value, error) {
	a, b := arrayArg(args[0]), arrayArg(args[1])
	switch {
	case b == nil, a != nil && len(b.Dims) == 0:
		return args[0], nil
	case a == nil || len(a.Dims) == 0:
		return args[1], nil
	}
	dims, row, added := slices.Clone(a.Dims), b.Dims, 1
	switch len(a.Dims) - len(b.Dims) {
	case 0:
		row, added = b.Dims[1:], b.Dims[0].Len
	case -1:
		dims, row = slices.Clone(b.Dims), a.Dims
	}
	if !slices.Equal(dims[1:], row) {
		return types.Null, pgerr.New(pgerr.ArraySubscriptError, "cannot concatenate incompatible arrays")
	}
	dims[0].Len += added
	if err := checkArrayDims(dims); err != nil {
		return types.Null, err
	}
	return types.Of(&types.Array{Elem: a.Elem, Dims: dims, Values: slices.Concat(a.Values, b.Values)}), nil
}

var arraySearches = []Function{
	fn("@>", types.Bool, interruptible(arrayContains), types.AnyArray, types.AnyArray),
	fn("<@", types.Bool, interruptible(func(stop Interruption, a, b *types.Array) (bool, error) {
		return arrayContains(stop, b, a)
	}), types.AnyArray, types.AnyArray),
	fn("&&", types.Bool, interruptible(arraysOverlap), types.AnyArray, types.AnyArray),
	searchFn("array_position", types.Int4, arrayPosition),
	searchFn("array_position", types.Int4, arrayPosition, types.Int4),
	searchFn("array_positions", types.Int4.Array, arrayPositions),
	searchFn("array_remove", types.AnyCompatibleArray, arrayRemove),
	searchFn("array_replace", types.AnyCompatibleArray, arrayReplace, types.AnyCompatible),
}

// arrayHolds never finds NULL.
func arrayHolds(a *types.Array, wanted types.Value) bool {
	return !wanted.IsNull() && slices.ContainsFunc(a.Values, func(v types.Value) bool {
		return !v.IsNull() && a.Elem.Compare(v, wanted) == 0
	})
}

func arrayContains(stop Interruption, a, b *types.Array) (bool, error) {
	if !a.Elem.Ordered() {
		return false, errUnordered(a.Elem)
	}
	return !slices.ContainsFunc(b.Values, func(v types.Value) bool {
		return stop() != nil || !arrayHolds(a, v)
	}), stop()
}

func arraysOverlap(stop Interruption, a, b *types.Array) (bool, error) {
	if !a.Elem.Ordered() {
		return false, errUnordered(a.Elem)
	}
	return slices.ContainsFunc(b.Values, func(v types.Value) bool { return stop() != nil || arrayHolds(a, v) }), stop()
}

// arraySearch acts on the elements that match a value, as IS NOT DISTINCT FROM has it.
type arraySearch func(a *types.Array, matches func(types.Value) bool, more []types.Value) (types.Value, error)

func searchFn(name string, result *types.Type, search arraySearch, more ...*types.Type) Function {
	return fn(name, result, OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		a, wanted := arrayArg(args[0]), args[1]
		if a == nil {
			return types.Null, nil
		}
		if !a.Elem.Ordered() {
			return types.Null, errUnordered(a.Elem)
		}
		return search(a, func(v types.Value) bool {
			return v.IsNull() == wanted.IsNull() && (v.IsNull() || a.Elem.Compare(v, wanted) == 0)
		}, args[2:])
	}), append([]*types.Type{types.AnyCompatibleArray, types.AnyCompatible}, more...)...).seesNull()
}

func matchingSubscripts(a *types.Array, matches func(types.Value) bool) (subscripts []types.Value, err error) {
	if len(a.Dims) > 1 {
		return nil, pgerr.Unsupported("searching for elements in multidimensional arrays")
	}
	for i, v := range a.Values {
		if matches(v) {
			subscripts = append(subscripts, types.Int(a.Dims[0].Lower+i))
		}
	}
	return subscripts, nil
}

func arrayPosition(a *types.Array, matches func(types.Value) bool, start []types.Value) (types.Value, error) {
	if len(start) > 0 && start[0].IsNull() {
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "initial position must not be null")
	}
	subscripts, err := matchingSubscripts(a, matches)
	for _, subscript := range subscripts {
		if len(start) == 0 || subscript.Int() >= start[0].Int() {
			return subscript, nil
		}
	}
	return types.Null, err
}

func arrayPositions(a *types.Array, matches func(types.Value) bool, _ []types.Value) (types.Value, error) {
	subscripts, err := matchingSubscripts(a, matches)
	return types.Of(types.NewArray(types.Int4, subscripts)), err
}

func arrayRemove(a *types.Array, matches func(types.Value) bool, _ []types.Value) (types.Value, error) {
	if len(a.Dims) > 1 {
		return types.Null, pgerr.Unsupported("removing elements from multidimensional arrays")
	}
	return arrayWith(a, slices.DeleteFunc(slices.Clone(a.Values), matches))
}

func arrayReplace(a *types.Array, matches func(types.Value) bool, replacement []types.Value) (types.Value, error) {
	values, replaced := slices.Clone(a.Values), 0
	for i, v := range values {
		if matches(v) {
			values[i], replaced = replacement[0], replaced+1
		}
	}
	return types.Of(&types.Array{
		Elem: a.Elem, Dims: a.Dims, Values: values,
	}), valuesize.Check(replaced * replacement[0].Bytes())
}
