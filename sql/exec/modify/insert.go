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
}

// Insert makes the operator of an INSERT, with or without ON CONFLICT.
func Insert(b flow.Builder, n *plan.Insert) flow.Operator {
	w, ok := newWriting(b, n.Target, n.Input, n.Output(), n.Returning)
	if !ok {
		return nil
	}
	op := &insert{writing: w, conflict: n.Conflict}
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
	return op.wrote(op.writer.Written())
}

func (op *insert) insertEach(batch *types.Batch) error {
	for n := range batch.Rows {
		op.proposed = types.Batch{Columns: batch.Columns, Rows: batch.Rows[n : n+1]}
		op.checks.verb = plan.DoInsert
		written, err := op.writer.TryInsert(&op.proposed, op.conflict.Arbiters, op.set != nil)
		if err == nil && !written && op.set != nil && len(op.writer.Written().Rows) > 0 {
			written, err = op.updateExisting()
		}
		if err == nil && written {
			err = op.wrote(op.writer.Written())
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
	updated, err := op.set.apply(op.work)
	if err != nil {
		return false, err
	}
	return true, op.writer.Update(updated)
}
