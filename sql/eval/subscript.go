package eval

import (
	"iter"
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// maxGrownElements bounds the array that assigning to a far subscript can make.
const maxGrownElements = 1 << 22

func (c *compiler) subscript(e *plan.Subscript) Node {
	given := slices.Concat(e.Lower, e.Upper)
	elem := e.Array.Type().Elem
	operands := slices.Concat([]plan.Expr{e.Array, e.Assign}, given)
	return c.rowwise(operands, e.T, func(args []types.Value) (types.Value, error) {
		assigned, bounds := args[1], args[2:]
		for i, bound := range bounds {
			if given[i] == nil || !bound.IsNull() {
				continue
			}
			if e.Assign != nil {
				return types.Null, pgerr.New(pgerr.NullValueNotAllowed,
					"array subscript in assignment must not be null")
			}
			return types.Null, nil
		}
		lower, upper := bounds[:len(e.Lower)], bounds[len(e.Lower):]
		if e.Assign != nil {
			return WithArrayPart(args[0], elem, lower, upper, assigned)
		}
		return ArrayPart(args[0], lower, upper), nil
	})
}

// ArrayPart reads an element, or with lower bounds a slice. A NULL bound is an open end.
func ArrayPart(whole types.Value, lower, upper []types.Value) types.Value {
	switch array := types.As[*types.Array](whole); {
	case array == nil:
		return types.Null
	case len(lower) > 0:
		return types.Of(slice(array, lower, upper))
	default:
		return element(array, upper)
	}
}

// WithArrayPart gives an array in which what ArrayPart reads is replaced.
func WithArrayPart(
	whole types.Value, elem *types.Type, lower, upper []types.Value, part types.Value,
) (types.Value, error) {
	switch array, isSlice := orEmpty(types.As[*types.Array](whole), elem), len(lower) > 0; {
	case isSlice && part.IsNull():
		return whole, nil
	case isSlice:
		return assign(array, lower, upper, types.As[*types.Array](part).Values)
	case len(array.Dims) > len(upper):
		return types.Null, errSubscriptCount()
	default:
		return assign(array, upper, upper, []types.Value{part})
	}
}

func orEmpty(array *types.Array, elem *types.Type) *types.Array {
	if array == nil {
		return &types.Array{Elem: elem}
	}
	return array
}

func errSubscriptCount() error {
	return pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
}

func element(array *types.Array, subscripts []types.Value) types.Value {
	if len(subscripts) != len(array.Dims) {
		return types.Null
	}
	offset := 0
	for d, dim := range array.Dims {
		index := int(subscripts[d].Int()) - dim.Lower
		if index < 0 || index >= dim.Len {
			return types.Null
		}
		offset = offset*dim.Len + index
	}
	return array.Values[offset]
}

// boxOf is the part that subscripts name. An end that is NULL or not given is the array's own.
func boxOf(dims []types.Dim, lower, upper []types.Value) []types.Dim {
	box := slices.Clone(dims)
	for d := range upper {
		first, last := dims[d].Lower, dims[d].Lower+dims[d].Len-1
		if !lower[d].IsNull() {
			first = int(lower[d].Int())
		}
		if !upper[d].IsNull() {
			last = int(upper[d].Int())
		}
		box[d] = types.Dim{Lower: first, Len: last - first + 1}
	}
	return box
}

// offsets yields where each element of box is stored in an array of dims, which contains it.
func offsets(dims, box []types.Dim) iter.Seq[int] {
	return func(yield func(int) bool) {
		var walk func(d, offset int) bool
		walk = func(d, offset int) bool {
			if d == len(dims) {
				return yield(offset)
			}
			for i := range box[d].Len {
				if !walk(d+1, offset*dims[d].Len+box[d].Lower-dims[d].Lower+i) {
					return false
				}
			}
			return true
		}
		walk(0, 0)
	}
}

func slice(array *types.Array, lower, upper []types.Value) *types.Array {
	part := &types.Array{Elem: array.Elem}
	if len(upper) > len(array.Dims) {
		return part
	}
	box := boxOf(array.Dims, lower, upper)
	for d, dim := range array.Dims {
		first, end := max(box[d].Lower, dim.Lower), min(box[d].Lower+box[d].Len, dim.Lower+dim.Len)
		box[d] = types.Dim{Lower: first, Len: end - first}
		if end <= first {
			return part
		}
	}
	for offset := range offsets(array.Dims, box) {
		part.Values = append(part.Values, array.Values[offset])
	}
	for _, dim := range box {
		part.Dims = append(part.Dims, types.Dim{Lower: 1, Len: dim.Len})
	}
	return part
}

// assign copies an array with a part of it replaced.
func assign(array *types.Array, lower, upper, values []types.Value) (types.Value, error) {
	dims := array.Dims
	if len(dims) == 0 {
		if slices.ContainsFunc(lower, types.Value.IsNull) || slices.ContainsFunc(upper, types.Value.IsNull) {
			return types.Null, pgerr.New(pgerr.ArraySubscriptError,
				"array slice subscript must provide both boundaries")
		}
		dims = make([]types.Dim, len(upper))
	}
	if len(upper) > len(dims) {
		return types.Null, errSubscriptCount()
	}
	box, size := boxOf(dims, lower, upper), 1
	for _, dim := range box {
		if dim.Len <= 0 {
			return types.Null, pgerr.New(pgerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
		}
		size *= dim.Len
		if size > len(values) {
			return types.Null, pgerr.New(pgerr.ArraySubscriptError, "source array too small")
		}
	}
	if len(array.Dims) == 0 {
		return types.Of(&types.Array{Elem: array.Elem, Dims: box, Values: slices.Clone(values[:size])}), nil
	}
	result, err := copyToCover(array, box)
	if err != nil {
		return types.Null, err
	}
	for offset := range offsets(result.Dims, box) {
		result.Values[offset], values = values[0], values[1:]
	}
	return types.Of(result), nil
}

// copyToCover copies an array, padded with NULLs to contain box. Only one dimension can grow.
func copyToCover(array *types.Array, box []types.Dim) (*types.Array, error) {
	dims, size := slices.Clone(array.Dims), 1
	for d, dim := range dims {
		first, end := min(box[d].Lower, dim.Lower), max(box[d].Lower+box[d].Len, dim.Lower+dim.Len)
		dims[d] = types.Dim{Lower: first, Len: end - first}
		if dims[d] != dim && len(dims) > 1 {
			return nil, pgerr.New(pgerr.ArraySubscriptError, "array subscript out of range")
		}
		size *= dims[d].Len
	}
	if size > max(maxGrownElements, len(array.Values)) {
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)",
			maxGrownElements)
	}
	values := make([]types.Value, size)
	copy(values[array.Dims[0].Lower-dims[0].Lower:], array.Values)
	return &types.Array{Elem: array.Elem, Dims: dims, Values: values}, nil
}
