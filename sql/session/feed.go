package session

import (
	"cmp"
	"context"
	"errors"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	pgcopy "github.com/freshetdb/freshet/sql/copy"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// checkClientEvery is how soon a SUBSCRIBE with nothing to send learns that its client has gone.
const checkClientEvery = time.Second

var (
	errFetchTimeout = errors.New("the timeout of a FETCH has passed")
	errCheckClient  = errors.New("it is time to look for the client")
)

// subscribeKind describes a SUBSCRIBE. Only a client's own portal can run one.
var subscribeKind = &run.Kind{
	Query: func(st *run.Statement) *pg.Node { return st.Subscribe().Outline() },
	Columns: func(f *run.Frame, st *run.Statement) ([]*plan.Column, error) {
		outline, err := f.DescribeWithin(st, st.Subscribe().Outline())
		if err != nil {
			return nil, err
		}
		return outline.Columns(), nil
	},
	Run: func(*run.Frame, *run.Statement, run.Emitter) (run.Outcome, error) {
		return run.Outcome{}, pgerr.Unsupported("SUBSCRIBE inside another statement")
	},
}

// tap is a session's end of a feed.
type tap struct {
	run.Feed
	client Client
	// checked is when the client was last known to be there.
	checked time.Time
	// unsent is the rest of the feed's last batch.
	unsent types.Batch
}

func (s *Session) openTap(f *run.Frame, st *run.Statement, args []types.Value, columns []*plan.Column) (*tap, error) {
	feed, err := f.OpenFeed(st, args, columns)
	if err != nil {
		return nil, err
	}
	s.tx.EndStatement()
	return &tap{Feed: feed, client: s.client, checked: time.Now()}, nil
}

// pour sends rows until it fails.
func (t *tap) pour(ctx context.Context, emit run.Emitter) error {
	for {
		if _, err := t.draw(ctx, allRows, emit); err != nil {
			return err
		}
	}
}

// draw sends up to limit of the rows that have been committed, and waits if there are none.
func (t *tap) draw(ctx context.Context, limit int64, emit run.Emitter) (count int64, err error) {
	for {
		t.Advance()
		if count, err = t.drawStretch(ctx, limit, emit); count > 0 || limit == 0 || err != nil {
			return count, err
		}
		if err := t.client.Flush(); err != nil {
			return 0, err
		}
		if err := t.attending(ctx, t.Await); err != nil {
			return 0, err
		}
	}
}

func (t *tap) drawStretch(ctx context.Context, limit int64, emit run.Emitter) (count int64, err error) {
	for count < limit {
		if len(t.unsent.Rows) == 0 {
			if err := t.refill(ctx); err != nil || len(t.unsent.Rows) == 0 {
				return count, err
			}
		}
		n := min(int64(len(t.unsent.Rows)), limit-count)
		batch := types.Batch{Columns: t.unsent.Columns, Rows: t.unsent.Rows[:n]}
		t.unsent.Rows, count = t.unsent.Rows[n:], count+n
		if emit != nil {
			if err := emit(batch); err != nil {
				return count, err
			}
		}
	}
	return count, nil
}

func (t *tap) refill(ctx context.Context) error {
	// A timeout only ends waiting, so rows that are at hand still come.
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, errFetchTimeout) {
		return cause
	}
	return t.attending(ctx, func(ctx context.Context) error {
		batch, err := t.Next(ctx)
		if batch != nil {
			t.unsent = *batch
		}
		return err
	})
}

// attending makes a call that may wait for long, and meanwhile keeps in touch with the client.
func (t *tap) attending(ctx context.Context, wait func(context.Context) error) error {
	for {
		spell, cancel := context.WithDeadlineCause(ctx, t.checked.Add(checkClientEvery), errCheckClient)
		err := wait(spell)
		cancel()
		if !errors.Is(err, errCheckClient) {
			return err
		}
		t.checked = time.Now()
		if err := cmp.Or(t.client.Flush(), t.client.CheckPresent()); err != nil {
			return err
		}
	}
}

