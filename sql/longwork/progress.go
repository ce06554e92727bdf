// Package longwork follows long work, such as a COPY or the building of an index, for
// pg_stat_progress_copy and freshet.progress.
package longwork

import (
	"sync/atomic"

	"github.com/freshetdb/freshet/sql/catalog"
)

// Progress is how far some long work has got. The worker fills in the plain fields, has a [Tracker]
// show it, and from then on changes only the counters, once for each batch:
//
//	progress := longwork.On(table, longwork.RewriteTable)
//	defer tracker.Track(progress)()
//	…
//	progress.Rows.Add(n)
type Progress struct {
	Work Work
	// Relation is what is read or written, or zero. Schema and Name are given as well, since other
	// sessions cannot look up what has not been committed.
	Relation, Schema catalog.OID
	Name             string
	// File says that a COPY's other end is a file on the server.
	File bool

	// Rows and Bytes have been handled. A total is zero if it is unknown, and RowsTotal is an estimate.
	Rows, RowsTotal, Bytes, BytesTotal atomic.Int64
	// Excluded counts the rows that a COPY's WHERE has left out, and Skipped those that ON_ERROR has.
	Excluded, Skipped atomic.Int64
}

// Work is a kind of long work, as freshet.progress names it.
type Work string

// The kinds of work.
const (
	CopyFrom        Work = "COPY FROM"
	CopyTo          Work = "COPY TO"
	BuildIndex      Work = "BUILD INDEX"
	RewriteTable    Work = "REWRITE TABLE"
	CheckConstraint Work = "CHECK CONSTRAINT"
	FillTable       Work = "FILL TABLE"
	Refresh         Work = "REFRESH"
	InitialLoad     Work = "INITIAL LOAD"
	InitialScan     Work = "INITIAL SCAN"
)

// Tracker shows work in pg_stat_progress_copy and freshet.progress, as its role's.
type Tracker interface {
	// Track shows the progress until end is called. Defer end: it may be called more than once.
	Track(progress *Progress) (end func())
}

// On starts the account of some work on a relation.
func On(relation *catalog.Relation, work Work) *Progress {
	return &Progress{Work: work, Relation: relation.ID, Schema: relation.Parent, Name: relation.Name}
}

// Expect estimates the total as the rows that ANALYZE last saw in some tables, if it has seen them all.
func (p *Progress) Expect(tables ...*catalog.Relation) *Progress {
	var rows float64
	for _, table := range tables {
		if table.Statistics() == nil {
			return p
		}
		rows += float64(table.Statistics().Rows)
	}
	p.RowsTotal.Store(int64(rows))
	return p
}

// Fraction is the part that is done, if the total is known. It prefers bytes, whose total is exact.
func (p *Progress) Fraction() (fraction float64, known bool) {
	done, total := p.Bytes.Load(), p.BytesTotal.Load()
	if total == 0 {
		done, total = p.Rows.Load(), p.RowsTotal.Load()
	}
	if total == 0 {
		return 0, false
	}
	return min(float64(done)/float64(total), 1), true
}
