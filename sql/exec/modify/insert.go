package modify

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

type insert struct {
	writing
	conflict *plan.Conflict
	proposed types.Batch
	// For DO UPDATE: the existing row beside the excluded one.
	work  *workRow
	where *eval.Expr
	set   *assignments
	// old has a vector for each of the node's Old, and before its values, if the last row was an update.
	old    []*types.Vector
	before []types.Value
	result types.Batch
}

// Insert makes the operator of an INSERT, with or without ON CONFLICT.
func Insert(b flow.Builder, n *plan.Insert) flow.Operator {
	w, ok := newWriting(b, n.Target, n.Input, n.Output(), n.Returning)
	if !ok {
		return nil
	}
	op := &insert{writing: w, conflict: n.Conflict}
	for _, column := range n.Old {
		op.old = append(op.old, types.NewVector(column.T))
	}
	op.consume, op.events = op.insertAll, []catalog.Event{catalog.OnInsert}
	if n.Conflict == nil {
		return op
	}
	op.consume = op.insertEach
	if n.Conflict.Set != nil {
		op.mayUpdate(n.Conflict.Set)
		op.work = newWorkRow(n.Row, op.writer.Locked().Columns, n.Conflict.Excluded)
		op.where = b.Scope.Compile(n.Conflict.Where, op.work.columns)
		op.set = newAssignments(b, n.Conflict.Set, n.Target, op.work)
	}
	return op
}

func (op *insert) insertAll(batch *types.Batch) error {
	if err := op.writer.Insert(batch); err != nil {
		return err
	}
	if err := op.run.Tick(len(batch.Rows)); err != nil {
		return err
	}
	return op.wrote(op.withOld(op.writer.Written()))
}

func (op *insert) withOld(written *types.Batch) *types.Batch {
	if op.old == nil || len(written.Rows) == 0 {
		return written
	}
	for i, column := range op.old {
		value := types.Null
		if len(op.before) > 0 {
			value = op.before[i]
		}
		column.Fill(written.Rows.Span(), value)
	}
	op.result.Columns, op.result.Rows = append(append(op.result.Columns[:0], written.Columns...), op.old...), written.Rows
	return &op.result
}

func (op *insert) insertEach(batch *types.Batch) error {
	for n := range batch.Rows {
		op.proposed = types.Batch{Columns: batch.Columns, Rows: batch.Rows[n : n+1]}
		op.checks.verb, op.before = plan.DoInsert, op.before[:0]
		written, err := op.writer.TryInsert(&op.proposed, op.conflict.Arbiters, op.set != nil)
		if err == nil && !written && op.set != nil && len(op.writer.Written().Rows) > 0 {
			written, err = op.updateExisting()
		}
		if err == nil && written {
			err = op.wrote(op.withOld(op.writer.Written()))
		}
		if err != nil {
			return err
		}
	}
	return op.run.Tick(len(batch.Rows))
}

func (op *insert) updateExisting() (bool, error) {
	op.work.load(op.writer.Written(), 0)
	if err := op.checks.judge(plan.OnMet, &op.work.Batch); err != nil {
		return false, err
	}
	if wanted, err := op.work.holds(op.where); err != nil || !wanted {
		return false, err
	}
	if err := op.checks.begin(plan.DoUpdate, &op.work.Batch); err != nil {
		return false, err
	}
	for _, column := range op.work.Columns[:len(op.old)] {
		op.before = append(op.before, column.Get(0))
	}
	updated, err := op.set.apply(op.work)
	if err != nil {
		return false, err
	}
	return true, op.writer.Update(updated)
}
