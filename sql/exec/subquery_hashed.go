package exec

import (
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/eval/keyset"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// hashedSubquery is IN over rows that are hashed once.
//
// A key that is not found gives FALSE unless a NULL is involved. With one key column that makes it
// NULL. With several it depends on the other columns, so the rows are kept for the test to decide.
type hashedSubquery struct {
	scope, planScope *eval.Scope
	stamp            uint64
	input            operator
	pairs            []plan.KeyPair
	left             []eval.Node
	right            *eval.List
	members          *keyIndex
	empty, hasNull   bool

	// These are nil for one key column. withNulls has the rows that have a NULL key.
	test           *eval.Expr
	all, withNulls *sharedScan

	keys     []*types.Vector
	nullRows types.Selection
	out      *types.Vector
}

func (b builder) hashedSubquery(e *plan.Subquery, input operator, planScope *eval.Scope) eval.Node {
	left, right := splitPairs(e.Keys)
	columns := e.Plan.Output()
	h := &hashedSubquery{
		scope: b.scope, planScope: planScope, input: input, pairs: e.Keys,
		right: planScope.CompileList(right, columns), members: b.keyIndex(typesOf(right)),
		keys: make([]*types.Vector, len(left)), out: types.NewVector(types.Bool),
	}
	for _, key := range left {
		h.left = append(h.left, b.scope.CompileEnclosing(key))
	}
	if len(e.Keys) > 1 {
		h.test, h.all, h.withNulls = b.scope.Compile(e.Test, columns), b.scratchRows(columns), b.scratchRows(columns)
	}
	return h
}

func (h *hashedSubquery) Eval(input []*types.Vector, rows types.Selection) (_ *types.Vector, err error) {
	if err := h.refresh(); err != nil {
		return nil, err
	}
	if h.out.Fill(rows.Span(), types.Of(false)); h.empty {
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
	h.members.find(h.keys, rows)
	truth := types.Data[bool](h.out)
	for _, i := range rows {
		isNull := h.hasNullKey(h.keys, i)
		if truth[i] = !isNull && h.members.ids[i] != keyset.Absent; truth[i] || !isNull && !h.hasNull {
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
func (h *hashedSubquery) undecided(row int32, isNull bool) (types.Value, error) {
	if h.test == nil {
		return types.Null, nil
	}
	if h.scope.Bind(row); isNull {
		return anyRow(h.all, h.test)
	}
	return anyRow(h.withNulls, h.test)
}

func (h *hashedSubquery) hasNullKey(keys []*types.Vector, row int32) bool {
	for k, key := range keys {
		if key.Nulls[row] && !h.pairs[k].NullsMatch {
			return true
		}
	}
	return false
}

func (h *hashedSubquery) refresh() error {
	stamp := h.planScope.Stamp()
	if stamp == h.stamp {
		return nil
	}
	h.members.reset()
	if h.empty, h.hasNull = true, false; h.test != nil {
		h.all.shared.rows.reset()
		h.withNulls.shared.rows.reset()
	}
	if err := drain(h.input, h.add); err != nil {
		return err
	}
	h.stamp = stamp
	return nil
}

func (h *hashedSubquery) add(batch *types.Batch) error {
	keys, err := h.right.Eval(batch)
	if err != nil {
		return err
	}
	h.nullRows = slices.DeleteFunc(append(h.nullRows[:0], batch.Rows...), func(i int32) bool { return !h.hasNullKey(keys, i) })
	h.empty, h.hasNull = false, h.hasNull || len(h.nullRows) > 0
	if _, err := h.members.add(keys, batch.Rows); err != nil || h.test == nil {
		return err
	}
	if err := h.all.shared.rows.add(batch); err != nil {
		return err
	}
	return h.withNulls.shared.rows.add(&types.Batch{Columns: batch.Columns, Rows: h.nullRows})
}
