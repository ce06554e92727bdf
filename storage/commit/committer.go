// Package commit makes transactions durable, in order.
//
// One goroutine, the [Committer], gathers the transactions that are waiting into a group. It gives each its position,
// stages their rows, changes and cursors in one atomic batch, syncs that, and only then publishes a new [Version]. So
// nobody sees what a crash could still erase. A write that fails ends the process, as only a restart can tell what is
// on the disk.
//
// It also remembers what those with older views must know of recent commits: where each wrote, against which a
// serializable transaction's [ReadSet] is validated, and [Notes] of the rows that have changed their keys.
package commit

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/storage/cache"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/writeset"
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
	// trimPause is how soon a trim that has left some work is followed by another.
	trimPause = 100 * time.Millisecond
)

// Env is what the committer needs of the store. It calls the functions from its own goroutine.
type Env struct {
	Folder    *disk.Folder
	Records   *cache.Records
	Now       func() time.Time
	TrimEvery time.Duration
	// Writers counts the open transactions that have begun to write.
	Writers func() int64
	// FirstWrite adds to the first batch that holds anything.
	FirstWrite func(*format.Batch)
	// Retired hears of each space that a commit drops, and Deleted of the ranges of Pebble keys that a group has.
	Retired func(kv.SpaceID)
	Deleted func([]kv.Span)
	// Publish shows a version to all, and returns the position of the oldest that anyone still holds.
	Publish func(Version) (oldest kv.Position)
}

// Version is the store as a group of commits has left it. Whoever takes it must close Pebble.
type Version struct {
	Pebble *pebble.Snapshot
	Head   format.Head
	State  State
	Logs   changelog.Snapshot
}

// Committer is the one goroutine that changes what views show. While it syncs one group, the next one gathers.
type Committer struct {
	Notes Notes

	env      Env
	observer atomic.Pointer[func(*Footprint)]
	queue    chan *request
	closing  sync.RWMutex // held shared to send on queue, and exclusively to close it
	closed   bool
	done     chan struct{}
	ackDue   *time.Timer
	trimDue  *time.Timer
	rideEnds *time.Timer
	// publishing is held from when a group's cursors appear until its version has.
	publishing sync.Mutex

	// The rest belongs to the goroutine, and runs ahead of the published version by the group being built.
	head      format.Head
	published kv.Position
	state     State
	logs      *changelog.Writer
	history   history

	hasWritten   bool
	acksSaved    time.Time
	rowsSynced   time.Time
	batch        format.Batch
	group        []*request
	stateChanged bool
	// A spilled transaction is a group of its own, since its files are applied before the batch. postponed is one
	// that has to wait for the present group.
	files     *writeset.Files
	postponed *request
}

// request asks for a transaction's commit, or for a trim.
type request struct {
	Txn
	isTrim   bool
	position kv.Position
	err      error
	done     chan struct{}
}

func newRequest() *request { return &request{done: make(chan struct{}, 1)} }

var requests = sync.Pool{New: func() any { return newRequest() }}

// New reads where the store stands, which must have been through Recover.
func New(env Env) (_ *Committer, err error) {
	c := &Committer{
		env: env, queue: make(chan *request, maxGroupCommits), done: make(chan struct{}),
		ackDue: time.NewTimer(ackDelay), trimDue: time.NewTimer(env.TrimEvery), rideEnds: time.NewTimer(rideWindow),
	}
	c.history.memory, c.Notes.memory = memory.Transactions.Account(), memory.Transactions.Account()
	if c.head, err = format.ReadHead(env.Folder.DB); err != nil {
		return nil, err
	}
	c.logs, err = changelog.NewWriter(env.Folder.DB, &c.batch, &c.head)
	return c, err
}

// Start publishes the first version, and starts the goroutine.
func (c *Committer) Start() {
	c.publish()
	go c.run()
}

// Stop finishes the commits in flight.
func (c *Committer) Stop() {
	c.closing.Lock()
	c.closed = true
	close(c.queue)
	c.closing.Unlock()
	<-c.done
	c.history.memory.Release()
	c.Notes.close()
}

// Commit returns once a transaction is durable and visible, or has been refused.
func (c *Committer) Commit(t Txn) (kv.Position, error) { return c.submit(t, false) }

// Trim trims the logs now, and not only every Env.TrimEvery.
func (c *Committer) Trim() error {
	_, err := c.submit(Txn{}, true)
	return err
}

// Cursors has the newest state of each cursor. Those of a commit appear just before its version does.
func (c *Committer) Cursors() *changelog.Cursors { return &c.logs.Cursors }

// Watchers are woken after each commit has been published.
func (c *Committer) Watchers() *changelog.Watchers { return &c.logs.Watchers }

// SaveAcksSoon has acknowledged cursors written even if no commit comes.
func (c *Committer) SaveAcksSoon() { c.ackDue.Reset(ackDelay) }

func (c *Committer) submit(t Txn, isTrim bool) (kv.Position, error) {
	c.closing.RLock()
	if c.closed {
		c.closing.RUnlock()
		return 0, kv.ErrClosed
	}
	r := requests.Get().(*request)
	defer requests.Put(r)
	*r = request{Txn: t, isTrim: isTrim, done: r.done}
	c.queue <- r
	c.closing.RUnlock()
	<-r.done
	r.Txn = Txn{}
	return r.position, r.err
}

func (c *Committer) run() {
	defer close(c.done)
	for open := true; open; {
		var first *request
		select {
		case first, open = <-c.queue:
		case <-c.ackDue.C:
		case <-c.trimDue.C:
			first = newRequest()
			first.isTrim = true
		}
		c.runGroup(first)
		if postponed := c.postponed; postponed != nil {
			c.postponed = nil
			c.runGroup(postponed)
		}
	}
}
