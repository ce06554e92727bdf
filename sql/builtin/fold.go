package builtin

import "github.com/freshetdb/freshet/sql/types"

// Fold makes an aggregate from a state for each group, which starts as S's zero value. step adds
// a row and must not keep args; final must leave the state as it is.
func Fold[S any](
	step func(call *Call, state *S, args []types.Value) error,
	final func(call *Call, state *S) (types.Value, error),
) Aggregate {
	return func(call *Call) Accumulator {
		values := make([]types.Value, len(call.Args))
		add := func(states []S, groups []int32, args []*types.Vector, rows types.Selection) error {
			for _, i := range rows {
				for n, arg := range args {
					arg.GetInto(&values[n], int(i))
				}
				if err := step(call, &states[groups[i]], values); err != nil {
					return err
				}
			}
			return nil
		}
		return &accumulator[S]{add: add, final: func(state *S) (types.Value, error) { return final(call, state) }}
	}
}

// foldBatches is Fold for the hot aggregates, which loop over typed vectors themselves.
func foldBatches[S any](add batchStep[S], final func(state *S) (types.Value, error)) Aggregate {
	return func(*Call) Accumulator { return &accumulator[S]{add: add, final: final} }
}

// batchStep folds each selected row i into states[groups[i]].
type batchStep[S any] func(states []S, groups []int32, args []*types.Vector, rows types.Selection) error

type accumulator[S any] struct {
	states []S
	add    batchStep[S]
	final  func(state *S) (types.Value, error)
}

func (a *accumulator[S]) Reset() {
	clear(a.states)
	a.states = a.states[:0]
	if cap(a.states) > 4*types.BatchSize {
		a.states = nil // nobody pays for them any more
	}
}

func (a *accumulator[S]) Grow(n int) {
	more := max(0, n-len(a.states))
	a.states = append(types.Grow(a.states, more), make([]S, more)...)
}

func (a *accumulator[S]) Add(groups []int32, args []*types.Vector, rows types.Selection) error {
	return a.add(a.states, groups, args, rows)
}

func (a *accumulator[S]) Result(group int) (types.Value, error) {
	return a.final(&a.states[group])
}

// combining makes a fold a [Combiner], so that a large input can be shared among the cores.
func combining[S any](fold Aggregate, merge func(into, later *S) error) Aggregate {
	return func(call *Call) Accumulator { return combiner[S]{fold(call).(*accumulator[S]), merge} }
}

type combiner[S any] struct {
	*accumulator[S]
	merge func(into, later *S) error
}

func (a *accumulator[S]) allStates() []S { return a.states }

func (c combiner[S]) Combine(groups []int32, other Accumulator) error {
	states := other.(interface{ allStates() []S }).allStates()
	for n, group := range groups {
		if err := c.merge(&c.states[group], &states[n]); err != nil {
			return err
		}
	}
	return nil
}

// merging is combining that also lets a sliding window piece its frames together. Only an exact
// aggregate may: for floats the order of addition shows in the result.
func merging[S any](fold Aggregate, merge func(into, later *S) error) Aggregate {
	return func(call *Call) Accumulator { return merger[S]{combining(fold, merge)(call).(combiner[S])} }
}

type merger[S any] struct{ combiner[S] }

func (m merger[S]) Merge(into, from int) error { return m.merge(&m.states[into], &m.states[from]) }

func (m merger[S]) Clear(group int) { clear(m.states[group : group+1]) }
