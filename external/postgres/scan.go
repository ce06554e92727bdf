package postgres

import (
	"fmt"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
)

// maxBatchBytes ends a batch of wide rows early.
const maxBatchBytes = 4 << 20

// scan is a running read of a table.
type scan struct {
	*exchange
	remote.Traffic
	session plug.Session
	columns []resultColumn
	batch   types.Batch
}

type resultColumn struct {
	*plan.Column
	binary, notNull bool
}

// Open implements [plug.Request].
func (r request) Open(session plug.Session, planned *plan.Foreign, args []types.Value) (plug.Rows, error) {
	known := make([]*types.Value, len(args))
	for i := range args {
		known[i] = &args[i]
	}
	if err := r.checkLimit(args); err != nil {
		return nil, err
	}
	q := r.query(planned, known)
	s := &scan{exchange: r.engine.newExchange(r.table), session: session}
	for i, column := range planned.Columns {
		notNull := r.computed == nil && r.table.Columns[r.table.Position(column.ID)].NotNull
		s.columns = append(s.columns, resultColumn{column, q.formats[i] == binaryFormat, notNull})
		s.batch.Columns = append(s.batch.Columns, types.NewVector(column.T))
	}
	if err := s.start(session.Context(), q); err != nil {
		s.Close()
		return nil, s.blame(session.Context(), err)
	}
	return s, nil
}

// checkLimit gives the errors that the absorbed Limit would have given.
func (r request) checkLimit(args []types.Value) error {
	switch {
	case r.limited && args[len(args)-1].Int() < 0:
		return pgerr.New(pgerr.InvalidRowCountInResultOffsetClause, "OFFSET must not be negative")
	case r.limited && args[len(args)-2].Int() < 0:
		return pgerr.New(pgerr.InvalidRowCountInLimitClause, "LIMIT must not be negative")
	}
	return nil
}

// Next implements [plug.Rows].
func (s *scan) Next() (*types.Batch, error) {
	if s.result == nil {
		return nil, nil
	}
	if err := s.watchdog.Wait(s.session.Context(), s.fill); err != nil {
		return nil, s.blame(s.session.Context(), err)
	}
	if s.result == nil {
		s.Close()
	}
	if len(s.batch.Rows) == 0 {
		return nil, nil
	}
	return &s.batch, nil
}

func (s *scan) fill() error {
	for _, vector := range s.batch.Columns {
		vector.Reset(types.BatchSize)
	}
	s.batch.Rows = nil
	for rows, full := 0, s.Bytes+maxBatchBytes; rows < types.BatchSize && s.Bytes < full; rows++ {
		if !s.result.NextRow() {
			return s.finish()
		}
		if err := s.decodeRow(s.result.Values(), rows); err != nil {
			return err
		}
		s.batch.Rows = types.All(rows + 1)
		if s.conn.Frontend().ReadBufferLen() == 0 {
			s.watchdog.Heard()
		}
	}
	return nil
}

func (s *scan) decodeRow(values [][]byte, position int) error {
	if s.Rows++; len(values) < len(s.columns) {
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
