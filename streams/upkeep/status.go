package upkeep

import (
	"time"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

// Status is how far a target has been kept up.
type Status struct {
	// Published is when the last step that brought the target up to a commit began, and Position is that commit.
	Published time.Time
	Position  kv.Position
	// Loading says that there is work to do whatever the Backlog.
	Loading bool
	// Backlog is what the logs of the Tables hold that no step has handled. Changes that have been handled, and that
	// the target does not show yet, make it older and at least one.
	Backlog changelog.Backlog
	Tables  []catalog.OID
	// Ticks says that the result can change as time passes, and Due is when that calls for a step, or zero.
	Ticks bool
	Due   time.Time
	// Failure is the error that the query or the target gave in the last round, or nil.
	Failure error
	// Finished says that all that came before [End] has been handled.
	Finished bool
	// Reason is why the query is recomputed, and is empty if it is incremental.
	Reason     string
	StateBytes int64
}

// Current reports whether the target lacks nothing that has been committed.
func (s Status) Current() bool { return !s.Loading && s.Failure == nil && s.Backlog.Changes == 0 }

// Covers reports whether the target shows all that was committed up to a position.
func (s Status) Covers(position kv.Position) bool { return s.Current() || s.Position >= position }

// IsDue reports whether a step has anything to do at a time.
func (s Status) IsDue(now time.Time) bool {
	return !s.Finished && (!s.Current() || !s.Due.IsZero() && !now.Before(s.Due))
}

// Owed is the Backlog, in which a step that the clock calls for counts as one change.
func (s Status) Owed(now time.Time) changelog.Backlog {
	if now.Before(s.Due) {
		return s.Backlog
	}
	return reachingBack(s.Backlog, s.Due)
}

// reachingBack makes a backlog stand for a change of some time too, unless that is zero.
func reachingBack(backlog changelog.Backlog, changed time.Time) changelog.Backlog {
	if !changed.IsZero() && (backlog.Changes == 0 || changed.Before(backlog.Oldest)) {
		backlog.Changes, backlog.Oldest = max(backlog.Changes, 1), changed
	}
	return backlog
}

// Steps estimates how many steps it takes to be Current.
func (s Status) Steps() uint64 {
	if s.Current() {
		return 0
	}
	return 1 + (max(s.Backlog.Changes, 1)-1)/uint64(maxStepRows)
}

// Maintenance says in a word how the query is kept up.
func (s Status) Maintenance() string {
	if s.Reason != "" {
		return "recomputed"
	}
	return "incremental"
}

// Status is [StatusOf] the Spec's target.
func (s *Spec) Status(view *storage.View) (Status, error) { return StatusOf(view, s.ID) }

// StatusOf reads how far a target had been kept up as of a view.
func StatusOf(view *storage.View, id catalog.OID) (Status, error) {
	p, err := readProgress(view, id)
	if err != nil {
		return Status{}, err
	}
	status := Status{
		Published: p.Published, Position: p.Shown, Loading: true, Due: p.Due, Failure: p.Failure.asError(),
		StateBytes: p.State.Bytes,
	}
	editions, err := readEditions(view, id)
	if len(editions) == 0 {
		return status, err
	}
	first, last := editions[0], lists.Last(editions)
	status.Reason, status.Ticks, status.Finished = last.Reason, last.Ticks, p.Finished && first.Final
	status.Loading = !status.Finished && (p.Edition != first.Number || p.Scan != nil || !first.isOpen())
	for i, table := range first.Tables {
		status.Tables = append(status.Tables, table.ID)
		if p.Finished {
			continue
		}
		if err := status.addBacklog(view, first, p, i); err != nil {
			return Status{}, err
		}
	}
	// A round may have fed all its changes, and still have to hand over their difference.
	status.Loading = status.Loading || p.Unfinished && status.Backlog.Changes == 0
	if !status.Finished {
		status.Backlog = reachingBack(status.Backlog, p.Unshown)
	}
	return status, nil
}

// TablesOf lists the tables whose logs a target's query now follows. They include those that its functions read.
func TablesOf(view *storage.View, id catalog.OID) (tables []catalog.OID, _ error) {
	editions, err := readEditions(view, id)
	if len(editions) > 0 {
		for _, table := range lists.Last(editions).Tables {
			tables = append(tables, table.ID)
		}
	}
	return tables, err
}

func (s *Status) addBacklog(view *storage.View, e *edition, p progress, table int) error {
	log, from := follow.LogOf(e.Tables[table].ID), changelog.After(e.After)
	if p.Edition == e.Number {
		from = p.Places[table].At
	} else if covered, err := view.Coverage(log); err == nil {
		from = follow.Later(from, changelog.After(covered.Since))
	}
	backlog, err := view.Backlog(log, from)
	total := &s.Backlog
	if backlog.Changes > 0 && (total.Changes == 0 || backlog.Oldest.Before(total.Oldest)) {
		total.Oldest = backlog.Oldest
	}
	total.Changes, total.Bytes = total.Changes+backlog.Changes, total.Bytes+backlog.Bytes
	return err
}
