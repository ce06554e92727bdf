package group

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// CallInput is the rows of a batch that count for one aggregate call, and their arguments.
type CallInput struct {
	filter   *eval.Expr
	args     *eval.List
	seesNull bool

	Batch  types.Batch
	Values []*types.Vector
	known  types.Selection
}

// NewCallInput compiles a call's filter and arguments.
func NewCallInput(b flow.Builder, call plan.FuncCall, input []*plan.Column) *CallInput {
	return &CallInput{
		filter: b.Scope.Compile(call.Filter, input), args: b.Scope.CompileList(call.Args, input),
		seesNull: call.Func.SeesNull || call.Func.Window != nil,
	}
}

// Load computes them for a batch.
func (c *CallInput) Load(batch *types.Batch) (err error) {
	c.Batch = *batch
	if c.filter != nil {
		if c.Batch.Rows, err = c.filter.Filter(batch); err != nil {
			return err
		}
	}
	c.Values, err = c.args.Eval(&c.Batch)
	if err == nil && !c.seesNull {
		c.Batch.Rows = eval.WithoutNulls(c.Values, c.Batch.Rows, &c.known)
	}
	return err
}

// NewAccumulator sets up a call's aggregate function.
func NewAccumulator(b flow.Builder, call plan.FuncCall) builtin.Accumulator {
	site := &builtin.Call{Args: flow.TypesOf(call.Args), Result: call.Column.T, Env: b.Run.Env}
	for _, key := range call.Order {
		site.Order = append(site.Order, builtin.Direction{Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return call.Func.Aggregate(site)
}

// Collects reports whether an aggregate's state grows with its input, as array_agg's does.
func Collects(call plan.FuncCall, accumulator builtin.Accumulator) bool {
	_, summarises := accumulator.(builtin.Merger)
	rep := call.Column.T.Rep
	return call.Func.OrderedSet || call.Func.Collects || !summarises &&
		(rep == types.RepText || rep == types.RepArray || rep == types.RepJSON)
}
