package mysql

import (
	"cmp"
	"context"
	"fmt"

	"github.com/freshetdb/freshet/external/direct"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// Env is what a scan needs of the statement that it runs for.
type Env interface {
	Context() context.Context
	Snapshot() *storage.Snapshot
	Txn() *storage.Txn
}

// maxBatchBytes ends a batch of wide rows early.
const maxBatchBytes = 4 << 20

// scan is one query of a transaction. It is sent when its first row is wanted.
type scan struct {
	remote.Traffic
	env      Env
	planned  *direct.Query
	watchdog *remote.Watchdog
	login    mysqldb.Login
	tx       *transaction
	query    *query

	sent, closed bool
	// rows is nil unless the scan is its transaction's reader.
	rows *mysqldb.Rows
	// aside is nil, or the rows that arrived for another scan's sake. failure comes after them.
	aside   *rowFile
	failure error
	row     []types.Value
	batch   types.Batch
}

// Open implements [direct.Engine].
func (e *Engine) Open(f *run.Frame, planned *direct.Query) (plan.Batches, error) {
	s := &scan{env: f, planned: planned, watchdog: remote.NewWatchdog(planned.Tables[0])}
	if err := s.prepare(e); err != nil {
		s.Close()
		return nil, err
	}
	s.row = make([]types.Value, len(planned.Columns))
	for _, column := range planned.Columns {
		s.batch.Columns = append(s.batch.Columns, types.NewVector(column.T))
	}
	return s, nil
}

// prepare writes the query for the tables as the server has them.
func (s *scan) prepare(e *Engine) (err error) {
	s.login, err = loginOf(s.planned.Tables[0])
	if err != nil {
		return s.blame(s.planned.Tables[0], err)
	}
	s.tx = e.transactionAt(s.env.Snapshot(), s.login)
	layouts := map[*catalog.Relation]*layout{}
	for _, table := range s.planned.Tables {
		err := s.tx.wait(s.env.Context(), s.watchdog, func() (err error) {
			layouts[table], err = s.tx.describe(remoteName(table))
			return err
		})
		if err != nil {
			return s.blame(table, err)
		}
	}
	s.query = newQuery(s.planned, layouts)
	switch {
	case s.query.unreadable != nil:
		return s.blame(s.query.unreadableTable, s.query.unreadable)
	case s.query.declined:
		return plan.ErrDeclined
	}
	return nil
}

func (s *scan) blame(table *catalog.Relation, err error) error {
	return remote.Blame(s.env.Context(), table, s.login.Password, err)
}

// Next implements [plan.Batches].
func (s *scan) Next() (_ *types.Batch, err error) {
	if s.sent && s.rows == nil {
		err = s.fill()
	} else {
		err = s.tx.wait(s.env.Context(), s.watchdog, s.fill)
	}
	if err != nil {
		return nil, s.blame(s.planned.Tables[0], err)
	}
	if len(s.batch.Rows) == 0 {
		return nil, nil
	}
	return &s.batch, nil
}

// Close implements [plan.Batches]. It does not wait: a query that still runs is killed by the next turn, or when the
// transaction ends.
func (s *scan) Close() {
	s.watchdog.End()
	s.closed = true
	if s.aside != nil {
		s.aside.remove()
		s.aside = nil
	}
}

func (s *scan) fill() error {
	for _, vector := range s.batch.Columns {
		vector.Reset(types.BatchSize)
	}
	s.batch.Rows = nil
	for rows, bytes := 0, 0; rows < types.BatchSize && bytes < maxBatchBytes; rows++ {
		if found, err := s.nextRow(); !found {
			return err
		}
		for i, value := range s.row {
			s.batch.Columns[i].Set(rows, value)
			bytes += value.Bytes()
		}
		s.batch.Rows = types.All(rows + 1)
	}
	return nil
}

// nextRow fills s.row.
func (s *scan) nextRow() (found bool, err error) {
	if !s.sent {
		if err := s.send(); err != nil {
			return false, err
		}
	}
	switch {
	case s.rows != nil:
		return s.receive()
	case s.aside != nil:
		found, err = s.aside.read(s.planned.Columns, s.row)
	}
	if found {
		return true, nil
	}
	return false, cmp.Or(err, s.failure)
}

func (s *scan) send() (err error) {
	if err := s.tx.takeTurn(); err != nil {
		return err
	}
	s.rows, err = s.tx.conn.Query(s.query.sql, s.query.values...)
	if err == nil {
		s.sent, s.tx.reader = true, s
	}
	return err
}

func (s *scan) receive() (found bool, err error) {
	cells, err := s.rows.Next()
	if cells == nil {
		return false, cmp.Or(err, s.endTurn())
	}
	s.Rows++
	for _, cell := range cells {
		s.Bytes += mysqldb.SizeOf(cell)
	}
	for i, result := range s.query.results {
		column := s.planned.Columns[i]
		s.row[i], cells, err = result.read(column, cells)
		if err != nil {
			failure := pgerr.From(err)
			failure.Message = fmt.Sprintf(`row %d, column "%s": %s`, s.Rows, column.Name, failure.Message)
			return false, failure
		}
	}
	return true, nil
}

func (s *scan) endTurn() error {
	rows := s.rows
	s.rows, s.tx.reader = nil, nil
	return rows.Close()
}

// yield gives the connection up for another scan. What goes wrong with this one's rows is not the other's affair.
func (s *scan) yield() error {
	if !s.closed {
		s.failure = mysqldb.Translate(s.setAside())
	}
	if s.rows == nil {
		return nil
	}
	if err := s.tx.conn.Kill(); err != nil {
		return err
	}
	_ = s.endTurn() // The server says that the query was interrupted.
	return nil
}

func (s *scan) setAside() (err error) {
	s.aside, err = newRowFile(s.env.Txn().Store())
	for found := err == nil; found && err == nil; {
		found, err = s.receive()
		if found {
			err = s.aside.write(s.planned.Columns, s.row)
		}
	}
	return err
}
