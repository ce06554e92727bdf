package sort

import (
	"errors"
	"io"

	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// mergeWidth is how many sorted files of one level are merged into one of the next. The number of
// files so grows only with the logarithm of the input.
const mergeWidth = 32

// External is a stable sort of any number of rows. Whenever its sorter has outgrown its share
// of memory, the rows go to a sorted file; at the end the files are merged.
type External struct {
	*sorter
	payload []*types.Type
	replay  flow.Replay

	// files are in order of arrival, and levels says how often the rows of each have been merged.
	files   []*spill.File
	levels  []int
	buffers *flow.Account
	// layout is made when first needed, and merger is nil unless the result comes from the files.
	layout *spill.Layout
	merger *spill.Merger
	record []byte
	// widestBytes is the longest record. A merge holds one record of each file.
	widestBytes int
}

// NewExternal orders rows of the payload's types by keys over input.
func NewExternal(b flow.Builder, order []plan.SortKey, input []*plan.Column, payload []*types.Type) *External {
	return &External{
		sorter: newSorter(b, order, input, payload), payload: payload,
		replay: flow.Replay{Out: flow.BufferOf(payload)}, buffers: b.Account(flow.Always),
	}
}

// Reset forgets the rows, and removes the files.
func (s *External) Reset() {
	s.reset()
	for _, file := range s.files {
		file.Remove()
	}
	s.files, s.levels, s.merger, s.widestBytes = nil, nil, nil, 0
	s.buffers.Reset()
}

// Add takes the payload of a batch's rows.
func (s *External) Add(batch *types.Batch, payload []*types.Vector) error {
	if err := s.add(batch, payload); err != nil || !flow.ShouldSpill(s.memory.Bytes) {
		return err
	}
	if err := s.flush(); err != nil {
		return err
	}
	for n := len(s.files); n >= mergeWidth && s.levels[n-mergeWidth] == s.levels[n-1]; n = len(s.files) {
		if err := s.mergeFrom(n - mergeWidth); err != nil {
			return err
		}
	}
	return nil
}

// flush moves the rows in memory to a new file.
func (s *External) flush() error {
	order, err := s.sorted()
	if err != nil {
		return err
	}
	file, err := s.buffers.CreateFile()
	if err != nil {
		return err
	}
	if s.layout == nil {
		s.layout = spill.NewLayout(s.payload)
	}
	s.files, s.levels = append(s.files, file), append(s.levels, 0)
	for i, row := range order {
		s.record = s.layout.AppendRow(spill.AppendKey(s.record[:0], s.keys.at(row)), s.rows.Columns, row)
		s.widestBytes = max(s.widestBytes, len(s.record))
		err = file.Append(s.record)
		if err == nil && i%types.BatchSize == 0 {
			err = s.run.Tick(0)
		}
		if err != nil {
			return err
		}
	}
	s.clear()
	return file.Seal()
}

// mergeFrom replaces the files from first on by one.
func (s *External) mergeFrom(first int) error {
	merger, err := s.merge(s.files[first:])
	if err != nil {
		return err
	}
	defer s.buffers.Reset()
	merged, err := s.buffers.CreateFile()
	for i := 0; err == nil; i++ {
		err = merger.MoveTo(merged)
		if err == nil && i%types.BatchSize == 0 {
			err = s.run.Tick(0)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	s.files, s.levels = append(s.files[:first], merged), append(s.levels[:first], s.levels[first]+1)
	return merged.Seal()
}

func (s *External) merge(files []*spill.File) (*spill.Merger, error) {
	if err := s.buffers.Resize(len(files) * (spill.BufferBytes() + s.widestBytes)); err != nil {
		return nil, err
	}
	return spill.Merge(files)
}

// Finish ends the input, after which next yields the rows.
func (s *External) Finish() (err error) {
	if len(s.files) == 0 {
		order, err := s.sorted()
		s.replay.Start(s.rows.Columns, order)
		return err
	}
	if err := s.flush(); err != nil {
		return err
	}
	s.merger, err = s.merge(s.files)
	return err
}

// Next gives nil at the end.
func (s *External) Next() (*types.Batch, error) {
	if err := s.run.Tick(0); err != nil {
		return nil, err
	}
	if s.merger != nil {
		return s.layout.ReadBatch(s.merger)
	}
	return s.replay.Next(), nil
}
