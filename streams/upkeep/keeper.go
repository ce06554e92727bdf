package upkeep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/delta"
	"github.com/freshetdb/freshet/streams/follow"
)

// Keeper carries out a Spec, within a job whose Basis has the Spec's.
type Keeper struct {
	// Admit, if set, is called by each step once it has no more locks to wait for, and release at its end.
	Admit func(context.Context) (release func(), err error)

	spec   *Spec
	task   *follow.Task
	worker *run.Runner
	// compiled is nil until the first step, and after one that failed.
	compiled *compiled
	watched  []kv.LogID
	// rebuild is set when the state must be thrown away. It is the reason to recompute from then on, if there is one.
	rebuild *string

	// bookmark is what a load has learnt of the changes since its start.
	bookmark       storage.Bookmark
	bookmarkMemory memory.Account
	// written is the filter of the state in a space, from the start of its load until the end.
	written      *delta.KeyFilter
	writtenSpace kv.SpaceID
	// shown is the load that is under way, if one is.
	shown follow.Report
}

// Batch is what a step did.
type Batch struct {
	// Position is the last commit handled. Published says that the target was brought up to some commit.
	Position  kv.Position
	Published bool
	// Read counts the changes and the rows of a load that were read.
	Read int
	// Inserted and Deleted count the target's rows.
	Inserted, Deleted int64
}

var (
	errOutdated   = errors.New("the query has changed since it was compiled")
	errReadsClock = errors.New(`it reads a text such as "now" as a time`)
)

// NewKeeper makes a keeper, which must be closed.
func NewKeeper(task *follow.Task, spec *Spec) (*Keeper, error) {
	worker, err := task.Engine.NewWorker(spec.Database, spec.Role, spec.Settings)
	if err != nil {
		return nil, err
	}
	return &Keeper{spec: spec, task: task, worker: worker, bookmarkMemory: memory.Streams.Account()}, nil
}

// Close ends the keeper's worker.
func (k *Keeper) Close() {
	k.shown.End()
	k.dropBookmark()
	k.dropFilter()
	k.worker.Close()
}

// Status is as of the newest view. It also has the task's Wait end with any commit that may change it.
func (k *Keeper) Status() (Status, error) {
	for {
		view, err := k.task.View()
		if err != nil {
			return Status{}, err
		}
		status, err := k.spec.Status(view)
		view.Release()
		logs := []kv.LogID{changelog.StateChanges}
		for _, table := range status.Tables {
			logs = append(logs, follow.LogOf(table))
		}
		if err != nil || slices.Equal(logs, k.watched) {
			return status, err
		}
		k.watched = logs
		k.task.Watch(logs...)
	}
}

// Await returns when a step is due, or the keeper has finished.
func (k *Keeper) Await() (Status, error) {
	for {
		status, err := k.Status()
		if err != nil || status.Finished || status.IsDue(k.task.Clock.Now()) {
			return status, err
		}
		if err := k.task.WaitUntil(status.Due); err != nil {
			return status, err
		}
	}
}

// Step does the next piece of work, and may be called again after an error. If it has caught up with a query that
// fails, it gives that failure.
func (k *Keeper) Step() (Batch, error) {
	for rebuilt := false; ; {
		s := &step{Keeper: k}
		err := k.attempt(s)
		if err == nil {
			k.showLoad(s)
			if s.caughtUp && !s.Finished {
				err = s.Failure.asError()
			}
			return s.batch, err
		}
		k.compiled = nil // its operators have rows of the failed step
		switch isUnsound := pgerr.From(err).Code == pgerr.DataCorrupted; {
		case k.task.Context().Err() != nil:
			return Batch{}, err
		case errors.Is(err, errOutdated):
			continue
		case errors.Is(err, errReadsClock):
			k.rebuild = new(err.Error())
		case isUnsound && !rebuilt:
			k.task.Log.Warn().Err(err).Msg("upkeep could not go on from its stored state, and loads it again")
			k.rebuild, rebuilt = new(""), true
		default:
			return Batch{}, err
		}
	}
}

func (k *Keeper) attempt(s *step) error {
	for k.compiled == nil {
		var c *compiled
		err := k.worker.Transact(k.task.Context(), storage.ReadCommitted, func(f *run.Frame) (err error) {
			c, err = k.compile(f)
			return err
		})
		if err != nil {
			return err
		}
		k.compiled, k.rebuild = c, nil
	}
	return k.worker.Transact(k.task.Context(), storage.RepeatableRead, s.run)
}

// KeepUp takes each step as it falls due, until the keeper has finished. report hears of each failure and when the
// next try is, and is given nil once the target has been brought up again.
func (k *Keeper) KeepUp(report func(failure error, retry time.Time)) error {
	return k.KeepUpOn(k.Await, report)
}

// KeepUpOn is KeepUp with another way to wait for the next step.
func (k *Keeper) KeepUpOn(await func() (Status, error), report func(failure error, retry time.Time)) error {
	for failures := 0; ; {
		if status, err := await(); err != nil || status.Finished {
			return err
		}
		batch, err := k.Step()
		switch {
		case k.task.Context().Err() != nil:
			return nil
		case err != nil:
			failures++
			retry, pause := k.task.Clock.Now().Add(follow.Backoff(failures)), k.task.SleepUntil
			if batch.Position != 0 && !k.spec.Periodic {
				pause = k.task.WaitUntil // the rows are at fault, and any commit may mend them
			}
			report(err, retry)
			if err := pause(retry); err != nil {
				return err
			}
		case batch.Published:
			failures = 0
			report(nil, time.Time{})
		}
	}
}

// showLoad reports how far a step has brought the load of a table. The rows read are not stored, so a load that
// goes on after a restart counts from there, towards no known total.
func (k *Keeper) showLoad(s *step) {
	switch {
	case s.Scan == nil || k.spec.Table == nil:
		k.shown.End()
		return
	case s.began:
		k.shown.Begin(k.worker, longwork.On(k.spec.Table, longwork.InitialLoad).Expect(s.tables...))
	case k.shown.Progress == nil:
		k.shown.Begin(k.worker, longwork.On(k.spec.Table, longwork.InitialLoad))
	}
	k.shown.Rows.Add(int64(s.batch.Read))
}

func (k *Keeper) dropFilter() {
	k.written.Close()
	k.written = nil
}

func (k *Keeper) dropBookmark() {
	k.bookmark = storage.Bookmark{}
	k.bookmarkMemory.Release()
}
