package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/storage"
)

// A waiter looks again after an eighth of the time that it has waited, within these bounds.
const (
	shortestPause = 250 * time.Microsecond
	longestPause  = 50 * time.Millisecond
)

var errTimedOut = errors.New("the timeout has passed")

func (p *Pipeline) waitFunction() run.Function {
	return run.Function{
		Function: builtin.Function{
			Schema: "freshet", Name: "wait_for", Result: types.Void, Volatility: builtin.Volatile, Costly: true,
			Args: []*types.Type{types.Regclass, types.Interval}, ArgNames: []string{"relation", "timeout"},
			Defaults: []types.Value{types.Of(calendar.Interval{Micros: (30 * time.Second).Microseconds()})},
			SeesNull: true,
		},
		ScalarIn: run.OnValues(func(f *run.Frame, args []types.Value) (types.Value, error) {
			if args[0].IsNull() || args[1].IsNull() {
				// Returning at once would look like success.
				return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "the arguments of wait_for must not be null")
			}
			return types.Of(""), p.waitFor(f, catalog.OID(args[0].Int()), types.As[calendar.Interval](args[1]))
		}),
	}
}

func (p *Pipeline) waitFor(f *run.Frame, id catalog.OID, timeout calendar.Interval) error {
	relation, err := awaitable(f, id)
	if err != nil {
		return err
	}
	const longestDays = 100_000 // within a Duration
	days, micros := timeout.Length()
	if days < 0 {
		return pgerr.New(pgerr.InvalidParameterValue, "timeout must not be negative")
	}
	length := time.Duration(min(days, longestDays)*calendar.MicrosPerDay+micros) * time.Microsecond
	ctx, cancel := context.WithTimeoutCause(f.Context(), length, errTimedOut)
	defer cancel()
	w := &waiter{Pipeline: p, frame: f, relation: relation, began: time.Now(), progress: map[catalog.OID]*goal{}}
	return w.wait(ctx)
}

// awaitable finds a relation that the statement could then read as fresh as it has become.
func awaitable(f *run.Frame, id catalog.OID) (*catalog.Relation, error) {
	relation := f.Catalog().Relation(id)
	if relation == nil {
		return nil, pgerr.New(pgerr.UndefinedTable, "relation with OID %d does not exist", id)
	}
	if f.InBlock() && f.Txn().Isolation() != storage.ReadCommitted {
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			"wait_for cannot run in a transaction whose snapshot is fixed").
			WithHint("Call it before BEGIN, or use READ COMMITTED.")
	}
	return relation, f.Catalog().AuthorizeColumns(f.Role(), relation, catalog.Select)
}

// waiter is one call of wait_for. It takes the nodes from the top down: only when all above a node
// have passed on what they owed is it known what that node owes in turn.
type waiter struct {
	*Pipeline
	frame    *run.Frame
	relation *catalog.Relation
	began    time.Time

	// path is the nodes of graph on which the relation depends, upstream first.
	graph    *Graph
	path     []*Vertex
	progress map[catalog.OID]*goal
}

// goal is what one node owes.
type goal struct {
	// through is the time up to which it must show all changes.
	through time.Time
	// inRelay says that a node which relays has yet to take those changes through their first commit.
	inRelay bool
	// atSource is the test of a node that follows something outside. It is nil until that has answered.
	atSource Reached
	// refusal is why the source has not.
	refusal error
	met     bool
}

func (w *waiter) wait(ctx context.Context) error {
	for {
		late, err := w.firstLate(ctx)
		if late == nil || err != nil {
			return err
		}
		pause := min(max(time.Since(w.began)/8, shortestPause), longestPause)
		if w.progress[late.ID].refusal != nil {
			pause = time.Second
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if cause := context.Cause(ctx); !errors.Is(cause, errTimedOut) {
				return cause
			}
			return w.timedOut(late)
		}
	}
}

