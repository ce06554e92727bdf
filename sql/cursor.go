package sql

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
)

type cursorOptions struct{ scroll, hold, binary bool }

// The bits of DeclareCursorStmt.Options.
const (
	cursorBinary   = 0x01
	cursorScroll   = 0x02
	cursorNoScroll = 0x04
	cursorHold     = 0x20
)

func (s *Session) declareCursor(outer *portal, stmt *pg.DeclareCursorStmt) error {
	options := cursorOptions{scroll: stmt.Options&cursorScroll != 0, hold: stmt.Options&cursorHold != 0, binary: stmt.Options&cursorBinary != 0}
	if options.scroll && stmt.Options&cursorNoScroll != 0 {
		return pgerr.New(pgerr.InvalidCursorDefinition, "cannot specify both SCROLL and NO SCROLL")
	}
	if !options.hold && !s.InBlock() {
		return errNeedsBlock("DECLARE CURSOR")
	}
	query, err := s.describeWithin(outer.statement, stmt.Query)
	if err != nil {
		return err
	}
	if query.plan.Writes && (options.scroll || options.hold || len(stmt.Query.GetSelectStmt().LockingClause) == 0) {
		return pgerr.Unsupported("a cursor that changes rows, or that locks them and is SCROLL or WITH HOLD,")
	}
	cursor := s.newPortal(query)
	cursor.args, cursor.cursorOptions = append(cursor.args, outer.args...), options
	if options.binary {
		cursor.formats = append(cursor.formats, BinaryFormat)
	}
	if err := s.keepPortal(stmt.Portalname, cursor); err != nil {
		return err
	}
	if err := s.start(cursor); err != nil || !options.scroll {
		return err
	}
	return cmp.Or(cursor.storeRest(), s.weighPortal(cursor))
}

// holdCursors readies the portals for a commit: those WITH HOLD store their rows, and the rest end.
func (s *Session) holdCursors() error {
	s.closePortals(func(p *portal) bool { return !p.hold })
	for _, p := range s.portals {
		if err := cmp.Or(p.storeRest(), s.weighPortal(p)); err != nil {
			return withoutPosition(err)
		}
	}
	return nil
}

func (s *Session) closeCursor(stmt *pg.ClosePortalStmt) (string, error) {
	if stmt.Portalname == "" {
		s.closePortals(func(*portal) bool { return true })
		return "CLOSE CURSOR ALL", nil
	}
	cursor, err := s.portalNamed(stmt.Portalname, "cursor")
	if err == nil {
		s.closePortal(cursor)
	}
	return "CLOSE CURSOR", err
}

// fetch is FETCH and MOVE.
func (s *Session) fetch(outer *portal, stmt *pg.FetchStmt, emit emitter) (outcome, error) {
	cursor, err := s.portalNamed(stmt.Portalname, "cursor")
	if err != nil {
		return outcome{}, err
	}
	if !stmt.Ismove && !sameColumns(outer.statement.columns, cursor.statement.columns) {
		return outcome{}, errResultChanged()
	}
	cursor.busy = true
	defer s.release(cursor)
	result := outcome{command: "FETCH"}
	if stmt.Ismove {
		result.command, emit = "MOVE", nil
	}
	if err = s.startForPart(cursor, 0); err == nil {
		result.rows, err = cursor.move(stmt.Direction, stmt.HowMany, emit)
	}
	if err = cmp.Or(err, s.weighPortal(cursor)); err != nil {
		return outcome{}, withoutPosition(err)
	}
	return result, nil
}

func (p *portal) move(direction pg.FetchDirection, n int64, emit emitter) (int64, error) {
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
func (p *portal) moveTo(row int64, emit emitter) (int64, error) {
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
