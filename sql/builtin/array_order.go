package builtin

import (
	"math/rand/v2"
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() { register(arrayRearrangers) }

var arrayRearrangers = []Function{
	rearranger("array_reverse", func(_ *types.Type, rows []arrayRow, _ []types.Value) ([]arrayRow, error) {
		slices.Reverse(rows)
		return rows, nil
	}),
	rearranger("array_shuffle", func(_ *types.Type, rows []arrayRow, _ []types.Value) ([]arrayRow, error) {
		return shuffled(rows), nil
	}).volatile(),
	rearranger("array_sample", sampleRows, types.Int4).volatile(),
	rearranger("trim_array", trimRows, types.Int4),
	rearranger("array_sort", sortRows).named("array"),
	rearranger("array_sort", sortRows, types.Bool).named("array", "descending"),
	rearranger("array_sort", sortRows, types.Bool, types.Bool).named("array", "descending", "nulls_first"),
}

// arrayRow is the values under one subscript of the outermost dimension.
type arrayRow = []types.Value

// rearranger declares a function that moves or drops rows. Those that drop some number the rest from 1.
func rearranger(
	name string, rearrange func(elem *types.Type, rows []arrayRow, more []types.Value) ([]arrayRow, error), more ...*types.Type,
) Function {
	renumbers := slices.Contains(more, types.Int4)
	return fn(name, types.AnyArray, OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		a := arrayArg(args[0])
		var rows []arrayRow
		if len(a.Dims) > 0 {
			rows = slices.Collect(slices.Chunk(a.Values, len(a.Values)/a.Dims[0].Len))
		}
		rows, err := rearrange(a.Elem, rows, args[1:])
		if err != nil || len(rows) == 0 {
			return types.Of(types.NewArray(a.Elem, nil)), err
		}
		dims := slices.Clone(a.Dims)
		if renumbers {
			dims[0] = types.Dim{Lower: 1, Len: len(rows)}
		}
		return types.Of(&types.Array{Elem: a.Elem, Dims: dims, Values: slices.Concat(rows...)}), nil
	}), append([]*types.Type{types.AnyArray}, more...)...)
}

func shuffled(rows []arrayRow) []arrayRow {
	rand.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows
}

func sampleRows(_ *types.Type, rows []arrayRow, count []types.Value) ([]arrayRow, error) {
	n := int(count[0].Int())
	if n < 0 || n > len(rows) {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "sample size must be between 0 and %d", len(rows))
	}
	return shuffled(rows)[:n], nil
}

func trimRows(_ *types.Type, rows []arrayRow, count []types.Value) ([]arrayRow, error) {
	n := int(count[0].Int())
	if n < 0 || n > len(rows) {
		return nil, pgerr.New(pgerr.ArraySubscriptError,
			"number of elements to trim must be between 0 and %d", len(rows))
	}
	return rows[:len(rows)-n], nil
}

// sortRows takes "descending" and "nulls first". The second follows the first unless given.
func sortRows(elem *types.Type, rows []arrayRow, options []types.Value) ([]arrayRow, error) {
	if !elem.Ordered() && len(rows) > 1 {
		return nil, errUnordered(elem)
	}
	var descending, nullsFirst bool
	if len(options) > 0 {
		descending, nullsFirst = options[0].Bool(), options[len(options)-1].Bool()
	}
	slices.SortStableFunc(rows, func(a, b arrayRow) int {
		flip := descending
		if len(a) == 1 && (a[0].IsNull() || b[0].IsNull()) {
			flip = nullsFirst
		}
		if flip {
			a, b = b, a
		}
		return elem.Array.Compare(types.Of(&types.Array{Values: a}), types.Of(&types.Array{Values: b}))
	})
	return rows, nil
}