// firstLate finds the uppermost node that has not met its goal, or gives nil.
func (w *waiter) firstLate(ctx context.Context) (*Vertex, error) {
	for {
		next, err := w.checkNext(ctx)
		if next == nil || err != nil || !w.progress[next.ID].met {
			return next, err
		}
		// A node may have told of a commit an instant before others can see it.
		w.frame.Txn().Store().AwaitPublication()
	}
}

// checkNext tests the first node that had not met its goal, and returns it.
func (w *waiter) checkNext(ctx context.Context) (*Vertex, error) {
	now := w.present(w.frame.Txn().Store())
	defer now.View.Release()
	if err := w.trace(now); err != nil {
		return nil, err
	}
	for _, v := range w.path {
		g := w.progress[v.ID]
		if g == nil {
			g = &goal{through: w.latest(), inRelay: v.Relays}
			w.progress[v.ID] = g
		}
		if !g.met {
			v.Standing = w.measure(v, now)
			err := g.check(ctx, v)
			if g.met && g.inRelay {
				*g = goal{through: w.latest(), met: v.Since.IsZero()}
			}
			return v, err
		}
	}
	return nil, nil
}

// latest is a time that no commit so far is after.
func (w *waiter) latest() time.Time {
	now := w.present(w.frame.Txn().Store())
	defer now.View.Release()
	return slices.MaxFunc([]time.Time{now.Now, now.View.Time()}, time.Time.Compare)
}

func (g *goal) check(ctx context.Context, v *Vertex) (err error) {
	if v.AskSource == nil {
		g.met = !v.Loading && (v.Since.IsZero() || v.Since.After(g.through))
		return nil
	}
	if g.atSource == nil {
		if g.atSource, g.refusal = v.AskSource(ctx); g.refusal != nil {
			g.atSource = nil
			return nil
		}
	}
	g.met, err = g.atSource()
	return err
}

// trace finds the path anew, if DDL has come since it was last found.
func (w *waiter) trace(now Moment) (err error) {
	cat := now.Catalog
	if w.graph != nil && w.graph.Catalog == cat {
		return nil
	}
	id := w.relation.ID
	if w.graph != nil && w.graph.Catalog.Relation(id) != nil && cat.Relation(id) == nil {
		return pgerr.New(pgerr.UndefinedTable, `relation "%s" was dropped during the wait`, w.relation.Name)
	}
	if w.graph, err = w.graphOf(now); err != nil {
		return err
	}
	if view := cat.Relation(id); view != nil && view.MaterializedView() != nil && w.graph.feeders[id] == nil {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`materialized view "%s" does not refresh itself`, view.Name).
			WithHint("Use REFRESH MATERIALIZED VIEW, or give it REFRESH ON CHANGE.")
	}
	// The session's own catalog has its temporary and uncommitted views too.
	w.path = upstreamFirst(w.graph.feeding(Beneath(w.frame.Catalog(), []catalog.OID{id})))
	return nil
}

func (w *waiter) timedOut(late *Vertex) error {
	r := readerOf(w.frame, w.graph)
	if refusal := w.progress[late.ID].refusal; refusal != nil && late.Error == "" {
		late.Error = "its source cannot be asked: " + refusal.Error()
	}
	if r.access(late) == Hidden {
		return pgerr.New(pgerr.QueryCanceled,
			`timed out waiting for "%s": something above it is behind`, w.relation.Name)
	}
	failure := pgerr.New(pgerr.QueryCanceled,
		`timed out waiting for "%s": %s %s is behind`, w.relation.Name, late.Kind, r.name(late))
	switch {
	case late.Error != "":
		return failure.WithDetail("It is failing: %s", r.errorOf(late))
	case late.Paused != "":
		return failure.WithDetail("It waits for an operator: %s.", late.Paused)
	case late.Loading:
		return failure.WithDetail("It is loading.")
	case !late.Due.IsZero():
		return failure.WithDetail("Its next run is due at %s UTC.", late.Due.UTC().Format(time.DateTime))
	}
	return failure.WithDetail("Changes that it has yet to handle: %d.", late.Backlog)
}
