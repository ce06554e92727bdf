package eval

import (
	"bytes"
	"unsafe"

	"github.com/freshetdb/freshet/sql/types"
)

// WithoutNulls picks the rows in which no vector is NULL. The result is rows itself, or else lives
// in scratch, which rows may already do.
func WithoutNulls(vectors []*types.Vector, rows types.Selection, scratch *types.Selection) types.Selection {
	for _, vector := range vectors {
		if len(rows) == 0 || !anySet(vector.Nulls[rows[0]:rows.Span()]) {
			continue
		}
		kept, n := room(scratch, len(rows)), 0
		for _, i := range rows {
			kept[n] = i
			n += count(!vector.Nulls[i])
		}
		rows = kept[:n]
	}
	return rows
}

// anySet scans flags as bytes, which the runtime does many at a time.
func anySet(flags []bool) bool {
	return bytes.IndexByte(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags)), 1) >= 0
}

// count compiles to no branch, so a filter's speed does not depend on how predictable it is.
func count(kept bool) int {
	if kept {
		return 1
	}
	return 0
}

// room makes scratch n long.
func room(scratch *types.Selection, n int) types.Selection {
	*scratch = types.Resized(*scratch, n)
	return *scratch
}

// subtract picks the rows that are not in part, which is a subset of them.
func subtract(rows, part types.Selection, scratch *types.Selection) types.Selection {
	if len(part) == 0 {
		return rows
	}
	rest := room(scratch, len(rows))[:0]
	for _, i := range rows {
		if len(part) > 0 && part[0] == i {
			part = part[1:]
		} else {
			rest = append(rest, i)
		}
	}
	return rest
}

func mark(flags []bool, rows types.Selection, value bool) {
	for _, i := range rows {
		flags[i] = value
	}
}
