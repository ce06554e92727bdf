package sort

import (
	"bytes"
	"encoding/binary"
	"math"
	"sort"
	"unsafe"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	// maxShortlist bounds the rows of a group that are kept in order by insertion.
	maxShortlist = 128
	// maxCandidates bounds the places of all groups, which may be mostly vacant.
	maxCandidates = 1 << 20
	// A shortlist that still holds three quarters of shortlistTrial rows or more is not worth its cost.
	shortlistTrial = 1 << 19
	// sweepSlack is how many rows come, beyond as many again as the last sweep left, before the next.
	sweepSlack = 1 << 16
)

// shortlist holds the rows that may be among the first of their groups, and yields them in order of arrival. It never
// spills: when memory is short, or it drops too few rows, it lets the rest of its input through.
type shortlist struct {
	input  flow.Operator
	keep   *eval.Expr
	group  *eval.List
	groups *flow.KeyIndex
	// held has the rows with their sort keys, and groupOf their groups.
	held    *sorter
	groupOf []int32
	// best has size places for each group: its first rows so far, in order, and then vacant ones.
	best  []candidate
	size  int
	lists *flow.Account

	replay flow.Replay
	// more says that the input has not ended.
	more bool
}

// candidate is a held row with the start of its key, which mostly spares the cache misses of fetching the whole.
type candidate struct {
	high, low uint64
	row       int32
}

// vacant comes after every row, as no key starts with such a byte.
var vacant = candidate{high: math.MaxUint64}

// Shortlist makes an operator that drops rows which cannot be among the first of their groups.
func Shortlist(b flow.Builder, n *plan.Shortlist) flow.Operator {
	columns := n.Output()
	return &shortlist{
		input: b.Build(n.Input), keep: b.Scope.Compile(n.Keep, nil), group: b.Scope.CompileList(n.Group, columns),
		groups: b.KeyIndex(flow.TypesOf(n.Group), flow.Always),
		held:   newSorter(b, n.Order, columns, flow.TypesOf(columns)), lists: b.Account(flow.Always),
		replay: flow.Replay{Out: flow.NewBuffer(columns)},
	}
}

func (s *shortlist) Open() error {
	size, err := flow.CountOr(s.keep, 0)
	if err != nil {
		return err
	}
	if err := s.input.Open(); err != nil {
		return err
	}
	s.more = true
	if size < 1 || size > maxShortlist {
		return nil
	}
	s.size = int(size)
	if err := s.fill(); err != nil {
		return err
	}
	s.replay.Start(s.held.rows.Columns, s.survivors())
	return nil
}

func (s *shortlist) fill() error {
	for seen, sweepAt := 0, sweepSlack; s.hasRoom(); {
		batch, err := s.input.Next()
		s.more = batch != nil
		if batch == nil || err != nil {
			return err
		}
		if err := s.add(batch); err != nil {
			return err
		}
		seen += len(batch.Rows)
		if len(s.groupOf) < sweepAt {
			continue
		}
		if err := s.sweep(); err != nil || seen >= shortlistTrial && len(s.groupOf) > seen/4*3 {
			return err
		}
		sweepAt = 2*len(s.groupOf) + sweepSlack
	}
	return nil
}

func (s *shortlist) hasRoom() bool {
	return len(s.best) < maxCandidates && !flow.ShouldSpill(s.held.memory.Bytes+s.groups.Memory.Bytes+s.lists.Bytes)
}

func (s *shortlist) add(batch *types.Batch) error {
	if err := s.number(batch); err != nil {
		return err
	}
	held := s.held
	order, err := held.exprs.Eval(batch)
	if err != nil {
		return err
	}
	before := len(held.keys.data)
	held.wanted = held.wanted[:0]
	held.keys.reserve(len(batch.Rows))
	s.touch(s.groups.IDs, batch.Rows)
	for _, i := range batch.Rows {
		held.addKey(order, i)
		if s.enter(s.groups.IDs[i], int32(len(s.groupOf))) {
			held.wanted, s.groupOf = append(held.wanted, i), append(s.groupOf, s.groups.IDs[i])
		} else {
			held.keys.dropLast()
		}
	}
	return held.holdWanted(batch.Columns, before)
}

// number finds the groups of a batch's rows, and makes a list for each new one.
func (s *shortlist) number(batch *types.Batch) error {
	keys, err := s.group.Eval(batch)
	if err != nil {
		return err
	}
	fresh, err := s.groups.Add(keys, batch.Rows)
	if err != nil {
		return err
	}
	places := len(fresh) * s.size
	s.best = types.Grow(s.best, places)
	for range places {
		s.best = append(s.best, vacant)
	}
	return s.lists.Grow(places * int(unsafe.Sizeof(vacant)))
}

func (s *shortlist) listOf(group int32) []candidate { return s.best[int(group)*s.size:][:s.size] }

// touch fetches some rows' lists into the processor's cache, many at once, where their use would wait for each in turn.
func (s *shortlist) touch(groups []int32, rows types.Selection) {
	var sum int32
	for _, i := range rows {
		list := s.listOf(groups[i])
		sum += list[0].row + list[s.size-1].row
	}
	s.held.keys.touched += byte(sum)
}

func (s *shortlist) candidate(row int32) candidate {
	var start [16]byte
	copy(start[:], s.held.keys.at(row))
	return candidate{binary.BigEndian.Uint64(start[:8]), binary.BigEndian.Uint64(start[8:]), row}
}

func (s *shortlist) precedes(a, b candidate) bool {
	switch {
	case a.high != b.high:
		return a.high < b.high
	case a.low != b.low:
		return a.low < b.low
	}
	return a.row != b.row && bytes.Compare(s.held.keys.at(a.row), s.held.keys.at(b.row)) < 0
}

// enter reports whether a row is to be held, and puts it in its group's list unless it only ties with the last.
func (s *shortlist) enter(group, row int32) bool {
	list, c := s.listOf(group), s.candidate(row)
	if s.precedes(list[s.size-1], c) {
		return false
	}
	if place := sort.Search(s.size, func(i int) bool { return s.precedes(c, list[i]) }); place < s.size {
		copy(list[place+1:], list[place:])
		list[place] = c
	}
	return true
}

func (s *shortlist) survivors() (rows []int32) {
	for row, group := range s.groupOf {
		if rest := s.groupOf[row:]; row%types.BatchSize == 0 {
			s.touch(rest, types.All(min(len(rest), types.BatchSize)))
		}
		if !s.precedes(s.listOf(group)[s.size-1], s.candidate(int32(row))) {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// sweep drops the rows that have been beaten since they came.
func (s *shortlist) sweep() error {
	rows, movedTo := s.survivors(), make([]int32, len(s.groupOf))
	for to, from := range rows {
		movedTo[from], s.groupOf[to] = int32(to), s.groupOf[from]
	}
	for i, c := range s.best {
		if c != vacant {
			s.best[i].row = movedTo[c.row]
		}
	}
	s.groupOf = s.groupOf[:len(rows)]
	return s.held.retain(rows)
}

func (s *shortlist) Next() (*types.Batch, error) {
	if s.replay.From != nil {
		if batch := s.replay.Next(); batch != nil {
			return batch, s.held.run.Tick(0)
		}
		s.forget()
	}
	if !s.more {
		return nil, nil
	}
	return s.input.Next()
}

func (s *shortlist) forget() {
	s.replay.Start(nil, nil)
	s.held.reset()
	s.groups.Reset()
	s.lists.Reset()
	s.groupOf, s.best = nil, nil
}

func (s *shortlist) Close() {
	s.input.Close()
	s.forget()
}
