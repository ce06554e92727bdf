// Package statements is the extension pg_stat_statements, which counts and times what clients run.
//
// Only the statements of a database that has created it are counted. The counts are held in memory,
// for a bounded number of statements.
package statements

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/freshetdb/freshet/internal/clip"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
)

const (
	extensionName = "pg_stat_statements"
	maxEntries    = 5000
	maxTextBytes  = 2048
)

// key is who ran a statement, where, and its fingerprint.
type key struct {
	role, database catalog.OID
	query          int64
}

type entry struct {
	key
	text        string
	calls, rows int64
	since, last time.Time
	// total is in milliseconds, as the extremes are. spread sums the squares of the deviations, by Welford's method.
	total, spread float64
	extremes      extremes
}

// extremes can be reset apart. They are zero until there has been a call.
type extremes struct {
	least, most float64
	areSet      bool
	since       time.Time
}

func (e *entry) mean() float64 { return e.total / float64(max(e.calls, 1)) }

func (e *entry) deviation() float64 { return math.Sqrt(max(e.spread, 0) / float64(e.calls)) }

func (e *entry) add(r run.Record) {
	elapsed, meanBefore := float64(r.Elapsed)/float64(time.Millisecond), e.mean()
	e.calls, e.rows, e.total, e.last = e.calls+1, e.rows+r.Rows, e.total+elapsed, r.End
	e.spread += (elapsed - meanBefore) * (elapsed - e.mean())
	if x := &e.extremes; x.areSet {
		x.least, x.most = min(x.least, elapsed), max(x.most, elapsed)
	} else {
		x.least, x.most, x.areSet = elapsed, elapsed, true
	}
}

// ledger is one server's counts.
type ledger struct {
	mu        sync.Mutex
	entries   map[key]*entry
	evictions int64
	// resetAt is zero until the first statement or reset.
	resetAt time.Time
}

// Watches implements [run.Meter].
func (l *ledger) Watches(cat *catalog.Catalog, database catalog.OID) bool {
	return cat.ExtensionNamed(database, extensionName) != nil
}

// Add implements [run.Meter].
func (l *ledger) Add(r run.Record) {
	k := key{r.Role, r.Database, r.Source.Fingerprint()}
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entries[k]
	if e == nil {
		l.makeRoom()
		text := strings.Clone(clip.Bytes(r.Source.WithoutConstants(), maxTextBytes))
		e = &entry{key: k, text: text, since: r.End, extremes: extremes{since: r.End}}
		l.entries[k], l.resetAt = e, cmp.Or(l.resetAt, r.End)
	}
	e.add(r)
}

// makeRoom drops the twentieth of the statements that has not run for longest.
func (l *ledger) makeRoom() {
	if len(l.entries) < maxEntries {
		return
	}
	byAge := slices.SortedFunc(maps.Values(l.entries), func(a, b *entry) int { return a.last.Compare(b.last) })
	for _, e := range byAge[:maxEntries/20] {
		delete(l.entries, e.key)
	}
	l.evictions++
}

func (l *ledger) snapshot() (entries []entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		entries = append(entries, *e)
	}
	return entries
}

// reset takes a zero part of the key for any.
func (l *ledger) reset(of key, onlyExtremes bool, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for k, e := range l.entries {
		switch {
		case k != key{cmp.Or(of.role, k.role), cmp.Or(of.database, k.database), cmp.Or(of.query, k.query)}:
		case onlyExtremes:
			e.extremes = extremes{since: now}
		default:
			delete(l.entries, k)
		}
	}
	if of == (key{}) && !onlyExtremes {
		l.evictions, l.resetAt = 0, now
	}
}
