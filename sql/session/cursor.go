package session

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/sql/types"
)

type cursorOptions struct {
	scroll, hold, binary bool
	// unasked marks a cursor that scrolls without having said SCROLL, which it does only within maxUnaskedBytes.
	unasked bool
}

// The bits of DeclareCursorStmt.Options.
const (
	cursorBinary   = 0x01
	cursorScroll   = 0x02
	cursorNoScroll = 0x04
	cursorHold     = 0x20
)

func cursorQuery(st *run.Statement) *pg.Node { return st.Node().GetDeclareCursorStmt().Query }

func (s *Session) declareCursor(f *run.Frame, st *run.Statement, _ run.Emitter) (run.Outcome, error) {
	const command = "DECLARE CURSOR"
	stmt := st.Node().GetDeclareCursorStmt()
	has := func(option int32) bool { return stmt.Options&option != 0 }
	options := cursorOptions{scroll: has(cursorScroll), hold: has(cursorHold), binary: has(cursorBinary)}
	if options.scroll && has(cursorNoScroll) {
		return run.Outcome{}, pgerr.New(pgerr.InvalidCursorDefinition, "cannot specify both SCROLL and NO SCROLL")
	}
	if !options.hold && !f.InBlock() {
		return run.Outcome{}, txn.ErrNeedsBlock(command)
	}
	if err := f.RequireUnconfined("create a cursor WITH HOLD"); err != nil && options.hold {
		return run.Outcome{}, err
	}
	if st.Subscribe() != nil {
		return run.Tagged(command), s.declareFeed(f, st, options)
	}
	prepare := f.PrepareCursor
	if options.hold {
		prepare = f.PrepareWithin
	}
	query, err := prepare(st, stmt.Query)
	if err != nil {
		return run.Outcome{}, err
	}
	if query.Writes() && (options.scroll || options.hold || len(stmt.Query.GetSelectStmt().LockingClause) == 0) {
		return run.Outcome{},
			pgerr.Unsupported("a cursor that changes rows, or that locks them and is SCROLL or WITH HOLD,")
	}
	if !options.scroll && !has(cursorNoScroll) && !query.Writes() && scrollsUnasked(query.Plan().Root) {
		options.scroll, options.unasked = true, true
	}
	return run.Tagged(command), s.openCursor(stmt.Portalname, query, f.Args(), options)
}

// scrollsUnasked reports whether PostgreSQL could run a query backwards, and so needs no SCROLL for it.
func scrollsUnasked(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Join, *plan.Aggregate, *plan.Window, *plan.Distinct:
		return false
	case *plan.Values:
		return len(n.Rows) > 1
	case *plan.Sort, *plan.Expand:
		return true
	case *plan.With:
		return scrollsUnasked(n.Input)
	}
	return !slices.ContainsFunc(plan.Inputs(node), func(input plan.Node) bool { return !scrollsUnasked(input) })
}

func (s *Session) newCursor(
	name string, query *run.Statement, args []types.Value, options cursorOptions,
) (*portal, error) {
	cursor := s.portals.make(query, s.activity.queryStart)
	cursor.args, cursor.cursorOptions = append(cursor.args, args...), options
	if options.binary {
		cursor.formats = append(cursor.formats, BinaryFormat)
	}
	return cursor, s.portals.keep(name, cursor)
}

func (s *Session) openCursor(name string, query *run.Statement, args []types.Value, options cursorOptions) error {
	cursor, err := s.newCursor(name, query, args, options)
	if err != nil {
		return err
	}
	if err := cursor.start(s.frame); err != nil || !options.scroll || options.unasked {
		return err
	}
	return s.portals.store(cursor)
}

func (s *Session) closeCursor(_ *run.Frame, st *run.Statement, _ run.Emitter) (run.Outcome, error) {
	name := st.Node().GetClosePortalStmt().Portalname
	if name == "" {
		s.portals.closeAll()
		return run.Tagged("CLOSE CURSOR ALL"), nil
	}
	cursor, err := s.portalNamed(name, "cursor")
	if err == nil {
		s.portals.close(cursor)
	}
	return run.Tagged("CLOSE CURSOR"), err
}

func (d *Directory) fetchColumns(f *run.Frame, st *run.Statement) ([]*plan.Column, error) {
	if s, stmt := d.sessionOf(f), st.Node().GetFetchStmt(); s != nil && !stmt.Ismove {
		if cursor := s.portals.byName[stmt.Portalname]; cursor != nil {
			return cursor.statement.Columns(), nil
		}
	}
	return nil, nil
}

// fetch is FETCH and MOVE.
func (s *Session) fetch(_ *run.Frame, st *run.Statement, emit run.Emitter) (run.Outcome, error) {
	stmt := st.Node().GetFetchStmt()
	cursor, err := s.portalNamed(stmt.Portalname, "cursor")
	if err != nil {
		return run.Outcome{}, err
	}
	outcome := run.Outcome{Command: "FETCH"}
	if stmt.Ismove {
		outcome.Command, emit = "MOVE", nil
	} else if err := run.RequireSameColumns(cursor.statement.Columns(), st.Columns()); err != nil {
		return run.Outcome{}, err
	}
	if cursor.tap != nil {
		outcome.Rows, err = s.fetchFeed(cursor, st, emit)
		return outcome, err
	}
	if st.FetchOptions() != nil {
		return run.Outcome{}, pgerr.Unsupported("FETCH … WITH on a cursor that is not for SUBSCRIBE")
	}
	outcome.Rows, err = s.moveCursor(cursor, stmt.Direction, stmt.HowMany, emit)
	return outcome, err
}

func (s *Session) moveCursor(
	cursor *portal, direction pg.FetchDirection, n int64, emit run.Emitter,
) (rows int64, err error) {
	cursor.busy = true
	defer s.release(cursor)
	if err = cursor.startForPart(s.frame, 0); err == nil {
		rows, err = cursor.move(direction, n, emit)
	}
	if err = cmp.Or(err, s.portals.weigh(cursor)); err != nil {
		return 0, run.WithoutPosition(err)
	}
	return rows, nil
}

func (p *portal) move(direction pg.FetchDirection, n int64, emit run.Emitter) (int64, error) {
	if direction == pg.FetchDirection_FETCH_BACKWARD {
		n = -n
	}
	switch position := p.rows.position; {
	case direction == pg.FetchDirection_FETCH_ABSOLUTE && n >= 0:
		return p.moveTo(n, emit)
	case direction == pg.FetchDirection_FETCH_ABSOLUTE:
		if _, err := p.forward(allRows, nil); err != nil {
			return 0, err
		}
		return p.moveTo(max(0, p.rows.position+n), emit)
	case n == 0 && (position == 0 || p.rows.atEnd):
		return 0, nil
	case n == 0 && emit == nil:
		return 1, nil
	case n == 0, direction == pg.FetchDirection_FETCH_RELATIVE:
		return p.moveTo(max(0, position+n), emit)
	case n > 0:
		return p.forward(n, emit)
	}
	return p.backward(-n, emit)
}

// moveTo gives the row with this number, if there is one. Zero is the place before the first.
func (p *portal) moveTo(row int64, emit run.Emitter) (int64, error) {
	if behind := p.rows.position - max(row-1, 0); behind > 0 {
		if _, err := p.backward(behind, nil); err != nil {
			return 0, err
		}
	}
	if row == 0 {
		return 0, nil
	}
	if _, err := p.forward(row-1-p.rows.position, nil); err != nil {
		return 0, err
	}
	return p.forward(1, emit)
}
