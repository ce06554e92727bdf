package copy

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	binarySignature = "PGCOPY\n\xff\r\n\x00"
	// binaryHeader has no flags and an empty extension.
	binaryHeader  = binarySignature + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryTrailer = "\xff\xff"
)

// binaryDecoder reads the binary format. A row counts as a line.
type binaryDecoder struct {
	*load
	data   *bufio.Reader
	buffer []byte
	rows   int64
}

func newBinaryDecoder(l *load, data io.Reader) *binaryDecoder {
	return &binaryDecoder{load: l, data: bufio.NewReaderSize(data, blockBytes)}
}

func (d *binaryDecoder) line() int64 { return d.rows }

func (d *binaryDecoder) decode(position int) (size int, err error) {
	if d.rows == 0 {
		if err := d.readHeader(); err != nil {
			return 0, err
		}
	}
	d.rows++
	if err := d.readFieldCount(); err == io.EOF {
		return 0, err
	} else if err != nil {
		return 0, d.located(err, "")
	}
	for column := range d.columns {
		if err := d.decodeField(column, position); err != nil {
			return 0, d.located(err, ", column "+d.columns[column].Name)
		}
		size += len(d.buffer)
	}
	return size, nil
}

func (d *binaryDecoder) readHeader() error {
	header, err := d.read(len(binaryHeader))
	if err != nil && !pgerr.Is(err, pgerr.BadCopyFileFormat) {
		return err
	}
	if err != nil || string(header[:len(binarySignature)]) != binarySignature {
		return malformed("COPY file signature not recognized")
	}
	flags, extension := header[len(binarySignature):], int32(binary.BigEndian.Uint32(header[len(header)-4:]))
	if binary.BigEndian.Uint16(flags) != 0 {
		return malformed("unrecognized critical flags in COPY file header")
	}
	if _, err := d.data.Discard(int(extension)); err != nil {
		return malformed("invalid COPY file header (wrong length)")
	}
	return nil
}

// readFieldCount returns io.EOF at the trailer, or where the data ends between rows.
func (d *binaryDecoder) readFieldCount() error {
	if _, err := d.data.Peek(1); err != nil {
		return err
	}
	word, err := d.read(2)
	if err != nil {
		return err
	}
	if string(word) == binaryTrailer {
		if _, err := d.data.Peek(1); err != nil {
			return err
		}
		return malformed("received copy data after EOF marker")
	}
	if count := int(int16(binary.BigEndian.Uint16(word))); count != len(d.columns) {
		return malformed("row field count is %d, expected %d", count, len(d.columns))
	}
	return nil
}

func (d *binaryDecoder) decodeField(column, position int) error {
	word, err := d.read(4)
	if err != nil {
		return err
	}
	vector, size := d.vectors[column], int32(binary.BigEndian.Uint32(word))
	if size == -1 {
		vector.Set(position, types.Null)
		return nil
	}
	if size < 0 || size > maxRecordBytes {
		return malformed("invalid field size")
	}
	if err := valuesize.Check(int(size)); err != nil {
		return err
	}
	data, err := d.read(int(size))
	if err != nil {
		return err
	}
	if err := vector.ParseBinary(d.env, position, data); err != nil {
		return err
	}
	return vector.Fit(position, d.columns[column].Mod)
}

// read returns n bytes, which are valid until the next call. It allocates only as they arrive.
func (d *binaryDecoder) read(n int) ([]byte, error) {
	if n <= d.data.Buffered() {
		data, _ := d.data.Peek(n) // neither can fail
		_, _ = d.data.Discard(n)
		return data, nil
	}
	for d.buffer = d.buffer[:0]; len(d.buffer) < n; {
		have, more := len(d.buffer), min(n-len(d.buffer), blockBytes)
		d.buffer = slices.Grow(d.buffer, more)[:have+more]
		if _, err := io.ReadFull(d.data, d.buffer[have:]); err == io.EOF || err == io.ErrUnexpectedEOF {
			return nil, malformed("unexpected EOF in COPY data")
		} else if err != nil {
			return nil, err
		}
	}
	return d.buffer, nil
}

func appendBinaryRow(env types.Env, row []byte, columns []*types.Vector, position int) []byte {
	row = binary.BigEndian.AppendUint16(row, uint16(len(columns)))
	for _, vector := range columns {
		row = append(row, 0xff, 0xff, 0xff, 0xff)
		if !vector.Nulls[position] {
			start := len(row)
			row = vector.AppendBinary(env, row, position)
			binary.BigEndian.PutUint32(row[start-4:], uint32(len(row)-start))
		}
	}
	return row
}
