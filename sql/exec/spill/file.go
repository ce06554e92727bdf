// Package spill keeps on disk the rows that a query cannot hold in memory.
//
// A [File] is a sequence of records, written once and then read once. A [Layout] turns a row into
// a record, and [Merge] reads sorted files as one. [Rows] is a list that is read by position, any
// number of times. No file outlives its query or cursor, so the format may change freely.
package spill

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// BufferBytes is the size of a new file's buffer. It shrinks with the free memory, so that the buffers
// of many files stay a small part of the budget.
func BufferBytes() int {
	const least, page, most, buffersPerBudget = 256, 4 << 10, 32 << 10, 2048
	floor := min(max(memory.Queries.Limit()/buffersPerBudget, least), page)
	return int(min(max(memory.Queries.Free()/buffersPerBudget, floor), most))
}

// Files is the open files of one run of a query. The zero Files has none.
type Files struct{ open map[*File]struct{} }

// Create makes an empty file in the store's folder.
func (s *Files) Create(store *storage.Store) (*File, error) {
	temp, err := store.CreateTemp()
	if err != nil {
		return nil, failure("create", err)
	}
	f := &File{owner: s, temp: temp, bufferBytes: BufferBytes()}
	if s.open == nil {
		s.open = map[*File]struct{}{}
	}
	s.open[f] = struct{}{}
	return f, nil
}

// RemoveAll deletes the files that are left.
func (s *Files) RemoveAll() {
	for f := range s.open {
		f.Remove()
	}
}

// File is a temporary file of records. Between Seal and the first Next it holds no buffer, so many
// can wait their turn.
type File struct {
	owner *Files
	temp  interface {
		io.ReaderAt
		io.WriteCloser
	}
	bufferBytes int
	size        int64

	writer *bufio.Writer
	length [binary.MaxVarintLen64]byte
	reader *bufio.Reader
	record []byte
}

// Append adds a record.
func (f *File) Append(record []byte) error {
	if f.writer == nil {
		f.writer = bufio.NewWriterSize(f.temp, f.bufferBytes)
	}
	length := binary.AppendUvarint(f.length[:0], uint64(len(record)))
	f.size += int64(len(length) + len(record))
	_, _ = f.writer.Write(length) // the next write repeats any error
	_, err := f.writer.Write(record)
	return failure("write to", err)
}

// write and readAt are for a file of plain bytes, which needs no buffer.
func (f *File) write(data []byte) error {
	f.size += int64(len(data))
	_, err := f.temp.Write(data)
	return failure("write to", err)
}

func (f *File) readAt(data []byte, offset int64) error {
	_, err := io.ReadFull(io.NewSectionReader(f.temp, offset, int64(len(data))), data)
	return failure("read from", err)
}

// Seal ends the writing.
func (f *File) Seal() error {
	if f.writer == nil {
		return nil
	}
	err := f.writer.Flush()
	f.writer = nil
	return failure("write to", err)
}

// Next returns a record of a sealed file, valid until the next call, or io.EOF after the last.
func (f *File) Next() ([]byte, error) {
	if f.reader == nil {
		f.reader = bufio.NewReaderSize(io.NewSectionReader(f.temp, 0, f.size), f.bufferBytes)
	}
	length, err := binary.ReadUvarint(f.reader)
	if err != nil {
		if errors.Is(err, io.EOF) {
			return nil, io.EOF
		}
		return nil, failure("read from", err)
	}
	if length > uint64(f.size) {
		return nil, errDamaged()
	}
	f.record = slices.Grow(f.record[:0], int(length))[:length]
	_, err = io.ReadFull(f.reader, f.record)
	return f.record, failure("read from", err)
}

// Remove deletes the file. It may be called on nil, and more than once.
func (f *File) Remove() {
	if f == nil || f.temp == nil {
		return
	}
	delete(f.owner.open, f)
	_ = f.temp.Close() // the store sweeps up at its next start
	*f = File{}
}

func failure(action string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kv.ErrDiskFull):
		return pgerr.New(pgerr.DiskFull, "could not %s a temporary file: the disk is full", action).
			WithHint("The query keeps what passes its share of --max-query-memory in the data folder.")
	}
	return pgerr.New(pgerr.IOError, "could not %s a temporary file: %v", action, err)
}

func errDamaged() error { return pgerr.New(pgerr.DataCorrupted, "a temporary file is damaged") }
