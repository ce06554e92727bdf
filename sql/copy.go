package sql

import (
	"io"

	pg "github.com/pganalyze/pg_query_go/v6"

	pgcopy "github.com/freshetdb/freshet/sql/copy"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// runCopy joins the client's data to package copy, which knows the formats.
func (s *Session) runCopy(stmt *pg.CopyStmt) (result outcome, err error) {
	transfer, err := pgcopy.Prepare(s, stmt)
	if err != nil {
		return result, err
	}
	s.beginStatement()
	result.command = "COPY"
	run := func(in io.Reader, out func([]byte) error) (err error) {
		result.rows, err = transfer.Run(in, out)
		return err
	}
	switch direction := transfer.Direction(); {
	case direction == pgcopy.ServerFile:
		err = run(nil, nil)
	case s.client == nil:
		err = pgerr.Unsupported("COPY without a client")
	case direction == pgcopy.FromClient:
		err = s.client.CopyIn(s.Context(), transfer.Binary(), transfer.Columns(), func(data io.Reader) error { return run(data, nil) })
	default:
		err = s.client.CopyOut(transfer.Binary(), transfer.Columns(), func(send func([]byte) error) error { return run(nil, send) })
	}
	return result, err
}
