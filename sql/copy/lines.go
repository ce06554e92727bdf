package copy

import (
	"slices"
	"sort"

	"github.com/freshetdb/freshet/sql/types"
)

// maxLineMarks bounds a lineMap, and is far more than one batch can add.
const maxLineMarks = 256 * types.BatchSize

// lineMap remembers the line of each row that has been written, since a duplicate key may come to light long after.
// It marks only the rows that are not on the line after the row before, and forgets the oldest marks if it must.
type lineMap struct {
	marks []lineMark
	last  lineMark
}

// lineMark counts rows and lines from 1.
type lineMark struct{ row, line int64 }

// add takes the line of the next row.
func (m *lineMap) add(line int64) {
	next := lineMark{m.last.row + 1, line}
	if line != m.last.line+1 || next.row == 1 {
		if len(m.marks) == maxLineMarks {
			m.marks = slices.Delete(m.marks, 0, maxLineMarks/2)
		}
		m.marks = append(m.marks, next)
	}
	m.last = next
}

func (m *lineMap) lineOf(row int64) (line int64, known bool) {
	n := sort.Search(len(m.marks), func(i int) bool { return m.marks[i].row > row })
	if n == 0 || row > m.last.row {
		return 0, false
	}
	return m.marks[n-1].line + row - m.marks[n-1].row, true
}
