package mirror

import (
	"context"
	"fmt"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// maxFailures batches that fail in a row quarantine a stream.
const maxFailures = 5

func (s *service) jobs(cat *catalog.Catalog) (jobs []follow.Job) {
	stored := cat.Extra(applicationID)
	if stored == nil {
		return []follow.Job{{ID: applicationID, Run: s.install}}
	}
	s.history.keepOnly(cat)
	app, err := applications.Decode(stored)
	if err != nil {
		return nil // every call reports it
	}
	for extra := range cat.Extras(string(streams)) {
		if found, err := streams.Decode(extra); err == nil && found.Def.Halted == "" {
			l := &loader{service: s, stream: found, spec: specOf(cat, found)}
			if !found.Def.Suspended {
				l.engines = app.Def.ready()
			}
			jobs = append(jobs, follow.Job{ID: found.Def.Copy, Basis: l.spec.Basis(cat, extra, stored), Run: l.run})
		}
	}
	return jobs
}

// install gives a new data folder its application.
func (s *service) install(task *follow.Task) error {
	return administer(task, func(f *run.Frame) error {
		return s.changeApplication(f, func(*application) error { return nil })
	})
}

// administer changes the catalog as a procedure would, unless the job has been replaced by then.
func administer(task *follow.Task, work func(*run.Frame) error) error {
	worker, err := task.Engine.NewWorker(catalog.RelationalAI, catalog.BootstrapRole, nil)
	if err != nil {
		return err
	}
	defer worker.Close()
	return worker.Transact(task.Context(), storage.ReadCommitted, func(f *run.Frame) error {
		if err := lockApplication(f); err != nil {
			return err
		}
		view, err := task.View()
		if err != nil {
			return err
		}
		view.Release()
		return work(f)
	})
}

// loader is the job of one stream.
type loader struct {
	*service
	stream *stream
	spec   *upkeep.Spec
	// engines is empty while the stream may not load. The job then only waits for it to go stale.
	engines []engine
}

func (l *loader) run(task *follow.Task) error {
	keeper, err := upkeep.NewKeeper(task, l.spec)
	if err != nil {
		return err
	}
	defer keeper.Close()
	for failures := 0; ; {
		switch isStale, err := l.awaitWork(task, keeper); {
		case err != nil:
			return err
		case isStale:
			return l.stop(task, stale,
				fmt.Sprintf("the data stream lagged by more than %v; %s", l.maxLogAge, recreateAdvice))
		}
		published, err := l.load(task, keeper)
		switch {
		case task.Context().Err() != nil:
			return nil
		case err == nil && published:
			failures = 0
		case err != nil:
			// A batch that a client has cancelled, or that has given way to one, says nothing of the stream.
			if !follow.Interrupted(err) {
				failures++
			}
			if failures == maxFailures {
				return l.stop(task, quarantined,
					fmt.Sprintf("%d batches in a row failed, the last with: %v", failures, err))
			}
			if err := task.SleepUntil(l.clock.Now().Add(follow.Backoff(failures))); err != nil {
				return err
			}
		}
	}
}

// awaitWork returns when there is a batch to load, or the stream has lagged for too long.
func (l *loader) awaitWork(task *follow.Task, keeper *upkeep.Keeper) (isStale bool, err error) {
	for err == nil {
		var status upkeep.Status
		status, err = keeper.Status()
		lagging, deadline := status.Backlog.Changes > 0, status.Backlog.Oldest.Add(l.maxLogAge)
		switch {
		case err != nil:
		case lagging && !l.clock.Now().Before(deadline):
			return true, nil
		case status.IsDue(l.clock.Now()) && len(l.engines) > 0:
			return false, nil
		case lagging:
			err = task.SleepUntil(deadline)
		case len(l.engines) > 0:
			err = task.WaitUntil(status.Due)
		default:
			err = task.Wait()
		}
	}
	return false, err
}

// load loads one batch on a worker of an engine. It takes the worker only once it has its locks, which may mean
// waiting for a client's DDL.
func (l *loader) load(task *follow.Task, keeper *upkeep.Keeper) (published bool, err error) {
	loaded := batch{started: l.clock.Now()}
	keeper.Admit = func(ctx context.Context) (release func(), err error) {
		e, err := l.workers.acquire(ctx, l.engines)
		loaded.engine = e.Name
		return func() { l.workers.release(e) }, err
	}
	loaded.Batch, loaded.err = keeper.Step()
	loaded.ended = l.clock.Now()
	if loaded.Position != 0 || loaded.err != nil && task.Context().Err() == nil {
		l.history.add(l.stream.ID, loaded)
	}
	return loaded.Published, loaded.err
}

func (l *loader) stop(task *follow.Task, status syncStatus, reason string) error {
	task.Log.Warn().Str("data_stream", l.stream.Name).Str("status", string(status)).Str("reason", reason).
		Msg("a data stream stopped")
	return administer(task, func(f *run.Frame) error { return l.halt(f, l.stream.ID, status, reason) })
}
