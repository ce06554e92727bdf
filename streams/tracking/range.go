package tracking

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

// clause is one run of a CHANGES clause. It sees only what is committed.
type clause struct {
	*request
	env  Env
	view *storage.View
	args []types.Value
	// results has a view's rows at both ends.
	results *storage.Comparison
}

func errUncovered(table *catalog.Relation) *pgerr.Error {
	return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
		`the change log of "%s" does not cover the requested range`, table.Name)
}

// RequireHistory checks that change tracking has all changes to a query's tables after a position.
func RequireHistory(env Env, clock follow.Clock, query catalog.Text, position int64) error {
	view := env.Txn().Store().View()
	defer view.Release()
	if position <= 0 || position > int64(view.Position()) {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "no commit has had position %d", position)
	}
	c := &clause{
		request: &request{ends: []plan.Moment{plan.AtPosition}, clock: clock},
		env:     env, view: view, args: []types.Value{types.Of(position)},
	}
	bound, err := env.Bind(query)
	if err != nil {
		return err
	}
	tables := follow.Beneath(env.Catalog(), query)
	plan.Walk(bound.Root, func(n plan.Node) { // policies and functions may read more
		if scan, isScan := n.(*plan.Scan); isScan {
			tables = append(tables, scan.Table)
		}
	})
	for _, table := range tables {
		if table.Kind() == catalog.ViewKind {
			continue
		}
		if err := Require(env.Catalog(), table); err != nil {
			return err
		}
		if _, err := c.window(table); err != nil {
			return err
		}
	}
	return nil
}

// window finds the clause's range in one table's log, and checks that all of it is there.
func (c *clause) window(table *catalog.Relation) (*window, error) {
	w := &window{ctx: c.env.Context, view: c.view, table: table, log: follow.LogOf(table.ID), to: c.view.Position()}
	coverage, err := c.view.Coverage(w.log)
	if errors.Is(err, changelog.ErrNotCovered) || err == nil && !coverage.Tracked {
		return nil, errUncovered(table).WithDetail("Change tracking began after this statement's snapshot.")
	} else if err != nil {
		return nil, err
	}
	for i, end := range []*kv.Position{&w.from, &w.to}[:len(c.ends)] {
		if *end, err = c.locate(w, coverage, c.ends[i], c.args[i]); err != nil {
			return nil, err
		}
	}
	if w.backlog, err = c.view.Backlog(w.log, changelog.After(w.from)); err != nil {
		return nil, err
	}
	switch {
	case c.endsBeforeStart(w):
		return nil, pgerr.New(pgerr.InvalidParameterValue, "the END of a CHANGES clause must not come before its AT")
	case c.expired(w, coverage):
		return nil, errUncovered(table).WithDetail("Some of its changes are older than the retention time.")
	}
	return w, w.checkLayout()
}

// endsBeforeStart allows for this: a time is located just before the log's next commit, which may
// be after a position that is in fact later.
func (c *clause) endsBeforeStart(w *window) bool {
	if w.to >= w.from {
		return false
	}
	rest, err := c.view.Backlog(w.log, changelog.After(w.to))
	return err != nil || c.ends[0] == plan.AtPosition || rest.Changes != w.backlog.Changes
}

func (c *clause) locate(
	w *window, coverage changelog.Coverage, moment plan.Moment, value types.Value,
) (kv.Position, error) {
	if value.IsNull() {
		return 0, pgerr.New(pgerr.NullValueNotAllowed, "the AT and END of a CHANGES clause must not be null")
	}
	earliest, since := max(coverage.Since, coverage.TrackedSince), coverage.SinceTime
	if coverage.TrackedTime.After(since) {
		since = coverage.TrackedTime
	}
	outside := errUncovered(w.table).WithDetail("It has the changes after position %d (%s), up to position %d.",
		earliest, since.UTC().Format("2006-01-02 15:04:05.999999-07"), c.view.Position())
	if moment == plan.AtPosition {
		if position := value.Int(); position < int64(earliest) || position > int64(c.view.Position()) {
			return 0, outside
		}
		return kv.Position(value.Int()), nil
	}
	when, finite := c.timeOf(moment, value)
	if !finite || when.Before(since) || when.After(c.clock.Now()) {
		return 0, outside
	}
	return c.view.PositionAt(w.log, when)
}

func (c *clause) timeOf(moment plan.Moment, value types.Value) (_ time.Time, finite bool) {
	if moment == plan.AtTimestamp {
		return calendar.ToTime(value.Int()), calendar.IsFinite(value.Int())
	}
	const longestSeconds = 9e9 // within a Duration
	return c.env.Now().Add(time.Duration(value.Float() * float64(time.Second))),
		math.Abs(value.Float()) < longestSeconds
}

// expired reports whether the next trim would take some of the window, so that the answer does not
// depend on when the last one ran.
func (c *clause) expired(w *window, coverage changelog.Coverage) bool {
	if w.backlog.Changes == 0 || c.clock.Now().Sub(w.backlog.Oldest) < coverage.Retention {
		return false
	}
	return !slices.ContainsFunc(c.env.Txn().Store().Cursors(), func(cursor changelog.Cursor) bool {
		if cursor.Log != w.log {
			return false
		}
		kept, err := c.view.Backlog(w.log, cursor.At)
		return err == nil && kept.Changes >= w.backlog.Changes
	})
}
