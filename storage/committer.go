package storage

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// A group takes no more commits once it has this many, or this many bytes.
	maxGroupCommits = 1024
	maxGroupBytes   = 16 << 20
	// ackDelay is how long an acknowledged cursor may wait for a commit to carry it to disk.
	ackDelay = 200 * time.Millisecond
	// ackSpacing keeps a run of groups from each carrying the cursors of the consumers that follow them.
	ackSpacing = 10 * time.Millisecond
	// rideWindow is for how long after one writer's commit the next is taken to be near.
	rideWindow = 2 * time.Millisecond
)

// committer is the one goroutine that changes what views show. While it syncs one group, the next one gathers.
type committer struct {
	store    *Store
	queue    chan *request
	closing  sync.RWMutex // held shared to send on queue, and exclusively to close it
	closed   bool
	done     chan struct{}
	ackDue   *time.Timer
	trimDue  *time.Timer
	rideEnds *time.Timer

	// The rest belongs to the goroutine, and runs ahead of the published view by the group being built.
	position Position
	micros   int64
	state    State
	logs     logTable
	inView   logsInView
	history  history
	records  *recordCache
	views    []*View // those that may still be held, oldest first
	sweepAt  int     // the length of views at which to look for released ones among them all

	acksSaved  time.Time
	rowsSynced time.Time
	batch      batch
	group      []*request
	cursors    cursorEdits
	woken      map[LogID]struct{}
	// A spilled transaction is a group of its own, since its files are applied before the batch. postponed is one
	// that has to wait for the present group.
	ingestion *ingestion
	postponed *request
}

// request asks for a transaction's commit, or without one, for a trim.
type request struct {
	txn      *Txn
	position Position
	err      error
	done     chan struct{}
}

var requests = sync.Pool{New: func() any { return &request{done: make(chan struct{}, 1)} }}

func newCommitter(s *Store) (*committer, error) {
	c := &committer{
		store: s, queue: make(chan *request, maxGroupCommits), done: make(chan struct{}),
		ackDue: time.NewTimer(ackDelay), trimDue: time.NewTimer(s.opts.TrimEvery), rideEnds: time.NewTimer(rideWindow),
		records: newRecordCache(s.opts.CacheBytes / 4), cursors: cursorEdits{}, woken: map[LogID]struct{}{},
	}
	head, found, err := getCopy(s.db, systemKey(tagHead))
	if found {
		d := decoder{rest: head}
		c.position, c.micros = Position(d.uvarint()), int64(d.uvarint())
		err = d.err
	}
	if err = cmp.Or(err, c.logs.load(s.db, s.Cursors())); err != nil {
		return nil, err
	}
	c.inView.tailSince = c.position
	c.publishView()
	return c, nil
}

func (c *committer) commit(t *Txn) (Position, error) {
	r := requests.Get().(*request)
	defer requests.Put(r)
	r.txn, r.position, r.err = t, 0, nil
	c.closing.RLock()
	if c.closed {
		c.closing.RUnlock()
		return 0, ErrClosed
	}
	c.queue <- r
	c.closing.RUnlock()
	<-r.done
	r.txn = nil
	return r.position, r.err
}

func (c *committer) saveAcksSoon() { c.ackDue.Reset(ackDelay) }

func (c *committer) stop() {
	c.closing.Lock()
	c.closed = true
	close(c.queue)
	c.closing.Unlock()
	<-c.done
}

func (c *committer) run() {
	defer close(c.done)
	for open := true; open; {
		var first *request
		select {
		case first, open = <-c.queue:
		case <-c.ackDue.C:
		case <-c.trimDue.C:
			first = &request{done: make(chan struct{}, 1)}
		}
		c.runGroup(first)
		if first, c.postponed = c.postponed, nil; first != nil {
			c.runGroup(first)
		}
	}
}

