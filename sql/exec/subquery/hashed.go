package subquery

import (
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/eval/keyset"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// hashed is IN over rows that are hashed once.
//
// A key that is not found gives FALSE unless a NULL is involved. With one key column that makes it
// NULL. With several it depends on the other columns, so the rows are kept for the test to decide.
type hashed struct {
	scope, planScope *eval.Scope
	stamp            uint64
	input            flow.Operator
	pairs            []plan.KeyPair
	left             []eval.Node
	right            *eval.List
	members          *flow.KeyIndex
	empty, hasNull   bool

	// These are nil for one key column. withNulls has the rows that have a NULL key.
	test           *eval.Expr
	all, withNulls *sharedScan

	keys     []*types.Vector
	nullRows types.Selection
	out      *types.Vector
}

func newHashed(b flow.Builder, e *plan.Subquery, input flow.Operator, planScope *eval.Scope) eval.Node {
	left, right := flow.SplitPairs(e.Keys)
	columns := e.Plan.Output()
	h := &hashed{
		scope: b.Scope, planScope: planScope, input: input, pairs: e.Keys,
		right: planScope.CompileList(right, columns), members: b.KeyIndex(flow.TypesOf(right), nil),
		keys: make([]*types.Vector, len(left)), out: types.NewVector(types.Bool),
	}
	for _, key := range left {
		h.left = append(h.left, b.Scope.CompileEnclosing(key))
	}
	if len(e.Keys) > 1 {
		h.test, h.all, h.withNulls = b.Scope.Compile(e.Test, columns), scratchRows(b, columns), scratchRows(b, columns)
	}
	return h
}

func (h *hashed) Eval(input []*types.Vector, rows types.Selection) (_ *types.Vector, err error) {
	if err := h.refresh(); err != nil {
		return nil, err
	}
	h.out.Fill(rows.Span(), types.Of(false))
	if h.empty {
		return h.out, nil
	}
	for k, key := range h.left {
		if h.keys[k], err = key.Eval(input, rows); err != nil {
			return nil, err
		}
	}
	if err := h.scope.Load(input, rows); err != nil {
		return nil, err
	}
	h.members.Find(h.keys, rows)
	truth := types.Data[bool](h.out)
	for _, i := range rows {
		isNull := h.hasNullKey(h.keys, i)
		truth[i] = !isNull && h.members.IDs[i] != keyset.Absent
		if truth[i] || !isNull && !h.hasNull {
			continue
		}
		value, err := h.undecided(i, isNull)
		if err != nil {
			return nil, err
		}
		h.out.Set(int(i), value)
	}
	return h.out, nil
}

// undecided answers for a row that has no exact match, when it or the subquery has a NULL.
func (h *hashed) undecided(row int32, isNull bool) (types.Value, error) {
	if h.test == nil {
		return types.Null, nil
	}
	h.scope.Bind(row)
	if isNull {
		return anyRow(h.all, h.test)
	}
	return anyRow(h.withNulls, h.test)
}

func (h *hashed) hasNullKey(keys []*types.Vector, row int32) bool {
	for k, key := range keys {
		if key.Nulls[row] && !h.pairs[k].NullsMatch {
			return true
		}
	}
	return false
}

func (h *hashed) refresh() error {
	stamp := h.planScope.Stamp()
	if stamp == h.stamp {
		return nil
	}
	h.members.Reset()
	h.empty, h.hasNull = true, false
	if h.test != nil {
		h.all.shared.rows.Reset()
		h.withNulls.shared.rows.Reset()
	}
	if err := flow.Drain(h.input, h.add); err != nil {
		return err
	}
	h.stamp = stamp
	return nil
}

func (h *hashed) add(batch *types.Batch) error {
	keys, err := h.right.Eval(batch)
	if err != nil {
		return err
	}
	h.nullRows = slices.DeleteFunc(append(h.nullRows[:0], batch.Rows...), func(i int32) bool {
		return !h.hasNullKey(keys, i)
	})
	h.empty, h.hasNull = false, h.hasNull || len(h.nullRows) > 0
	if _, err := h.members.Add(keys, batch.Rows); err != nil || h.test == nil {
		return err
	}
	if err := h.all.shared.add(batch); err != nil {
		return err
	}
	return h.withNulls.shared.add(&types.Batch{Columns: batch.Columns, Rows: h.nullRows})
}
