package session

import (
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// OpenCursor implements [run.Cursors].
func (c runnerClient) OpenCursor(name string, query *run.Statement, args []types.Value, scroll bool) (string, error) {
	s := c.session
	for isFree := name != ""; !isFree; isFree = !c.HasCursor(name) {
		s.portals.unnamed++
		name = fmt.Sprintf("<unnamed portal %d>", s.portals.unnamed)
	}
	// The routine may bind its statement anew while the cursor is open.
	cursor := s.portals.make(new(*query), s.activity.queryStart)
	cursor.args, cursor.scroll = append(cursor.args, args...), scroll
	if err := s.portals.keep(name, cursor); err != nil {
		return "", err
	}
	cursor.busy = true
	defer func() { cursor.busy = false }()
	if query.IsQuery() && query.Plan().Command == "SELECT" {
		return name, cursor.start(s.frame)
	}
	return name, cursor.startForPart(s.frame, 0)
}

// HasCursor implements [run.Cursors].
func (c runnerClient) HasCursor(name string) bool { return c.session.portals.byName[name] != nil }

// FetchCursor implements [run.Cursors].
func (c runnerClient) FetchCursor(
	name string, direction pg.FetchDirection, n int64, emit run.Emitter,
) ([]*plan.Column, int64, error) {
	cursor, err := c.session.portalNamed(name, "cursor")
	if err != nil {
		return nil, 0, err
	}
	if cursor.tap != nil {
		return nil, 0, pgerr.Unsupported("reading a cursor for SUBSCRIBE in a routine")
	}
	columns := cursor.statement.Columns()
	rows, err := c.session.moveCursor(cursor, direction, n, emit)
	return columns, rows, err
}

// HoldCursor implements [run.Cursors].
func (c runnerClient) HoldCursor(name string) error {
	cursor, err := c.session.portalNamed(name, "cursor")
	if err == nil {
		err = c.session.portals.store(cursor)
	}
	if err == nil {
		cursor.hold, cursor.committed = true, true
	}
	return err
}

// CloseCursor implements [run.Cursors].
func (c runnerClient) CloseCursor(name string) error {
	cursor, err := c.session.portalNamed(name, "cursor")
	if err == nil {
		c.session.portals.close(cursor)
	}
	return err
}
