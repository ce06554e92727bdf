package row

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/crc64"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// The marker that starts each column of a key.
const (
	markNullFirst = 1
	markValue     = 2
	markNullLast  = 3
)

// KeyIndex returns the index by which a table's rows are keyed, or nil if that is their row id.
func KeyIndex(table *catalog.Relation) *catalog.Index {
	for i := range table.Indexes() {
		if table.Indexes()[i].Space == 0 {
			return &table.Indexes()[i]
		}
	}
	return nil
}

// IndexSpace returns the space to scan for an index. That of the KeyIndex holds the rows
// themselves; in any other, each record's Value is the key of a row.
func IndexSpace(table *catalog.Relation, index *catalog.Index) kv.SpaceID {
	if index.Space == 0 {
		return table.Space()
	}
	return index.Space
}

// AppendRowID appends the key of a row in a table without a KeyIndex.
func AppendRowID(dst []byte, rowID uint64) []byte { return binary.BigEndian.AppendUint64(dst, rowID) }

// DigestLen is the length of what AppendDigest appends.
const DigestLen = 24

var digestTable = crc64.MakeTable(crc64.ECMA)

// AppendDigest appends what starts the key of a row in a ContentKeyed table, given the row's values
// and their stored form. Different rows may share it. It begins with the first column's key, so
// that rows which arrive in order are stored in order.
func AppendDigest(dst []byte, columns []*types.Vector, i int, stored []byte) []byte {
	var padding [DigestLen - crc64.Size]byte
	end := len(dst) + len(padding)
	if len(columns) > 0 && columns[0].Type.Ordered() {
		dst = AppendKeyAt(dst, catalog.IndexKey{}, columns[0], i)
	}
	return binary.BigEndian.AppendUint64(append(dst, padding[:]...)[:end], crc64.Checksum(stored, digestTable))
}

// AppendKey appends one column of an index key. The value may be NULL.
func AppendKey(dst []byte, key catalog.IndexKey, t *types.Type, value types.Value) []byte {
	if value.IsNull() {
		return appendNull(dst, key)
	}
	if key.Order != nil {
		return orient(t.AppendCollatedKey(append(dst, markValue), key.Order, value), len(dst)+1, key)
	}
	return orient(t.AppendKey(append(dst, markValue), value), len(dst)+1, key)
}

// AppendKeyAt is AppendKey of position i of a vector.
func AppendKeyAt(dst []byte, key catalog.IndexKey, column *types.Vector, i int) []byte {
	if column.Nulls[i] || key.Order != nil {
		return AppendKey(dst, key, column.Type, column.Get(i))
	}
	return orient(column.AppendKey(append(dst, markValue), i), len(dst)+1, key)
}

// AppendExtreme appends, to the first columns of an ascending key, what sorts before or after all values of the next.
func AppendExtreme(dst []byte, after bool) []byte {
	if after {
		return append(dst, markNullLast)
	}
	return append(dst, markValue)
}

func appendNull(dst []byte, key catalog.IndexKey) []byte {
	if key.NullsFirst {
		return append(dst, markNullFirst)
	}
	return append(dst, markNullLast)
}

// wholeBytes is how much of a value a digested key keeps as it is.
const wholeBytes = 256

// orient finishes the value that starts at start. If the column is descending it inverts it, which reverses the
// order, since no value's form is a prefix of another's.
func orient(dst []byte, start int, key catalog.IndexKey) []byte {
	if key.Digested && len(dst)-start > wholeBytes {
		digest := sha256.Sum256(dst[start:])
		dst = append(dst[:start+wholeBytes], digest[:]...)
	}
	for i := start; key.Descending && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}

// Bound is one end of a range of values. Value is not NULL.
type Bound struct {
	Value     types.Value
	Inclusive bool
}

// KeySpan returns the span of the keys that start with prefix and whose next column lies within
// the bounds, either of which may be nil. Any bound excludes NULL.
func KeySpan(prefix []byte, key catalog.IndexKey, t *types.Type, lower, upper *Bound) kv.Span {
	if lower == nil && upper == nil {
		return kv.PrefixSpan(prefix)
	}
	if key.Descending {
		lower, upper = upper, lower
	}
	prefix = slices.Clip(prefix)
	var span kv.Span
	if lower == nil {
		span.Start = slices.Concat(prefix, []byte{markValue})
	} else if span.Start = AppendKey(prefix, key, t, lower.Value); !lower.Inclusive {
		span.Start = kv.PrefixEnd(span.Start)
	}
	if upper == nil {
		span.End = slices.Concat(prefix, []byte{markNullLast})
	} else if span.End = AppendKey(prefix, key, t, upper.Value); upper.Inclusive {
		span.End = kv.PrefixEnd(span.End)
	}
	return span
}
