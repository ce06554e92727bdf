package matview

import (
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// failure is why a refresh failed, and when it is tried again.
type failure struct {
	message string
	retry   time.Time
}

func (s *service) jobs(cat *catalog.Catalog) (jobs []follow.Job) {
	for extra := range cat.Extras(string(refreshes)) {
		r, err := refreshes.Decode(extra)
		if err != nil {
			continue // freshet.materialized_views reports it
		}
		if spec := specOf(cat, r); !spec.Target.Unpopulated() {
			run := func(task *follow.Task) error { return s.keepUp(task, spec, r.Def.Schedule) }
			jobs = append(jobs, follow.Job{ID: r.Def.View, Basis: spec.Basis(extra), Run: run})
		}
	}
	return jobs
}

func (s *service) keepUp(task *follow.Task, spec *upkeep.Spec, schedule *follow.Schedule) error {
	keeper, err := upkeep.NewKeeper(task, spec)
	if err != nil {
		return err
	}
	defer keeper.Close()
	defer s.setFailure(spec.Target.ID, failure{})
	task.Watch(spec.Logs()...)
	for failures := 0; ; {
		if err := awaitWork(task, spec, schedule); err != nil {
			return err
		}
		batch, err := keeper.Step()
		switch {
		case task.Context().Err() != nil:
			return nil
		case err != nil:
			failures++
			failed := failure{err.Error(), s.clock.Now().Add(follow.Backoff(failures))}
			s.setFailure(spec.Target.ID, failed)
			task.Log.Warn().Err(err).Str("view", spec.Target.Name).Msg("a refresh failed, and will be tried again")
			if err := task.SleepUntil(failed.retry); err != nil {
				return err
			}
		case batch.Published:
			failures = 0
			s.setFailure(spec.Target.ID, failure{})
		}
	}
}

// awaitWork returns when a step is due.
func awaitWork(task *follow.Task, spec *upkeep.Spec, schedule *follow.Schedule) error {
	for {
		status, err := spec.LatestStatus(task)
		switch {
		case err != nil:
			return err
		case schedule != nil:
			return task.SleepUntil(schedule.Next(lastSuccess(spec.Target, status)))
		case !status.Current():
			return nil
		}
		if err := task.Wait(); err != nil {
			return err
		}
	}
}

// lastSuccess is when a statement or a step last brought a view up to date.
func lastSuccess(view *catalog.Relation, status upkeep.Status) time.Time {
	if refreshed := calendar.ToTime(view.MaterializedView().Refreshed); refreshed.After(status.Published) {
		return refreshed
	}
	return status.Published
}

func (s *service) setFailure(view catalog.OID, failed failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[view] = failed
	if failed.message == "" {
		delete(s.failures, view)
	}
}

func (s *service) failureOf(view catalog.OID) failure {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failures[view]
}
