package mysql

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// rowFile is a temporary file of rows, which are all written and then all read. Each value is a varint that is zero
// for NULL, and otherwise one more than the length of the stored form that follows.
type rowFile struct {
	file   vfs.File
	writer *bufio.Writer
	// reader is nil until the first read.
	reader *bufio.Reader
	rows   int64
	buf    []byte
}

func newRowFile(store *storage.Store) (*rowFile, error) {
	file, err := store.CreateTemp()
	if err != nil {
		return nil, fileFailure(err)
	}
	return &rowFile{file: file, writer: bufio.NewWriter(file)}, nil
}

func (f *rowFile) write(columns []*plan.Column, row []types.Value) (err error) {
	for i, value := range row {
		size := uint64(0)
		f.buf = f.buf[:0]
		if !value.IsNull() {
			f.buf = columns[i].T.AppendStored(f.buf, value)
			size = uint64(len(f.buf)) + 1
		}
		_, _ = f.writer.Write(binary.AppendUvarint(f.writer.AvailableBuffer(), size)) // The writer keeps its error.
		_, err = f.writer.Write(f.buf)
	}
	f.rows++
	return fileFailure(err)
}

func (f *rowFile) read(columns []*plan.Column, row []types.Value) (found bool, err error) {
	if f.reader == nil {
		f.reader, err = bufio.NewReader(io.NewSectionReader(f.file, 0, math.MaxInt64)), f.writer.Flush()
	}
	for i := 0; i < len(row) && f.rows > 0 && err == nil; i++ {
		row[i], err = f.readValue(columns[i].T)
	}
	f.rows--
	return f.rows >= 0 && err == nil, fileFailure(err)
}

func (f *rowFile) readValue(t *types.Type) (types.Value, error) {
	size, err := binary.ReadUvarint(f.reader)
	if size == 0 || err != nil {
		return types.Null, err
	}
	f.buf = types.Resized(f.buf, int(size-1))
	if _, err := io.ReadFull(f.reader, f.buf); err != nil {
		return types.Null, err
	}
	return t.LoadStored(string(f.buf))
}

func (f *rowFile) remove() {
	_ = f.file.Close() // The store sweeps up at its next start.
}

func fileFailure(err error) error {
	code := pgerr.IOError
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kv.ErrDiskFull):
		code = pgerr.DiskFull
	}
	return pgerr.New(code, "could not keep the rows in a temporary file while another scan runs: %v", err)
}
