package spill

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/freshetdb/freshet/sql/types"
)

// maxBatchBytes ends a batch of wide rows early.
const maxBatchBytes = 256 << 10

// Records is a source of records, which ends with io.EOF.
type Records interface {
	Next() ([]byte, error)
}

// Layout encodes and decodes rows of some types. Each value is a varint that is zero for NULL, and
// otherwise one more than the length of the bytes that follow.
type Layout struct {
	// columns receive the rows that are read.
	columns []*types.Vector
	value   []byte
	batch   types.Batch
}

// NewLayout makes the layout of rows of these types.
func NewLayout(columnTypes []*types.Type) *Layout { return &Layout{columns: newVectors(columnTypes)} }

func newVectors(columnTypes []*types.Type) []*types.Vector {
	vectors := make([]*types.Vector, len(columnTypes))
	for i, t := range columnTypes {
		vectors[i] = types.NewVector(t)
	}
	return vectors
}

// AppendRow appends one position of some vectors to a record.
func (l *Layout) AppendRow(record []byte, columns []*types.Vector, row int32) []byte {
	for c, own := range l.columns {
		column := columns[c]
		if column.Nulls[row] {
			record = append(record, 0)
			continue
		}
		switch own.Type.Rep {
		case types.RepInt:
			l.value = binary.AppendVarint(l.value[:0], types.Data[int64](column)[row])
		case types.RepText:
			l.value = append(l.value[:0], types.Data[string](column)[row]...)
		default:
			l.value = own.Type.AppendStored(l.value[:0], column.Get(int(row)))
		}
		record = append(binary.AppendUvarint(record, uint64(len(l.value))+1), l.value...)
	}
	return record
}

// ReadBatch decodes the next rows, which are valid until the next call. It gives nil at the end.
func (l *Layout) ReadBatch(from Records) (*types.Batch, error) {
	for _, column := range l.columns {
		column.Reset(types.BatchSize)
	}
	rows := 0
	for bytes := 0; rows < types.BatchSize && bytes < maxBatchBytes; rows++ {
		record, err := from.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			_, err = decodeRow(l.columns, rows, record)
		}
		if err != nil {
			return nil, err
		}
		bytes += len(record)
	}
	if rows == 0 {
		return nil, nil
	}
	l.batch = types.Batch{Columns: l.columns, Rows: types.All(rows)}
	return &l.batch, nil
}

// decodeRow reads the row at the start of some bytes, and returns the rest. It copies each value by
// itself, so that one which is kept does not keep its neighbours alive.
func decodeRow(columns []*types.Vector, row int, record []byte) (rest []byte, _ error) {
	for _, column := range columns {
		size, n := binary.Uvarint(record)
		if n <= 0 || size > uint64(len(record)-n)+1 {
			return nil, errDamaged()
		}
		record = record[n:]
		if size == 0 {
			column.Nulls[row] = true
			continue
		}
		value := record[:size-1]
		record = record[size-1:]
		switch column.Type.Rep {
		case types.RepInt:
			types.Data[int64](column)[row], _ = binary.Varint(value)
		case types.RepText:
			types.Data[string](column)[row] = string(value)
		default:
			if err := column.LoadStored(row, string(value)); err != nil {
				return nil, err
			}
		}
	}
	return record, nil
}
