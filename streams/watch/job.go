package watch

import (
	"errors"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// patience is how long a client may read nothing before it counts as having stopped.
const patience = 5 * time.Second

// Tests lower these.
var (
	// maxUnreadBytes is how far a job runs ahead of its feed, before the step that it is in.
	maxUnreadBytes uint64 = 8 << 20
	// maxIdleBytes of log may then wait for a client that has stopped, and maxHeldBytes for one that is slow.
	maxIdleBytes, maxHeldBytes uint64 = 32 << 20, 1 << 30
)

func (s *service) jobs(cat *catalog.Catalog) []follow.Job {
	jobs := []follow.Job{{ID: sweeperID, Run: s.sweep}}
	for _, w := range s.all() {
		switch w.phase.Load() {
		case running:
			jobs = append(jobs, follow.Job{ID: w.spec.ID, Basis: w.spec.Basis(cat), Run: w.run, Purpose: purpose})
		case closed:
			jobs = append(jobs, follow.Job{ID: w.spec.ID, Run: w.discard, Purpose: purpose})
		}
	}
	return jobs
}

// run keeps the queue filled until something fails, and then lets go of the logs.
func (w *watcher) run(task *follow.Task) error {
	if w.failed() == nil {
		err := task.Guard(func() error { return w.keepUp(task) })
		if task.Context().Err() != nil {
			return nil
		}
		if errors.Is(err, changelog.ErrNotCovered) {
			err = pgerr.New(pgerr.ObjectNotInPrerequisiteState, "the change log no longer covers the position")
		}
		w.fail(run.WithoutPosition(err))
	}
	return administer(task, func(f *run.Frame) error { return upkeep.Release(f, w.spec.ID) })
}

func (w *watcher) keepUp(task *follow.Task) error {
	keeper, err := upkeep.NewKeeper(task, w.spec)
	if err != nil {
		return err
	}
	defer keeper.Close()
	w.task.Store(task)
	for interruptions := 0; ; {
		if err := w.awaitRoom(task, keeper); err != nil {
			return err
		}
		if _, err := keeper.Await(); err != nil {
			return err
		}
		_, err := keeper.Step()
		if err := w.announce(); err != nil {
			return err
		}
		switch {
		case err == nil:
			interruptions = 0
		case !follow.Interrupted(err):
			return err
		default:
			interruptions++
			if err := task.SleepUntil(task.Clock.Now().Add(follow.Backoff(interruptions))); err != nil {
				return err
			}
		}
	}
}

// announce tells the feed of a step.
func (w *watcher) announce() error {
	view := w.store.View()
	defer view.Release()
	ends, err := readEnds(view, w.space)
	w.written.Store(ends.written)
	w.wakeFeed()
	return err
}

// awaitRoom returns when the queue has room. It fails once the client has held back too much of the log.
func (w *watcher) awaitRoom(task *follow.Task, keeper *upkeep.Keeper) error {
	for w.unread() >= maxUnreadBytes {
		status, err := keeper.Status()
		if err != nil {
			return err
		}
		var deadline time.Time
		backlog := status.Backlog.Bytes
		if backlog > maxIdleBytes {
			deadline = time.UnixMicro(w.readAt.Load()).Add(patience)
		}
		if backlog > maxHeldBytes || !deadline.IsZero() && !task.Clock.Now().Before(deadline) {
			task.Log.Warn().Uint64("retained_bytes", backlog).Msg("cutting off a SUBSCRIBE whose client does not keep up")
			return w.cut()
		}
		if err := task.WaitUntil(deadline); err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher) cut() error {
	err := pgerr.New(pgerr.InsufficientResources, "SUBSCRIBE was cut off, because its client fell too far behind").
		WithHint("Subscribe again. With change tracking, AS OF resumes after the last position that you have in full.")
	w.fail(err)
	w.cutOff.Store(true)
	return err
}

// discard removes all that a closed watcher has stored. The session does not wait for that, as its own
// transaction may hold a lock that it takes.
func (w *watcher) discard(task *follow.Task) error {
	err := administer(task, func(f *run.Frame) error { return erase(f, w.spec.ID, w.space) })
	if err == nil {
		w.service.remove(w)
	}
	return err
}
