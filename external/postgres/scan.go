package postgres

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"

	"github.com/freshetdb/freshet/external/direct"
	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// Env is what a scan needs of the statement that it runs for.
type Env interface {
	types.Env
	Context() context.Context
	Snapshot() *storage.Snapshot
	Memory() *memory.Account
}

// maxBatchBytes ends a batch of wide rows early.
const maxBatchBytes = 4 << 20

// scan is a read of a table. It contacts the server when its first row is wanted.
type scan struct {
	remote.Traffic
	engine   *Engine
	planned  *direct.Query
	env      Env
	watchdog *remote.Watchdog

	login login
	// portal is nil until the scan starts.
	portal  *portal
	ended   bool
	columns []resultColumn
	batch   types.Batch
}

type resultColumn struct {
	*plan.Column
	binary, notNull bool
	// hex says that a text comes as the hex digits of its key.
	hex bool
}

// Open implements [direct.Engine].
func (e *Engine) Open(f *run.Frame, planned *direct.Query) (plan.Batches, error) {
	return &scan{engine: e, planned: planned, env: f, watchdog: remote.NewWatchdog(planned.Tables[0])}, nil
}

func (s *scan) start() (err error) {
	s.login, err = loginOf(s.planned.Tables[0])
	if err != nil {
		return s.blame(s.planned.Tables[0], err)
	}
	t, layouts := s.engine.transactionAt(s.env.Snapshot(), s.login), map[*catalog.Relation]*layout{}
	for _, table := range s.planned.Tables {
		layouts[table], err = t.describe(s.env.Context(), s.watchdog, table)
		if err != nil {
			return s.blame(table, err)
		}
	}
	q := newQuery(s.planned, layouts)
	if q.stale != nil {
		return s.blame(q.staleTable, q.stale)
	}
	for i, column := range s.planned.Columns {
		s.columns = append(s.columns, resultColumn{
			Column: column, binary: q.formats[i] == binaryFormat, notNull: s.planned.MustHaveValue(column),
			hex: s.planned.IsComputed() && q.otherEncoding && isSpelled(column.T),
		})
		s.batch.Columns = append(s.batch.Columns, types.NewVector(column.T))
	}
	s.portal = t.newPortal(q, s.planned.IsReduced(), s.env.Memory())
	return nil
}

func (s *scan) blame(table *catalog.Relation, err error) error {
	return remote.Blame(s.env.Context(), table, s.login.password, err)
}

// Next implements [plan.Batches].
func (s *scan) Next() (*types.Batch, error) {
	if s.ended {
		return nil, nil
	}
	if s.portal == nil {
		if err := s.start(); err != nil {
			return nil, err
		}
	}
	if err := s.portal.tx.wait(s.env.Context(), s.watchdog, s.fill); err != nil {
		return nil, s.blame(s.planned.Tables[0], err)
	}
	if len(s.batch.Rows) == 0 {
		return nil, nil
	}
	return &s.batch, nil
}

// Close implements [plan.Batches].
func (s *scan) Close() {
	s.watchdog.End()
	if s.portal != nil {
		s.portal.close()
	}
}

func (s *scan) fill() error {
	for _, vector := range s.batch.Columns {
		vector.Reset(types.BatchSize)
	}
	s.batch.Rows = nil
	for rows, full := 0, s.Bytes+maxBatchBytes; rows < types.BatchSize && s.Bytes < full; rows++ {
		row, err := s.portal.next()
		if row == nil {
			s.ended = true
			return err
		}
		if err := s.decodeRow(row, rows); err != nil {
			return err
		}
		s.batch.Rows = types.All(rows + 1)
	}
	return nil
}

func (s *scan) decodeRow(values [][]byte, position int) error {
	s.Rows++
	if len(values) < len(s.columns) {
		return pgerr.New(pgerr.FDWError, "row %d has %d columns, expected %d", s.Rows, len(values), len(s.columns))
	}
	for i, column := range s.columns {
		s.Bytes += int64(len(values[i]))
		if err := column.decode(s.batch.Columns[i], position, values[i]); err != nil {
			failure := pgerr.From(err)
			failure.Message = fmt.Sprintf(`row %d, column "%s": %s`, s.Rows, column.Name, failure.Message)
			return failure
		}
	}
	return nil
}

func (c resultColumn) decode(vector *types.Vector, position int, data []byte) (err error) {
	switch {
	case data == nil && c.notNull:
		return pgerr.New(pgerr.NotNullViolation, "null value violates not-null constraint")
	case data == nil:
		vector.Nulls[position] = true
		return nil
	case c.hex:
		c.hex = false
		text, err := hex.AppendDecode([]byte{}, data)
		return cmp.Or(err, c.decode(vector, position, text))
	case c.binary:
		err = vector.ParseBinary(types.UTC, position, data)
	default:
		text := string(data)
		if err = types.CheckText(text); err == nil {
			err = vector.Parse(types.UTC, position, text)
		}
	}
	if err != nil {
		return err
	}
	return vector.Fit(position, c.Mod)
}
