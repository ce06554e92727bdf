package builtin

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

func init() {
	register(seriesOf(types.Int4, integerSeries), seriesOf(types.Int8, integerSeries),
		seriesOf(types.Numeric, numericSeries))
}

func seriesOf(t *types.Type, series RowSource) []Function {
	return []Function{rowsFn("generate_series", t, series, t, t), rowsFn("generate_series", t, series, t, t, t)}
}

func errSeriesStep() error {
	return pgerr.New(pgerr.InvalidParameterValue, "step size cannot equal zero")
}

func integerSeries(_ *Call, args []types.Value) (Generator, error) {
	next, stop, step := args[0].Int(), args[1].Int(), optionalArg[int64](args, 2, 1)
	if step == 0 {
		return nil, errSeriesStep()
	}
	wrapped := false
	return func(out []*types.Vector, limit int) (n int, _ error) {
		for ; n < limit && !wrapped && (next == stop || (next < stop) == (step > 0)); n++ {
			out[0].Append(types.Int(next))
			wrapped = (next+step < next) != (step < 0)
			next += step
		}
		return n, nil
	}, nil
}

func numericSeries(_ *Call, args []types.Value) (Generator, error) {
	for i, arg := range args {
		role := [...]string{"start value", "stop value", "step size"}[i]
		switch d := types.As[decimal.Decimal](arg); {
		case d.IsNaN():
			return nil, pgerr.New(pgerr.InvalidParameterValue, "%s cannot be NaN", role)
		case d.IsInf():
			return nil, pgerr.New(pgerr.InvalidParameterValue, "%s cannot be infinity", role)
		}
	}
	next, stop := types.As[decimal.Decimal](args[0]), types.As[decimal.Decimal](args[1])
	step := optionalArg(args, 2, decimal.FromInt(1))
	if step.IsZero() {
		return nil, errSeriesStep()
	}
	return func(out []*types.Vector, limit int) (n int, _ error) {
		for ; n < limit && next.Cmp(stop) != step.Sign(); n++ {
			out[0].Append(types.Of(next))
			next = next.Add(step)
		}
		return n, nil
	}, nil
}
