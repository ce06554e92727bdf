package follow

import (
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
)

// Lookup stands in for the table that a query joins changes with, as it stood at an offset of its log.
//
// The query's join need not hold the table. For each batch of changes the lookup feeds it the rows
// that might match, a page at a time, and the join decides. Those come from an index over a copy
// of the table, which tasks share. If there is no room for the index they are all the rows of the
// copy, and if there is none for the copy, all the rows in storage: slower, and the same result.
//
// A small table that is joined by no equality is fed whole instead (resident.go).
//
// All but Close must be called in a turn.
type Lookup struct {
	*Page
	residence residence
	task      *Task
	shared    *copiedTable
	// key is nil if the join has none. Else probes gives it for the changes, and keys for the page.
	key          *joinKey
	probes, keys *Program

	// What Seek has found. copy and index may be nil.
	view  *storage.View
	now   moment
	copy  *tableCopy
	index *index
}

// NewLookup makes the lookup of a tree that joins two feeds, of changes and of the table's rows.
// The caller must Close it.
func (t *Task) NewLookup(worker *run.Runner, root plan.Node, changes *Feed, rows *Page) *Lookup {
	l := &Lookup{task: t, Page: rows}
	scans, used := map[plan.Request]*plan.Foreign{}, plan.ColumnSet{}
	plan.Walk(root, func(n plan.Node) {
		if scan, isScan := n.(*plan.Foreign); isScan {
			scans[scan.Request] = scan
		}
		for _, e := range plan.Exprs(n) {
			used.AddUses(e)
		}
	})
	used.Add(root.Output()...)
	for _, column := range scans[rows].Columns {
		if used[column] {
			l.use(column.ID, column.T)
		}
	}
	l.free()
	l.key = findJoinKey(root, scans[changes], scans[rows])
	if l.key != nil {
		probes := values(plan.Where(scans[changes], l.key.filter...), l.key.probe)
		l.probes = t.NewProgram(worker, Origin(probes, changes))
		l.keys = t.NewProgram(worker, values(scans[rows], l.key.stored))
	}
	l.shared = t.scheduler.copies.join(l)
	return l
}

// Close lets go of what only this lookup has used.
func (l *Lookup) Close() {
	l.task.scheduler.copies.resize(&l.residence, 0)
	l.task.scheduler.copies.leave(l)
}

// Seek shows the table as it stood at an offset, for as long as the view is held. space is the
// table's at that offset or at any time since. It returns the position of the table's next change,
// or if the view has none, the position after the view's.
func (l *Lookup) Seek(view *storage.View, space kv.SpaceID, at changelog.Offset) (kv.Position, error) {
	l.Release()
	at = Earlier(at, changelog.After(view.Position()))
	next, err := firstChange(view, l.table.ID, at)
	if err != nil {
		return 0, err
	}
	if next.Space != 0 {
		// The next change was made to the space that is wanted, unless a rewrite came between.
		space = min(space, next.Space)
	}
	copies := &l.task.scheduler.copies
	l.view, l.now = view, moment{l.table.ID, space, at}
	if l.copy, err = copies.find(l.task, l.shared, view, l.now); err != nil {
		return 0, err
	}
	l.index = copies.use(l, l.copy)
	l.reside(next.Offset)
	if err := l.extendIndex(); err != nil {
		l.index = nil // Match does without, and meets any error that is about its own rows
	}
	return next.Position, l.task.ctx.Err()
}

// Release ends what Seek began.
func (l *Lookup) Release() { l.view, l.copy, l.index = nil, nil, nil }

// Bytes is about what the lookup's own buffers hold, uncharged.
func (l *Lookup) Bytes() int {
	if l.Resident() {
		return 0
	}
	return l.peakBytes
}

// Free lets go of them. The lookup must not be resident.
func (l *Lookup) Free() {
	l.free()
	l.probes.Free()
	l.keys.Free()
}

func (l *Lookup) versions() versions {
	l.task.lock(&l.copy.mu)
	defer l.copy.mu.Unlock()
	return l.copy.versions
}

// extendIndex adds the versions that the index lacks.
func (l *Lookup) extendIndex() error {
	x := l.index
	if x == nil || l.Resident() {
		return nil
	}
	all := l.versions()
	count := int32(len(all.places))
	l.task.lock(&x.mu)
	defer x.mu.Unlock()
	defer x.settle()
	if err := x.reserve(&l.task.scheduler.copies, count); err != nil {
		return err
	}
	for x.covered < count {
		l.clear()
		for n := x.covered; n < count && !l.full(); n++ {
			if err := l.add(all.get(n).stored, shapeCache{}); err != nil {
				return err
			}
		}
		if err := l.indexPage(); err != nil {
			return err
		}
	}
	return nil
}

// indexPage adds the page's rows to the index. After an error it goes on with one row at a time.
func (l *Lookup) indexPage() error {
	x, first, rows := l.index, l.index.covered, l.to
	add := func(keys *types.Batch) error {
		x.add(keys.Columns[:len(l.key.stored)], keys.Rows)
		return nil
	}
	for l.from < rows {
		failure := l.keys.Run(add)
		if err := l.task.yield(); err != nil {
			return err
		}
		if failure != nil && l.to-l.from == 1 {
			x.addUnsure()
		}
		l.from = int(x.covered - first)
		l.to = l.from + 1
	}
	return nil
}

// Match feeds the rows that the fed changes might match, each once, and calls join for each page
// of them. settled says that the change at a position of its feed needs no more matches.
func (l *Lookup) Match(settled func(change int32) bool, join func() error) error {
	if l.Resident() {
		return join()
	}
	l.clear()
	m := &matcher{Lookup: l, settled: settled, join: join}
	if err := m.offerCandidates(); err != nil {
		return err
	}
	return m.flush()
}
