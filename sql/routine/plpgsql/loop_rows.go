package plpgsql

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// loopRows is the rows of a FOR loop. Those of a SELECT come from its operators as they are needed, until the
// transaction has to end. Any other statement runs whole before the first round.
type loopRows struct {
	frame  *run.Activation
	fields []types.Field
	// One of program and stored is set.
	program *run.Program
	stored  *run.Rows
	writes  bool
	unread  types.Batch
	row     []types.Value
}

func (r *loopRows) open(st *run.Statement, args []types.Value) (err error) {
	r.row = []types.Value{}
	if st.IsQuery() && !st.ChangesRows() {
		r.program, err = r.frame.Start(st, args)
		return err
	}
	r.writes = st.IsQuery()
	r.makeStore()
	r.frame.Atomic++
	_, err = r.frame.Run(st, args, r.stored.Append)
	r.frame.Atomic--
	return err
}

func (r *loopRows) makeStore() {
	columnTypes := make([]*types.Type, len(r.fields))
	for i, field := range r.fields {
		columnTypes[i] = field.Type
	}
	r.stored = r.frame.NewRows(columnTypes...)
}

// next gives nil at the end.
func (r *loopRows) next() (_ []types.Value, err error) {
	switch {
	case len(r.unread.Rows) > 0:
	case r.program == nil:
		r.unread, err = r.stored.Next(types.BatchSize)
	default:
		var batch *types.Batch
		if batch, err = r.program.Next(); batch != nil {
			r.unread = *batch
		}
	}
	if len(r.unread.Rows) == 0 || err != nil {
		return nil, err
	}
	r.row, r.unread.Rows = appendRow(r.row[:0], r.unread, r.unread.Rows[0]), r.unread.Rows[1:]
	return r.row, nil
}

// hold stores the remaining rows.
func (r *loopRows) hold() error {
	if r.writes {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			"cannot perform transaction commands inside a cursor loop that is not read-only")
	}
	if r.program == nil {
		return nil
	}
	r.makeStore()
	err := r.stored.Append(r.unread)
	if err == nil {
		err = plan.EachBatch(r.program, func(batch *types.Batch) error { return r.stored.Append(*batch) })
	}
	r.program.Close()
	r.program, r.unread = nil, types.Batch{}
	return err
}

func (r *loopRows) close() {
	if r.program != nil {
		r.program.Close()
	}
	if r.stored != nil {
		r.stored.Release()
	}
}

func appendRow(row []types.Value, batch types.Batch, i int32) []types.Value {
	row = slices.Grow(row, len(batch.Columns))
	for _, column := range batch.Columns {
		row = append(row, column.Get(int(i)))
	}
	return row
}
