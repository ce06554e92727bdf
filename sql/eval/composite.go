package eval

import (
	"slices"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// maxDimensions is PostgreSQL's limit for an array.
const maxDimensions = 6

func (c *compiler) makeRow(e *plan.MakeRow) Node {
	return c.rowwise(e.Args, e.Type(), func(args []types.Value) (types.Value, error) {
		return types.Of(&types.Record{Fields: e.Fields, Values: slices.Clone(args)}), nil
	})
}

func (c *compiler) field(e *plan.Field) Node {
	return c.rowwise([]plan.Expr{e.Arg}, e.T, func(args []types.Value) (types.Value, error) {
		if args[0].IsNull() {
			return types.Null, nil
		}
		record := types.As[*types.Record](args[0])
		if e.Index >= len(record.Fields) || record.Fields[e.Index].Type.Rep != e.T.Rep {
			return types.Null, pgerr.New(pgerr.DatatypeMismatch, "row value has no field %d of type %s", e.Index+1,
				e.T.Display)
		}
		return record.Values[e.Index], nil
	})
}

func (c *compiler) makeArray(e *plan.MakeArray) Node {
	nested := len(e.Args) > 0 && e.Args[0].Type().Rep == types.RepArray && e.Args[0].Type().OID != e.T.Elem.OID
	return c.rowwise(e.Args, e.T, func(args []types.Value) (types.Value, error) {
		if nested {
			return Stack(e.T.Elem, args)
		}
		return types.Of(types.NewArray(e.T.Elem, slices.Clone(args))), nil
	})
}

// Stack makes arrays of one shape into an array with one more dimension. NULL counts as empty.
func Stack(elem *types.Type, arrays []types.Value) (types.Value, error) {
	stacked := &types.Array{Elem: elem}
	var dims []types.Dim
	for i, value := range arrays {
		layer := types.As[*types.Array](value)
		if layer == nil {
			layer = &types.Array{}
		}
		if i > 0 && !slices.Equal(layer.Dims, dims) {
			return types.Null, pgerr.New(pgerr.ArraySubscriptError,
				"multidimensional arrays must have array expressions with matching dimensions")
		}
		if err := valuesize.Check(types.BoxBytes * len(layer.Values) * len(arrays)); err != nil {
			return types.Null, err
		}
		dims, stacked.Values = layer.Dims, append(stacked.Values, layer.Values...)
	}
	if len(dims) >= maxDimensions {
		return types.Null, pgerr.New(pgerr.ProgramLimitExceeded,
			"number of array dimensions (%d) exceeds the maximum allowed (%d)", len(dims)+1, maxDimensions)
	}
	if len(dims) > 0 {
		stacked.Dims = slices.Concat([]types.Dim{{Lower: 1, Len: len(arrays)}}, dims)
	}
	return types.Of(stacked), nil
}
