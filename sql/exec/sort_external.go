package exec

import (
	"errors"
	"io"

	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// mergeWidth is how many sorted files of one level are merged into one of the next. The number of
// files so grows only with the logarithm of the input.
const mergeWidth = 32

// externalSort is a stable sort of any number of rows. Whenever its sorter has outgrown its share
// of memory, the rows go to a sorted file; at the end the files are merged.
type externalSort struct {
	*sorter
	payload []*types.Type
	replay  replay

	// files are in order of arrival, and levels says how often the rows of each have been merged.
	files   []*spill.File
	levels  []int
	buffers *account
	// layout is made when first needed, and merger is nil unless the result comes from the files.
	layout *spill.Layout
	merger *spill.Merger
	record []byte
	// widestBytes is the longest record. A merge holds one record of each file.
	widestBytes int
}

func (b builder) externalSort(order []plan.SortKey, input []*plan.Column, payload []*types.Type) *externalSort {
	return &externalSort{sorter: b.sorter(order, input, payload), payload: payload, replay: replay{out: bufferOf(payload)}, buffers: b.account()}
}

func (s *externalSort) reset() {
	s.sorter.reset()
	for _, file := range s.files {
		file.Remove()
	}
	s.files, s.levels, s.merger, s.widestBytes = nil, nil, nil, 0
	s.buffers.reset()
}

func (s *externalSort) add(batch *types.Batch, payload []*types.Vector) error {
	if err := s.sorter.add(batch, payload); err != nil || !shouldSpill(s.memory.bytes) {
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
func (s *externalSort) flush() error {
	order, err := s.sorted()
	if err != nil {
		return err
	}
	file, err := s.run.createFile()
	if err != nil {
		return err
	}
	if s.layout == nil {
		s.layout = spill.NewLayout(s.payload)
	}
	s.files, s.levels = append(s.files, file), append(s.levels, 0)
	for i, row := range order {
		s.record = s.layout.AppendRow(spill.AppendKey(s.record[:0], s.keys.at(row)), s.rows.columns, row)
		s.widestBytes = max(s.widestBytes, len(s.record))
		if err = file.Append(s.record); err == nil && i%types.BatchSize == 0 {
			err = s.run.tick(0)
		}
		if err != nil {
			return err
		}
	}
	s.clear()
	return file.Seal()
}

// mergeFrom replaces the files from first on by one.
func (s *externalSort) mergeFrom(first int) error {
	merger, err := s.merge(s.files[first:])
	if err != nil {
		return err
	}
	defer s.buffers.reset()
	merged, err := s.run.createFile()
	for i := 0; err == nil; i++ {
		if err = merger.MoveTo(merged); err == nil && i%types.BatchSize == 0 {
			err = s.run.tick(0)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	s.files, s.levels = append(s.files[:first], merged), append(s.levels[:first], s.levels[first]+1)
	return merged.Seal()
}

func (s *externalSort) merge(files []*spill.File) (*spill.Merger, error) {
	if err := s.buffers.resize(len(files) * (fileBufferBytes() + s.widestBytes)); err != nil {
		return nil, err
	}
	return spill.Merge(files)
}

// finish ends the input, after which next yields the rows.
func (s *externalSort) finish() (err error) {
	if len(s.files) == 0 {
		order, err := s.sorted()
		s.replay.start(s.rows.columns, order)
		return err
	}
	if err := s.flush(); err != nil {
		return err
	}
	s.release()
	s.merger, err = s.merge(s.files)
	return err
}

func (s *externalSort) next() (*types.Batch, error) {
	if err := s.run.tick(0); err != nil {
		return nil, err
	}
	if s.merger != nil {
		return s.layout.ReadBatch(s.merger)
	}
	return s.replay.next(), nil
}
