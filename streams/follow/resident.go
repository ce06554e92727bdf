package follow

import (
	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/changelog"
)

const (
	// maxResidentBytes bounds one resident table, and so the work of renewing it.
	maxResidentBytes = 128 << 20
	// programBytes is about the most that a program keeps of its last run, the batch of changes included.
	programBytes = maxBatchBytes + 256<<10
)

// residence is the state of a lookup whose page has the whole table, so that the join keeps what
// it has built from one batch to the next. That is much quicker for a join with no equality, but it
// is memory of the task's own, so all residences together get an eighth of the pool.
type residence struct {
	// bytes is zero if the lookup is not resident.
	bytes int
	// The page has the table as it stood from since, up to through at least.
	since   moment
	through changelog.Offset
	// refused is the load of the copy that was last found too large.
	refused moment
}

// Resident reports whether the lookup is charged for the program that joins it, which should then be kept.
func (l *Lookup) Resident() bool { return l.residence.bytes > 0 }

// reside makes the lookup resident as of its moment, if that pays and there is room. next is the table's next change.
func (l *Lookup) reside(next changelog.Offset) {
	r := &l.residence
	if l.Resident() && l.unchanged() {
		r.through = Later(r.through, next)
		return
	}
	copies := &l.task.scheduler.copies
	copies.resize(r, 0)
	if l.key != nil && !l.key.spatial || l.copy == nil || l.copy.loaded == r.refused {
		return
	}
	bytes, fits := l.fillWhole(copies.roomToReside())
	if !fits || !copies.resize(r, bytes) {
		r.refused = l.copy.loaded
		return
	}
	r.since, r.through = l.now, next
}

// unchanged reports whether the page's rows are those of the lookup's moment.
func (l *Lookup) unchanged() bool {
	r := &l.residence
	if r.since.space != l.now.space || l.now.at.Compare(r.since.at) < 0 {
		return false
	}
	if l.now.at.Compare(r.through) <= 0 {
		return true
	}
	next, err := firstChange(l.view, l.now.table, r.through)
	return err == nil && l.now.at.Compare(next.Offset) <= 0
}

// fillWhole puts all the rows in the page, unless they and the join's table of them take more than room.
func (l *Lookup) fillWhole(room int) (bytes int, fits bool) {
	c := l.copy
	l.task.lock(&c.mu)
	defer c.mu.Unlock()
	l.clear()
	if programBytes+2*c.loadedBytes > room {
		return 0, false
	}
	for n := range int32(len(c.versions.places)) {
		if !c.stands(n, l.now.at) {
			continue
		}
		err := l.add(c.versions.get(n).stored, shapeCache{&l.task.scheduler.copies, c, n})
		if err == nil && n%types.BatchSize == 0 {
			err = l.task.yield()
		}
		bytes = programBytes + 2*l.bytes + l.sharedBytes + l.to*envelopeBytes
		if err != nil || bytes > room {
			return 0, false
		}
	}
	return max(bytes, programBytes), true
}

func (cs *copies) roomToReside() int {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	pool := memory.Streams
	return int(min(pool.Limit()/8-int64(cs.residentBytes), pool.Free()/2, maxResidentBytes))
}

// resize sets what a residence is charged for, and reports whether it could.
func (cs *copies) resize(r *residence, bytes int) bool {
	if bytes == r.bytes {
		return true
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if err := cs.memory.Grow(bytes - r.bytes); err != nil {
		return false
	}
	cs.residentBytes += bytes - r.bytes
	r.bytes = bytes
	return true
}
