// Package upkeep keeps a table, the target, equal to the result of a query. It is the one mechanism
// behind data streams and materialized views.
//
// A [Keeper] works in steps. Each is one transaction that writes only the difference, and moves the
// cursors with it, so the target always equals the query as of one commit, also after a crash.
//
// Where package delta can follow the query, a step feeds it the next commits of the tables' logs.
// Such a query starts with a load, which feeds it the tables' rows, a few thousand in each step,
// and gathers the result in a hidden space. A load holds no snapshot between steps: each step
// applies the changes to the rows that have been scanned, and scans on from the present state. Only
// the last step touches the target. Whatever the logs cannot explain (a TRUNCATE, a rewrite, a
// replaced view, a REFRESH statement) changes the [Spec]'s signature, and leads to a new load.
//
// Any other query is computed whole in each step, and compared with the target.
package upkeep

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/upkeep/delta"
)

// Spec says what to keep up, in terms of one version of the catalog.
type Spec struct {
	// Target is ContentKeyed, and has the query's columns.
	Target *catalog.Relation
	Query  catalog.Text
	// Sources are the relations beneath the query, as [follow.Beneath] lists them.
	Sources []*catalog.Relation
	// Database, Role and Settings are those under which the query runs.
	Database, Role catalog.OID
	Settings       map[string]string
	// Periodic follows no logs: each step computes the query whole.
	Periodic bool
}

// Basis lists the descriptors that a job's Basis must have, for the job to run a Keeper.
func (s *Spec) Basis(more ...catalog.Descriptor) []catalog.Descriptor {
	basis := append(slices.Clip(more), s.Target)
	for _, source := range s.Sources {
		basis = append(basis, source)
	}
	return basis
}

// tables are the sources whose logs are followed.
func (s *Spec) tables() []*catalog.Relation {
	return slices.DeleteFunc(slices.Clone(s.Sources), func(source *catalog.Relation) bool {
		return s.Periodic || source.Space() == 0
	})
}

// Logs are the logs whose commits call for a step.
func (s *Spec) Logs() (logs []kv.LogID) {
	for _, table := range s.tables() {
		logs = append(logs, follow.LogOf(table.ID))
	}
	return logs
}

// signature sums up all that must stay the same for the logs to tell how the result changes.
func (s *Spec) signature() string {
	sum := sha256.New()
	var refreshed int64
	if view := s.Target.MaterializedView(); view != nil {
		refreshed = view.Refreshed
	}
	_, _ = fmt.Fprintln(sum, delta.Version, refreshed) // a hash never fails
	for _, source := range s.Sources {
		_, _ = fmt.Fprintln(sum, source.ID, source.Space())
		if source.Kind() == catalog.ViewKind {
			_, _ = fmt.Fprintln(sum, source.Query())
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

// Status is how far a target has been kept up.
type Status struct {
	// Published is when the last step that brought the target up to a commit began, or zero.
	Published time.Time
	// Loading says that there is work to do whatever the Backlog.
	Loading bool
	// Backlog is what the logs hold that no step has handled.
	Backlog changelog.Backlog
}

// Current reports whether the target lacks nothing that has been committed.
func (s Status) Current() bool { return !s.Loading && s.Backlog.Changes == 0 }

// Steps estimates how many steps it takes to be Current.
func (s Status) Steps() uint64 {
	if s.Current() {
		return 0
	}
	return 1 + (max(s.Backlog.Changes, 1)-1)/uint64(maxStepRows)
}

// Status reads how far the target had been kept up as of a view.
func (s *Spec) Status(view *storage.View) (Status, error) {
	p, err := readProgress(view, s.Target.ID)
	if err != nil {
		return Status{}, err
	}
	status := Status{Published: p.Published, Loading: p.Signature != s.signature() || p.Position == 0 || p.Load != nil}
	for _, log := range p.Logs {
		backlog, err := view.Backlog(log, changelog.After(p.Position))
		if err != nil {
			return Status{}, err
		}
		total := &status.Backlog
		if backlog.Changes > 0 && (total.Changes == 0 || backlog.Oldest.Before(total.Oldest)) {
			total.Oldest = backlog.Oldest
		}
		total.Changes, total.Bytes = total.Changes+backlog.Changes, total.Bytes+backlog.Bytes
	}
	if p.Position == 0 {
		status.Backlog = changelog.Backlog{} // the logs' past is of no concern before the first read
	}
	return status, nil
}

// LatestStatus is Status as of the newest view of a task's.
func (s *Spec) LatestStatus(task *follow.Task) (Status, error) {
	view, err := task.View()
	if err != nil {
		return Status{}, err
	}
	defer view.Release()
	return s.Status(view)
}
