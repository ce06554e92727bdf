// Package row turns a table's rows and index keys into bytes, and back.
//
// A stored row has a field for each column id, so adding or dropping a column rewrites nothing: a
// dropped column is NULL, and a row that ends early takes each later column's Missing value. Keys
// are never decoded, since the row holds its key columns too. docs/storage-format.md has the layout.
package row

import (
	"encoding/binary"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// Table says where a table's rows are stored and logged.
func Table(table *catalog.Relation) kv.Table {
	return kv.Table{Space: table.Space(), Log: kv.LogID(table.ID), Schema: uint64(table.Version)}
}

// Append appends the stored form of the row at position i of vectors that match table.Columns.
func Append(dst []byte, table *catalog.Relation, columns []*types.Vector, i int) []byte {
	next := catalog.ColumnID(1)
	for n, column := range columns {
		for ; next < table.Columns[n].ID; next++ {
			dst = append(dst, 0)
		}
		next++
		start := len(dst)
		dst = append(dst, 0)
		if !column.Nulls[i] {
			dst = setLength(column.AppendStored(dst, i), start)
		}
	}
	return dst
}

// setLength fills in the header, for which one byte was left at start, of the field that ends dst.
func setLength(dst []byte, start int) []byte {
	header := uint64(len(dst) - start)
	if header < 0x80 {
		dst[start] = byte(header)
		return dst
	}
	var wide [binary.MaxVarintLen64]byte
	return slices.Replace(dst, start, start+1, wide[:binary.PutUvarint(wide[:], header)]...)
}

// cutField splits the first field off a row that is not empty. The field is nil for NULL.
func cutField(stored []byte) (field, rest []byte, ok bool) {
	header, n := uint64(stored[0]), 1
	if header >= 0x80 {
		header, n = binary.Uvarint(stored)
	}
	switch {
	case n <= 0 || header > uint64(len(stored)-n+1):
		return nil, nil, false
	case header == 0:
		return nil, stored[n:], true
	}
	end := n + int(header) - 1
	return stored[n:end], stored[end:], true
}

// ParseLocator undoes [Decoder.Locator]. The record has no Value.
func ParseLocator(locator string) (catalog.OID, kv.Record) {
	b := []byte(locator)
	rec := kv.Record{RowID: binary.BigEndian.Uint64(b), Writer: binary.BigEndian.Uint64(b[8:]), Key: b[20:]}
	return catalog.OID(binary.BigEndian.Uint32(b[16:])), rec
}

func errMalformed(table *catalog.Relation) error {
	return pgerr.New(pgerr.DataCorrupted, "a stored row of table \"%s\" is malformed", table.Name)
}
