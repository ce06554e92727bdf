package builtin

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() { register(windowFunctions, neighbourFunctions("lag", -1), neighbourFunctions("lead", 1)) }

var windowFunctions = []Function{
	windowFn("row_number", types.Int8, func(_ Partition, row int) (types.Value, error) {
		return types.Int(row + 1), nil
	}),
	windowFn("rank", types.Int8, func(p Partition, _ int) (types.Value, error) {
		start, _, _ := p.Peers()
		return types.Int(start + 1), nil
	}),
	windowFn("dense_rank", types.Int8, func(p Partition, _ int) (types.Value, error) {
		_, _, group := p.Peers()
		return types.Int(group + 1), nil
	}),
	windowFn("percent_rank", types.Float8, func(p Partition, _ int) (types.Value, error) {
		start, _, _ := p.Peers()
		return types.Of(float64(start) / float64(max(p.Len()-1, 1))), nil
	}),
	windowFn("cume_dist", types.Float8, func(p Partition, _ int) (types.Value, error) {
		_, end, _ := p.Peers()
		return types.Of(float64(end) / float64(p.Len())), nil
	}),
	windowFn("ntile", types.Int4, ntile, types.Int4),
	windowFn("first_value", types.AnyElement, func(p Partition, _ int) (types.Value, error) {
		return valueInFrame(p, 0), nil
	}, types.AnyElement),
	windowFn("last_value", types.AnyElement, func(p Partition, _ int) (types.Value, error) {
		return valueInFrame(p, -1), nil
	}, types.AnyElement),
	windowFn("nth_value", types.AnyElement, nthValue, types.AnyElement, types.Int4),
}

func windowFn(name string, result *types.Type, window Window, args ...*types.Type) Function {
	return Function{Name: name, Args: args, Result: result, Window: window, SeesNull: true}
}

// ntile takes the number of buckets from the first row. The earlier buckets get the odd rows.
func ntile(p Partition, row int) (types.Value, error) {
	arg := p.Arg(0, 0)
	buckets := int(arg.Int())
	switch {
	case arg.IsNull():
		return types.Null, nil
	case buckets <= 0:
		return types.Null, pgerr.New(pgerr.InvalidArgumentForNtileFunction,
			"argument of ntile must be greater than zero")
	}
	size, larger := p.Len()/buckets, p.Len()%buckets
	if row < larger*(size+1) {
		return types.Int(row/(size+1) + 1), nil
	}
	return types.Int((row-larger)/size + 1), nil
}

func valueInFrame(p Partition, n int) types.Value {
	if source, ok := p.FrameRow(n); ok {
		return p.Arg(0, source)
	}
	return types.Null
}

func nthValue(p Partition, row int) (types.Value, error) {
	switch n := p.Arg(1, row); {
	case n.IsNull():
		return types.Null, nil
	case n.Int() <= 0:
		return types.Null, pgerr.New(pgerr.InvalidArgumentForNthValueFunction,
			"argument of nth_value must be greater than zero")
	default:
		return valueInFrame(p, int(n.Int())-1), nil
	}
}

// neighbourFunctions declares lag or lead, with an optional distance and an optional default.
func neighbourFunctions(name string, direction int) []Function {
	withArgs := func(args ...*types.Type) Function {
		return windowFn(name, args[0], func(p Partition, row int) (types.Value, error) {
			distance := types.Int(1)
			if len(args) > 1 {
				distance = p.Arg(1, row)
			}
			switch source := row + direction*int(distance.Int()); {
			case distance.IsNull():
			case source >= 0 && source < p.Len():
				return p.Arg(0, source), nil
			case len(args) > 2:
				return p.Arg(2, row), nil
			}
			return types.Null, nil
		}, args...)
	}
	return []Function{
		withArgs(types.AnyElement),
		withArgs(types.AnyElement, types.Int4),
		withArgs(types.AnyCompatible, types.Int4, types.AnyCompatible),
	}
}