// runFeed runs the portal of a SUBSCRIBE. It never completes: with a limit it is suspended as soon
// as it has sent some rows.
func (s *Session) runFeed(p *portal, limit int64) (err error) {
	if p.tap == nil {
		if p.tap, err = s.openTap(s.frame, p.statement, p.args, p.statement.Columns()); err != nil {
			return err
		}
	}
	if limit == allRows {
		return p.tap.pour(s.frame.Context(), p.toClient)
	}
	_, err = p.tap.draw(s.frame.Context(), limit, p.toClient)
	return err
}

func (s *Session) declareFeed(f *run.Frame, st *run.Statement, options cursorOptions) error {
	if options.scroll {
		return pgerr.Unsupported("a SCROLL cursor for SUBSCRIBE")
	}
	stmt := st.Node().GetDeclareCursorStmt()
	outline, err := f.DescribeWithin(st, stmt.Query)
	if err != nil {
		return err
	}
	cursor, err := s.newCursor(stmt.Portalname, outline, nil, options)
	if err == nil {
		cursor.started = true
		cursor.tap, err = s.openTap(f, st, f.Args(), outline.Columns())
	}
	return err
}

// fetchFeed is FETCH or MOVE on the cursor of a SUBSCRIBE.
func (s *Session) fetchFeed(cursor *portal, st *run.Statement, emit run.Emitter) (int64, error) {
	stmt := st.Node().GetFetchStmt()
	if stmt.Direction != pg.FetchDirection_FETCH_FORWARD || stmt.HowMany < 0 {
		return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "a cursor for SUBSCRIBE can only scan forward")
	}
	timeout, err := fetchTimeout(s.frame, st.FetchOptions())
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeoutCause(s.frame.Context(), timeout, errFetchTimeout)
	defer cancel()
	cursor.busy = true
	defer s.release(cursor)
	count, err := cursor.tap.draw(ctx, stmt.HowMany, emit)
	if errors.Is(err, errFetchTimeout) {
		return count, nil
	}
	return count, err
}

func fetchTimeout(env types.Env, options []syntax.Option) (time.Duration, error) {
	const foreverDays = 100_000 // within a Duration
	days, micros := int64(foreverDays), int64(0)
	for _, option := range options {
		if option.Key != "timeout" {
			return 0, pgerr.New(pgerr.InvalidParameterValue, `option "%s" is not an option of FETCH`, option.Key)
		}
		value, err := types.Interval.Parse(env, option.Value)
		if err != nil {
			return 0, err
		}
		if days, micros = types.As[calendar.Interval](value).Length(); days < 0 {
			return 0, pgerr.New(pgerr.InvalidParameterValue, `option "timeout" must not be negative`)
		}
	}
	return time.Duration(min(days, foreverDays)*calendar.MicrosPerDay+micros) * time.Microsecond, nil
}

// copyFeed is COPY (SUBSCRIBE …).
func (s *Session) copyFeed(f *run.Frame, st *run.Statement) error {
	outline, err := f.DescribeWithin(st, st.Node().GetCopyStmt().Query)
	if err != nil {
		return err
	}
	var t *tap
	rows := func(use func(*types.Batch) error) error {
		return t.pour(f.Context(), func(batch types.Batch) error { return use(&batch) })
	}
	transfer, err := pgcopy.PrepareRows(f, st.Node().GetCopyStmt(), outline.Columns(), rows)
	if err != nil {
		return err
	}
	if t, err = s.openTap(f, st, f.Args(), outline.Columns()); err != nil {
		return err
	}
	defer t.Close()
	return s.client.CopyOut(transfer.Binary(), transfer.Columns(), func(send func([]byte) error) error {
		_, err := transfer.Run(nil, send)
		return err
	})
}
