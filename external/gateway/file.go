package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/textfile"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

const blockBytes = 256 << 10

// fileSource is files that are already in the protocol's dialect.
type fileSource struct{ pattern string }

func (s fileSource) read(ctx context.Context, out *output) error {
	if out.wantsShaping() {
		return eachFile(ctx, s.pattern, func(file io.Reader, _ place) error { return yieldRecords(file, out) })
	}
	if out.offer != nil {
		if err := out.stream.SendHeader((&datastream.Answer{Filtered: true}).Metadata()); err != nil {
			return err
		}
	}
	return eachFile(ctx, s.pattern, func(file io.Reader, at place) error { return sendBytes(file, at, out) })
}

// place is where a file stands among those that match a pattern.
type place struct {
	path        string
	first, last bool
}

// eachFile reads the files that match a pattern, in the order of their names.
func eachFile(ctx context.Context, pattern string, read func(io.Reader, place) error) error {
	paths := []string{pattern}
	if _, err := os.Stat(pattern); err != nil {
		paths, _ = filepath.Glob(pattern)
		if len(paths) == 0 {
			return fmt.Errorf("no file matches %s", pattern)
		}
	}
	for i, path := range paths {
		err := readUnchanged(path, func(file io.Reader) error {
			return read(cancellable{ctx, file}, place{path: path, first: i == 0, last: i == len(paths)-1})
		})
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// readUnchanged fails if the file is written to meanwhile, as its rows may then be of no one version.
func readUnchanged(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	before, err := file.Stat()
	if err != nil {
		return err
	}
	readErr := read(file)
	after, err := file.Stat()
	if err != nil {
		return err
	}
	if before.Mode().IsRegular() && (after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime())) {
		return errors.New("the file changed while it was being read")
	}
	return readErr
}

// cancellable stops a long read that sends nothing, and so would not notice its client leaving.
type cancellable struct {
	ctx  context.Context
	file io.Reader
}

func (c cancellable) Read(buffer []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.file.Read(buffer)
}

// appendBlock reads up to size more bytes.
func appendBlock(data []byte, file io.Reader, size int) (_ []byte, ended bool, err error) {
	have := len(data)
	data = slices.Grow(data, size)[:have+size]
	n, err := io.ReadFull(file, data[have:])
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return data[:have+n], true, nil
	}
	return data[:have+n], false, err
}

// sendBytes sends a file as it is, cut at the ends of records. Only where files meet does it drop
// a byte-order mark or add a line end.
func sendBytes(file io.Reader, at place, out *output) (err error) {
	var data []byte
	for ended, start := false, true; !ended; start = false {
		if len(data) > rowtext.MaxRecordBytes {
			return fmt.Errorf("a record is longer than %d bytes: a quote may have been left open",
				rowtext.MaxRecordBytes)
		}
		if data, ended, err = appendBlock(data, file, max(blockBytes, out.chunkBytes, len(data))); err != nil {
			return err
		}
		if start && !at.first {
			data = bytes.TrimPrefix(data, []byte(textfile.ByteOrderMark))
		}
		if ended && !at.last && len(data) > 0 && data[len(data)-1] != '\n' {
			data = append(data, '\n')
		}
		rest, err := sendWholeRecords(data, ended, out)
		if err != nil {
			return err
		}
		data = append(data[:0], rest...)
	}
	if len(data) > 0 && !at.last {
		return pgerr.New(pgerr.BadCopyFileFormat, "the file ends inside quotes")
	}
	return out.send(data)
}

// sendWholeRecords keeps back less than a chunk, unless the file has ended.
func sendWholeRecords(data []byte, ended bool, out *output) (rest []byte, err error) {
	for err == nil && (ended || len(data) >= out.chunkBytes) {
		length := rowtext.WholeRecords(data, out.chunkBytes)
		if length == 0 {
			break
		}
		err, data = out.send(data[:length]), data[length:]
	}
	return data, err
}

func yieldRecords(file io.Reader, out *output) error {
	if err := out.begin(nil); err != nil {
		return err
	}
	columns := out.offer.Columns
	only := types.ByOID(columns[0].Type)
	reader := rowtext.Reader{KeepEmptyLines: len(columns) == 1 && only != nil && rowtext.IsString(only)}
	var block []byte
	for number := int64(1); ; {
		fields, err := reader.Next()
		switch {
		case err != nil:
			return rowtext.AtRecord(err, number)
		case fields != nil:
			if number > 1 || !out.skipsHeader() {
				err = out.record(fields, number)
			}
			number++
		case reader.Finished():
			return nil
		default:
			var ended bool
			block, ended, err = appendBlock(block[:0], file, blockBytes)
			reader.Feed(block)
			if ended {
				reader.Finish()
			}
		}
		if err != nil {
			return err
		}
	}
}
