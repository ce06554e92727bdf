// Package spill keeps on disk the rows that a query cannot hold in memory.
//
// A [File] is a sequence of records, written once and then read once. A [Layout] turns a row into
// a record, and [Merge] reads sorted files as one. No file outlives the run of its query, so the
// format may change freely.
package spill

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage"
)

// Files is the open files of one run of a query. The zero Files has none.
type Files struct{ open map[*File]struct{} }

// Create makes an empty file in the store's folder, with a buffer of the given size.
func (s *Files) Create(store *storage.Store, bufferBytes int) (*File, error) {
	temp, err := store.CreateTemp()
	if err != nil {
		return nil, failure("create", err)
	}
	f := &File{owner: s, temp: temp, bufferBytes: bufferBytes, writer: bufio.NewWriterSize(temp, bufferBytes)}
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
		io.Closer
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
	length := binary.AppendUvarint(f.length[:0], uint64(len(record)))
	f.size += int64(len(length) + len(record))
	_, _ = f.writer.Write(length) // the next write repeats any error
	_, err := f.writer.Write(record)
	return failure("write to", err)
}

// Seal ends the writing.
func (f *File) Seal() error {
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
	case errors.Is(err, storage.ErrDiskFull):
		return pgerr.New(pgerr.DiskFull, "could not %s a temporary file: the disk is full", action).
			WithHint("The query needs more than its share of --max-query-memory, and keeps the rest in the data folder.")
	}
	return pgerr.New(pgerr.IOError, "could not %s a temporary file: %v", action, err)
}

func errDamaged() error { return pgerr.New(pgerr.DataCorrupted, "a temporary file is damaged") }
