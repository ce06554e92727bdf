package watch

import (
	"sync/atomic"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// phase is where a watcher is in its life. It only moves on.
type phase = int32

const (
	opening phase = iota
	running
	// closed says that the client has let go.
	closed
)

// watcher is what the job and the feed of one SUBSCRIBE share.
type watcher struct {
	options
	service *service
	store   *storage.Store
	spec    *upkeep.Spec
	space   kv.SpaceID

	phase  atomic.Int32
	shapes atomic.Pointer[shapes]
	// readAt is when the feed last took a page, in microseconds.
	readAt atomic.Int64
	// written and read are offsets in the queue: its end after the last step, and how far the feed has got.
	written, read atomic.Uint64
	// failure, once set, is why nothing more will be written. cutOff says that the rest is not to be read either.
	failure atomic.Pointer[error]
	cutOff  atomic.Bool

	// stepped wakes the feed. task is that of the job's latest run.
	stepped chan struct{}
	task    atomic.Pointer[follow.Task]
}

func newWatcher(s *service, store *storage.Store, columns []*plan.Column, chosen options) *watcher {
	w := &watcher{options: chosen, service: s, store: store, space: store.NewSpace(), stepped: make(chan struct{}, 1)}
	w.shapes.Store(&shapes{shapeOf(columns)})
	w.noteRead(0)
	return w
}

// noteRead moves past a page, and wakes a job for which that makes room.
func (w *watcher) noteRead(bytes uint64) {
	w.readAt.Store(w.service.scheduler.Clock().Now().UnixMicro())
	w.read.Add(bytes)
	unread, task := w.unread(), w.task.Load()
	if task != nil && unread < maxUnreadBytes && unread+bytes >= maxUnreadBytes {
		task.Wake()
	}
}

// enter moves on to a phase, which restarts the job.
func (w *watcher) enter(next phase) {
	w.phase.Store(next)
	w.service.scheduler.Replan()
}

func (w *watcher) wakeFeed() {
	select {
	case w.stepped <- struct{}{}:
	default:
	}
}

func (w *watcher) unread() uint64 {
	read := w.read.Load()
	return max(w.written.Load(), read) - read
}

func (w *watcher) fail(err error) {
	w.failure.CompareAndSwap(nil, &err)
	w.wakeFeed()
}

func (w *watcher) failed() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return nil
}
