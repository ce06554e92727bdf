// Package sort orders rows by keys that are encoded as bytes: in memory by radix, and past the budget by merging
// sorted files. Where only the first rows are wanted, of all or of each group, it drops the others early.
package sort

import (
	"bytes"
	"math"
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/parallel"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
)

type orderBy struct {
	input   flow.Operator
	keep    *eval.Expr
	sorter  *External
	workers *parallel.Workers
}

// New makes the operator of ORDER BY.
func New(b flow.Builder, n *plan.Sort) flow.Operator {
	columns := n.Output()
	s := &orderBy{keep: b.Scope.Compile(n.Keep, nil), sorter: NewExternal(b, n.Keys, columns, flow.TypesOf(columns))}
	if n.Keep == nil {
		s.input = b.Build(n.Input)
	} else {
		s.input, s.workers = parallel.Lead(b, s, n, n.Input)
	}
	return s
}

func (s *orderBy) Open() error {
	keep, err := flow.CountOr(s.keep, math.MaxInt64)
	if err != nil {
		return err
	}
	if keep > 0 && keep < math.MaxInt32 {
		s.sorter.keep = int(keep)
	}
	if err := s.workers.Drain(s.input, s.add); err != nil {
		return err
	}
	return s.sorter.Finish()
}

func (s *orderBy) add(batch *types.Batch) error { return s.sorter.Add(batch, batch.Columns) }

func (s *orderBy) Next() (*types.Batch, error) { return s.sorter.Next() }

func (s *orderBy) Close() { s.sorter.Reset() }

// sorter holds rows, each with its sort keys as one string of bytes.
type sorter struct {
	run    *flow.Run
	memory *flow.Account
	order  []plan.SortKey
	exprs  *eval.List
	rows   *flow.Buffer
	keys   keyList
	radix  radixSort

	// keep, if set, is how many rows are wanted. Once that many are known, cutoff is the last one's
	// key, and rows that do not come before it are not held.
	keep   int
	cutoff []byte
	wanted types.Selection
	// hopeless has no value, or one of the first key that is known to fall past the cutoff. Comparing
	// with it rules out most rows more cheaply than encoding them would.
	hopeless *types.Vector
	// steered, if set, is the scan to tell of that value.
	steered *segment.Scan
}

// newSorter orders rows of the payload's types by keys over input.
func newSorter(b flow.Builder, order []plan.SortKey, input []*plan.Column, payload []*types.Type) *sorter {
	exprs := make([]plan.Expr, len(order))
	for i, key := range order {
		exprs[i] = key.Expr
	}
	return &sorter{
		run: b.Run, memory: b.Account(flow.Always), order: order, exprs: b.Scope.CompileList(exprs, input),
		rows: flow.BufferOf(payload),
	}
}

func (s *sorter) reset() {
	s.clear()
	s.keep, s.cutoff, s.hopeless, s.steered = 0, nil, nil, nil
}

// clear forgets the rows, but not which are wanted.
func (s *sorter) clear() {
	if s.memory.Reset() {
		s.rows.Release()
		s.keys, s.radix = keyList{}, radixSort{}
	}
	s.rows.Reset()
	s.keys.reset()
}

// add holds the payload of a batch's rows.
func (s *sorter) add(batch *types.Batch, payload []*types.Vector) error {
	keys, err := s.exprs.Eval(batch)
	if err != nil {
		return err
	}
	before := len(s.keys.data)
	rows := s.hopeful(keys, batch.Rows)
	s.wanted = s.wanted[:0]
	s.keys.reserve(len(rows))
	for _, i := range rows {
		if s.addKey(keys, i) {
			s.wanted = append(s.wanted, i)
		}
	}
	if err := s.holdWanted(payload, before); err != nil {
		return err
	}
	if s.keep > 0 && s.rows.Len >= 2*s.keep+types.BatchSize {
		return s.prune()
	}
	return nil
}

// holdWanted holds the payload of the wanted rows, whose keys have been added since there were so many bytes of keys.
func (s *sorter) holdWanted(payload []*types.Vector, keyBytesBefore int) error {
	if err := s.memory.Grow(len(s.keys.data) - keyBytesBefore + sortBytesPerRow*len(s.wanted)); err != nil {
		return err
	}
	return s.rows.Hold(payload, s.wanted, s.memory)
}

// hopeful picks the rows whose first key comes before the hopeless one. They may live in wanted.
func (s *sorter) hopeful(keys []*types.Vector, rows types.Selection) types.Selection {
	if s.hopeless == nil {
		return rows
	}
	compare, nulls, descending := keys[0].Comparer(s.hopeless), keys[0].Nulls, s.order[0].Descending
	s.wanted = s.wanted[:0]
	for _, i := range rows {
		if nulls[i] {
			s.wanted = append(s.wanted, i)
		} else if order := compare(i, 0); order != 0 && order > 0 == descending {
			s.wanted = append(s.wanted, i)
		}
	}
	return s.wanted
}

func (s *sorter) noteHopeless(key *types.Vector, row int32) {
	if key.Nulls[row] {
		return
	}
	if s.hopeless == nil {
		s.hopeless = types.NewVector(key.Type)
	} else if order := key.Comparer(s.hopeless)(row, 0); order > 0 != s.order[0].Descending {
		return
	}
	s.hopeless.Fill(1, key.Get(int(row)))
	if s.steered != nil {
		s.steered.StopAt(key.Get(int(row)))
	}
}

// addKey encodes a row's keys, unless the row falls past the cutoff.
func (s *sorter) addKey(keys []*types.Vector, row int32) bool {
	data, start := s.keys.data, len(s.keys.data)
	for k, key := range keys {
		data = AppendKey(data, key, row, s.order[k])
		if s.cutoff != nil && bytes.Compare(data[start:], s.cutoff) >= 0 {
			s.keys.data = data[:start]
			if k == 0 {
				s.noteHopeless(key, row)
			}
			return false
		}
	}
	s.keys.data, s.keys.ends = data, append(s.keys.ends, len(data))
	return true
}

// prune drops all but the rows that are wanted.
func (s *sorter) prune() error {
	order, err := s.sorted()
	if err != nil {
		return err
	}
	s.cutoff = bytes.Clone(s.keys.at(order[len(order)-1]))
	return s.retain(order)
}

// retain keeps just some rows, in the order given.
func (s *sorter) retain(order []int32) error {
	keys := keyList{data: make([]byte, 0, len(s.keys.data)), ends: make([]int, 0, len(s.keys.ends))}
	for _, row := range order {
		keys.data = append(keys.data, s.keys.at(row)...)
		keys.ends = append(keys.ends, len(keys.data))
	}
	s.keys = keys
	all := slices.Clone(s.rows.Columns)
	s.rows.Release()
	s.rows.Add(all, order)
	return s.memory.Resize(len(keys.data) + sortBytesPerRow*len(order) + spill.BatchBytes(all, order))
}

// sorted lists the positions of the wanted rows, in order; ties stay in order of arrival.
func (s *sorter) sorted() ([]int32, error) {
	order, err := s.radix.sort(s.run, &s.keys)
	if s.keep > 0 && s.keep < len(order) {
		order = order[:s.keep]
	}
	return order, err
}
