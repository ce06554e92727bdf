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
		if spec := specOf(cat, r); !spec.Table.Unpopulated() {
			run := func(task *follow.Task) error { return s.keepUp(task, spec, r.Def.Schedule) }
			jobs = append(jobs, follow.Job{ID: r.Def.View, Basis: spec.Basis(cat, extra), Run: run})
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
	defer s.setFailure(spec.ID, failure{})
	report := func(err error, retry time.Time) {
		if err == nil {
			s.setFailure(spec.ID, failure{})
			return
		}
		if s.failureOf(spec.ID).message != err.Error() {
			task.Log.Warn().Err(err).Str("view", spec.Table.Name).Msg("a refresh failed, and will be tried again")
		}
		s.setFailure(spec.ID, failure{err.Error(), retry})
	}
	if schedule == nil {
		return keeper.KeepUp(report)
	}
	return keeper.KeepUpOn(func() (upkeep.Status, error) {
		status, err := keeper.Status()
		if err != nil {
			return status, err
		}
		return status, task.SleepUntil(schedule.Next(lastSuccess(spec.Table, status)))
	}, report)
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

// lastFailure also knows of a failure that the job has stored, and has yet to report.
func (s *service) lastFailure(view catalog.OID, status upkeep.Status) failure {
	failed := s.failureOf(view)
	if status.Failure != nil && failed.message == "" {
		failed.message = status.Failure.Error()
	}
	return failed
}

func (s *service) failureOf(view catalog.OID) failure {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failures[view]
}
