package eval

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Fold is an aggregate that a user has made. In Step and Final, parameter 0 is the state; in Step the row's
// arguments follow it. Final may be nil.
type Fold struct {
	Initial     types.Value
	Step, Final plan.Expr
	// Strict passes over rows with a NULL. If Initial is NULL, the first other row's value then becomes the state.
	Strict bool
}

// Start implements [builtin.Aggregate].
func (f *Fold) Start(call *builtin.Call) builtin.Accumulator {
	folder := &folder{Fold: f, step: CompileSingle(call.Env, f.Step), params: make([]types.Value, 1+len(call.Args))}
	if f.Final != nil {
		folder.final = CompileSingle(call.Env, f.Final)
	}
	return folder
}

type folder struct {
	*Fold
	step, final *Single
	params      []types.Value
	groups      []foldState
}

type foldState struct {
	value   types.Value
	started bool
}

func (f *folder) Reset() { f.groups = nil }

func (f *folder) Grow(n int) {
	for len(f.groups) < n {
		f.groups = append(f.groups, foldState{f.Initial, !f.Initial.IsNull()})
	}
}

func (f *folder) Add(groups []int32, args []*types.Vector, rows types.Selection) error {
	for _, i := range rows {
		for n, arg := range args {
			arg.GetInto(&f.params[1+n], int(i))
		}
		if err := f.advance(&f.groups[groups[i]]); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) advance(state *foldState) error {
	switch {
	case f.Strict && slices.ContainsFunc(f.params[1:], types.Value.IsNull):
		return nil
	case f.Strict && !state.started:
		*state = foldState{f.params[1], true}
		return nil
	}
	f.params[0] = state.value
	return f.step.Eval(f.params, &state.value)
}

func (f *folder) Result(group int) (result types.Value, err error) {
	if f.final == nil {
		return f.groups[group].value, nil
	}
	f.params[0] = f.groups[group].value
	err = f.final.Eval(f.params, &result)
	return result, err
}
