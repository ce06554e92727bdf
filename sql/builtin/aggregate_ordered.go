package builtin

import "github.com/freshetdb/freshet/sql/types"

func init() {
	register([]Function{
		aggregateFn("mode", types.AnyElement, Fold(countRun, commonestValue), types.AnyElement).withinGroup(),
	})
}

func (f Function) withinGroup() Function { f.OrderedSet = true; return f }

// runs follows the runs of equal values in sorted input, and remembers the first of the longest.
type runs struct {
	current, longest           types.Value
	currentCount, longestCount int64
}

func countRun(call *Call, r *runs, args []types.Value) error {
	if r.current.IsNull() || call.Args[0].Compare(r.current, args[0]) != 0 {
		r.current, r.currentCount = args[0], 0
	}
	r.currentCount++
	if r.currentCount > r.longestCount {
		r.longest, r.longestCount = r.current, r.currentCount
	}
	return nil
}

func commonestValue(_ *Call, r *runs) (types.Value, error) { return r.longest, nil }