// runGroup writes the acknowledged cursors, first if there is one, and whatever else is waiting.
func (c *committer) runGroup(first *request) {
	c.batch.Batch = c.store.db.NewBatchWithSize(first.sizeHint())
	if now := time.Now(); first == nil || now.Sub(c.acksSaved) >= ackSpacing {
		c.store.cursors.saveAcks(&c.batch, nil)
		c.acksSaved = now
	}
	for r := first; r != nil; r = c.nextInGroup() {
		c.group = append(c.group, r)
		if r.txn == nil {
			r.err = c.trim()
		} else {
			r.position, r.err = c.stage(r.txn)
		}
	}
	if _, changed := c.woken[StateChanges]; changed {
		c.store.cursors.saveAcks(&c.batch, c.cursors) // the new State may refer to where a cursor stands
	}
	if c.apply(); slices.ContainsFunc(c.group, (*request).writes) {
		c.rowsSynced = time.Now()
	}
	for i, r := range c.group {
		r.done <- struct{}{}
		c.group[i] = nil
	}
	c.group = c.group[:0]
	for log := range c.woken {
		c.store.watchers.wake(log)
	}
	clear(c.woken)
}

// sizeHint spares a large batch from being copied as it grows.
func (r *request) sizeHint() int {
	if r == nil || r.txn == nil || r.txn.buf == nil {
		return 0
	}
	return int(r.txn.buf.storedBytes())
}

func (c *committer) nextInGroup() *request {
	if len(c.group) >= maxGroupCommits || c.batch.Len() >= maxGroupBytes || c.ingestion != nil {
		return nil
	}
	var r *request
	select {
	case r = <-c.queue:
	default:
		r = c.awaitWriter()
	}
	if r != nil && r.txn != nil && r.txn.ingestion != nil {
		c.postponed = r
		return nil
	}
	return r
}

// awaitWriter lets a group that only moves cursors share the sync of a writer who is about to commit, and who would
// otherwise wait for two syncs while holding its locks.
func (c *committer) awaitWriter() *request {
	left := rideWindow - time.Since(c.rowsSynced)
	if left <= 0 || c.store.writers.Load() == 0 || slices.ContainsFunc(c.group, (*request).writes) {
		return nil
	}
	c.rideEnds.Reset(left)
	defer c.rideEnds.Stop()
	select {
	case r := <-c.queue:
		return r
	case <-c.rideEnds.C:
		return nil
	}
}

func (r *request) writes() bool { return r.txn != nil && r.txn.buf != nil }

// apply makes the group durable, and then visible.
func (c *committer) apply() {
	b, options := &c.batch, pebble.NoSync
	if len(c.group) > 0 {
		options = pebble.Sync
		b.set(systemKey(tagHead), appendUvarints(b.value[:0], uint64(c.position), uint64(c.micros)))
	}
	if c.ingestion != nil || b.deletesSpace {
		c.records.sweep(c.position)
	}
	if c.ingestion != nil {
		b.err, c.ingestion = c.ingestion.ingest(b), nil
	}
	if b.err == nil {
		b.err = b.Commit(options)
	}
	if err := cmp.Or(b.err, b.Close()); err != nil {
		// The committer's own state now differs from the disk's. Only a restart can make them agree.
		c.store.pebbleOpts.Logger.Fatalf("cannot write a commit: %v", err)
	}
	if cap(b.value) > maxGroupBytes {
		b.value = nil
	}
	if len(c.group) > 0 {
		c.store.cursors.publish(c.cursors)
		clear(c.cursors)
		c.publishView()
	}
	c.store.reclaimer.noteDeleted(b.deleted)
	b.deleted, b.deletesSpace = nil, false
}

func (c *committer) publishView() {
	v := &View{
		snap: c.store.db.NewSnapshot(), position: c.position, time: time.UnixMicro(c.micros),
		state: c.state, logs: c.logsForView(), records: c.records,
	}
	if old := c.store.view.Swap(v.retain()); old != nil {
		old.Release()
	}
	released := func(v *View) bool { return v.refs.Load() == 0 }
	if c.views = append(c.views, v); len(c.views) > c.sweepAt || released(c.views[0]) {
		c.views = slices.DeleteFunc(c.views, released)
		c.sweepAt = 2 * len(c.views)
	}
	c.history.prune(c.views[0].position)
	c.store.notes.prune(c.views[0].position)
}
