package modify

import (
	"errors"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// lockRows is FOR UPDATE and its kin. It yields one row at a time, so that it locks no more than is read.
type lockRows struct {
	flow.Operator
	run     *flow.Run
	work    *workRow
	locks   []rowLock
	recheck *eval.Expr

	batch *types.Batch
	taken int // of batch's live rows
}

type rowLock struct {
	*plan.RowLock
	// decoder is for the rows of holder: the table, or the partition of the last row.
	holder  *catalog.Relation
	decoder *row.Decoder
	vectors []*types.Vector
	locator int // a position in the work row
}

var rowModes = [...]lock.Mode{
	plan.ForKeyShare: lock.ForKeyShare, plan.ForShare: lock.ForShare,
	plan.ForNoKeyUpdate: lock.ForNoKeyUpdate, plan.ForUpdate: lock.ForUpdate,
}

// LockRows makes the operator of FOR UPDATE and its kin.
func LockRows(b flow.Builder, n *plan.LockRows) flow.Operator {
	op := &lockRows{Operator: b.Build(n.Input), run: b.Run}
	var columns []*plan.Column
	var vectors []*types.Vector
	for i := range n.Locks {
		l := rowLock{RowLock: &n.Locks[i], holder: n.Locks[i].Table, decoder: row.NewDecoder(n.Locks[i].Table, nil)}
		l.vectors = l.decoder.NewVectors()
		columns, vectors, op.locks = append(columns, l.Row...), append(vectors, l.vectors...), append(op.locks, l)
	}
	op.work = newWorkRow(columns, vectors, n.Input.Output())
	for i := range op.locks {
		op.locks[i].locator = slices.Index(op.work.columns, op.locks[i].Locator)
	}
	op.recheck = b.Scope.Compile(n.Recheck, op.work.columns)
	return op
}

func (op *lockRows) Open() error {
	op.batch = nil
	return op.Operator.Open()
}

func (op *lockRows) Next() (_ *types.Batch, err error) {
	for {
		if op.batch == nil || op.taken == len(op.batch.Rows) {
			op.batch, err = op.Operator.Next()
			if op.batch == nil || err != nil {
				return nil, err
			}
			op.taken = 0
		}
		op.work.load(op.batch, op.taken)
		op.taken++
		switch kept, err := op.lockAll(); {
		case err != nil:
			return nil, err
		case kept:
			return &op.work.Batch, nil
		}
	}
}

// lockAll locks each table's part of the work row, and reports whether the row still stands.
func (op *lockRows) lockAll() (bool, error) {
	changed := false
	for i := range op.locks {
		l := &op.locks[i]
		status, err := op.lock(l)
		switch busy := errors.Is(err, lock.ErrNotAvailable); {
		case busy && l.SkipLocked:
			return false, nil
		case busy:
			return false, pgerr.New(pgerr.LockNotAvailable, "could not obtain lock on row in relation \"%s\"",
				l.Table.Name)
		case err != nil || write.Gone(status):
			return false, write.Error(err)
		}
		changed = changed || status == storage.RowUpdated
	}
	if changed {
		return op.work.holds(op.recheck)
	}
	return true, nil
}

func (op *lockRows) lock(l *rowLock) (storage.RowStatus, error) {
	for _, vector := range l.vectors {
		vector.Fill(1, types.Null)
	}
	locator := op.work.Columns[l.locator].Get(0)
	if locator.IsNull() {
		return storage.RowUnchanged, nil
	}
	table, seen := row.ParseLocator(locator.Text())
	if table != l.holder.ID {
		l.holder = op.run.Env.Catalog().Relation(table)
		l.decoder = row.NewDecoderAs(l.holder, l.Table)
	}
	wait := lock.Block
	if l.NoWait || l.SkipLocked {
		wait = lock.NoWait
	}
	rec, status, err := op.run.Env.Txn().LockRow(op.run.Context, l.holder.Space(), &seen, rowModes[l.Strength], wait)
	if err != nil || write.Gone(status) {
		return status, err
	}
	return status, l.decoder.Load(l.vectors, 0, rec.Value)
}
