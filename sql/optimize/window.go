package optimize

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
)

// limitWindows gives a Limit's input. Where that is windows which only look back, in the order of the result, they
// get just the leading rows: a leaderboard needs no more than a top-N sort, and a running total an index's
// first entries.
func (o *optimizer) limitWindows(limit *plan.Limit) plan.Node {
	top := limit.Input
	sort, isSorted := top.(*plan.Sort)
	if isSorted {
		top = sort.Input
	}
	var windows []*plan.Window
	for window, ok := top.(*plan.Window); ok; window, ok = window.Input.(*plan.Window) {
		windows = append(windows, window)
	}
	if windows == nil || limit.Ties != nil {
		return limit.Input
	}
	kept := o.rowsKept(limit)
	if kept == nil {
		return limit.Input
	}
	bottom, reach := windows[len(windows)-1], toRow
	for _, window := range windows {
		if len(window.Partition) > 0 || !sameOrder(window.Order, bottom.Order) {
			return limit.Input
		}
		reach = max(reach, reachOf(window))
	}
	if reach == toEnd || isSorted && !sameOrder(sort.Keys, bottom.Order) && !isRankOrder(sort.Keys, windows) {
		return limit.Input
	}
	return replaceInput(limit.Input, bottom, leadingRows(bottom, kept, reach))
}

func leadingRows(window *plan.Window, count plan.Expr, reach reach) plan.Node {
	leading := &plan.Limit{Input: window.Input, Count: count}
	if len(window.Order) > 0 {
		leading.Input = &plan.Sort{Input: window.Input, Keys: window.Order}
	}
	if reach == toPeers {
		for _, key := range window.Order {
			leading.Ties = append(leading.Ties, key.Expr)
		}
	}
	return leading
}

// replaceInput gives a new input to the last of a chain of nodes.
func replaceInput(chain, last, input plan.Node) plan.Node {
	return plan.MapNode(chain, func(next plan.Node) plan.Node {
		if chain == last {
			return input
		}
		return replaceInput(next, last, input)
	}, nil)
}

// reach is the last row of its partition on which a row's results depend.
type reach uint8

const (
	toRow reach = iota
	toPeers
	toEnd
)

func reachOf(window *plan.Window) reach {
	end := window.Frame.End
	switch {
	case slices.ContainsFunc(window.Calls, looksAhead):
		return toEnd
	case !slices.ContainsFunc(window.Calls, usesFrame):
		return toRow
	case end.Unbounded, end.Following && end.Offset != nil:
		return toEnd
	case window.Frame.Unit == plan.Rows:
		return toRow
	case len(window.Order) == 0:
		return toEnd
	}
	return toPeers
}

func isRanking(call plan.FuncCall) bool {
	return call.Func.Window != nil && slices.Contains([]string{"row_number", "rank", "dense_rank"}, call.Func.Name)
}

func usesFrame(call plan.FuncCall) bool {
	return call.Func.Window == nil ||
		slices.Contains([]string{"first_value", "last_value", "nth_value"}, call.Func.Name)
}

// looksAhead reports whether a call may need later rows, whatever its frame.
func looksAhead(call plan.FuncCall) bool {
	if call.Func.Window == nil || call.Func.Name != "lag" {
		return !isRanking(call) && !usesFrame(call)
	}
	if len(call.Args) == 1 {
		return false
	}
	distance, isConst := call.Args[1].(*plan.Const)
	return !isConst || distance.Value.Int() < 0
}

func sameOrder(a, b []plan.SortKey) bool {
	return slices.EqualFunc(a, b, func(a, b plan.SortKey) bool {
		return a.Descending == b.Descending && a.NullsFirst == b.NullsFirst &&
			plan.Equal(a.Expr, b.Expr) && isPlain(a.Expr)
	})
}

// isRankOrder reports whether keys are just a rank that one of the windows gives, from the first.
func isRankOrder(keys []plan.SortKey, windows []*plan.Window) bool {
	isKey := func(call plan.FuncCall) bool { return isRanking(call) && keys[0].Expr == call.Column }
	return len(keys) == 1 && !keys[0].Descending &&
		slices.ContainsFunc(windows, func(w *plan.Window) bool { return slices.ContainsFunc(w.Calls, isKey) })
}
