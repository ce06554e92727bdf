package exec

import (
	"bytes"
	"math"
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
)

type sortOp struct {
	input  operator
	keep   *eval.Expr
	sorter *externalSort
	crew   *crew
}

func (b builder) sort(n *plan.Sort) operator {
	columns := n.Output()
	s := &sortOp{keep: b.scope.Compile(n.Keep, nil), sorter: b.externalSort(n.Keys, columns, typesOf(columns))}
	if n.Keep == nil {
		s.input = b.build(n.Input)
	} else {
		s.input, s.crew = b.lead(s, n, n.Input)
	}
	return s
}

func (s *sortOp) open() error {
	keep, err := countOr(s.keep, math.MaxInt64)
	if err != nil {
		return err
	}
	if keep > 0 && keep < math.MaxInt32 {
		s.sorter.keep = int(keep)
	}
	if err := s.crew.drain(s.input, s.add); err != nil {
		return err
	}
	return s.sorter.finish()
}

func (s *sortOp) add(batch *types.Batch) error { return s.sorter.add(batch, batch.Columns) }

func (s *sortOp) next() (*types.Batch, error) { return s.sorter.next() }

func (s *sortOp) close() { s.sorter.reset() }

// sorter holds rows, each with its sort keys as one string of bytes.
type sorter struct {
	run    *run
	memory *account
	order  []plan.SortKey
	exprs  *eval.List
	rows   *buffer
	keys   keyList
	radix  radixSort

	// leading, if set, is a number of keys whose encoded length is noted for each row in splits.
	leading int
	splits  []int32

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

// sorter orders rows of the payload's types by keys over input.
func (b builder) sorter(order []plan.SortKey, input []*plan.Column, payload []*types.Type) *sorter {
	exprs := make([]plan.Expr, len(order))
	for i, key := range order {
		exprs[i] = key.Expr
	}
	return &sorter{run: b.run, memory: b.account(), order: order, exprs: b.scope.CompileList(exprs, input), rows: bufferOf(payload)}
}

func (s *sorter) reset() {
	if s.memory.bytes > maxBytesToReuse {
		s.release() // memory that is no longer charged for must not be held
	}
	s.clear()
	s.keep, s.cutoff, s.hopeless, s.steered = 0, nil, nil, nil
}

// clear forgets the rows, but not which are wanted.
func (s *sorter) clear() {
	s.rows.reset()
	s.keys.reset()
	s.memory.reset()
	s.splits = s.splits[:0]
}

// release is clear that also lets go of the memory.
func (s *sorter) release() {
	s.clear()
	s.rows.release()
	s.keys, s.radix, s.splits = keyList{}, radixSort{}, nil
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
	if s.keep > 0 && s.rows.len >= 2*s.keep+types.BatchSize {
		return s.prune()
	}
	return nil
}

// holdWanted holds the payload of the wanted rows, whose keys have been added since there were so many bytes of keys.
func (s *sorter) holdWanted(payload []*types.Vector, keyBytesBefore int) error {
	if err := s.memory.grow(len(s.keys.data) - keyBytesBefore + sortBytesPerRow*len(s.wanted)); err != nil {
		return err
	}
	return s.rows.hold(payload, s.wanted, s.memory)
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
	if s.hopeless.Fill(1, key.Get(int(row))); s.steered != nil {
		s.steered.StopAt(key.Get(int(row)))
	}
}

// addKey encodes a row's keys, unless the row falls past the cutoff.
func (s *sorter) addKey(keys []*types.Vector, row int32) bool {
	data, start := s.keys.data, len(s.keys.data)
	for k, key := range keys {
		data = appendSortKey(data, key, row, s.order[k])
		if k+1 == s.leading {
			s.splits = append(s.splits, int32(len(data)-start))
		}
		if s.cutoff != nil && bytes.Compare(data[start:], s.cutoff) >= 0 {
			if s.keys.data = data[:start]; k == 0 {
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
	all := slices.Clone(s.rows.columns)
	s.rows.release()
	s.rows.add(all, order)
	return s.memory.resize(len(keys.data) + sortBytesPerRow*len(order) + batchBytes(all, order))
}

// sorted lists the positions of the wanted rows, in order; ties stay in order of arrival.
func (s *sorter) sorted() ([]int32, error) {
	order, err := s.radix.sort(s.run, &s.keys)
	if s.keep > 0 && s.keep < len(order) {
		order = order[:s.keep]
	}
	return order, err
}

// appendSortKey appends bytes that sort as the key asks, and are no prefix of another value's.
func appendSortKey(data []byte, values *types.Vector, row int32, key plan.SortKey) []byte {
	const nullFirst, present, nullLast = 0, 1, 2
	if values.Nulls[row] {
		if key.NullsFirst {
			return append(data, nullFirst)
		}
		return append(data, nullLast)
	}
	start := len(data) + 1
	data = values.AppendKey(append(data, present), int(row))
	if key.Descending {
		for i := start; i < len(data); i++ {
			data[i] = ^data[i]
		}
	}
	return data
}

func appendSortKeys(data []byte, keys []*types.Vector, row int32) []byte {
	for _, key := range keys {
		data = appendSortKey(data, key, row, plan.SortKey{})
	}
	return data
}
