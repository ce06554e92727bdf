package modify

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// modify is UPDATE, DELETE and MERGE.
type modify struct {
	writing
	node               *plan.Modify
	work               *workRow
	locator, hasSource int // positions in work; hasSource may be -1
	mode               lock.Mode
	recheck            *eval.Expr
	actions            []action
	result             types.Batch
}

type action struct {
	*plan.Action
	condition *eval.Expr
	set       *assignments
	name      *types.Vector
}

var verbNames = map[plan.Verb]string{plan.DoInsert: "INSERT", plan.DoUpdate: "UPDATE", plan.DoDelete: "DELETE"}

// Change makes the operator of an UPDATE, a DELETE or a MERGE.
func Change(b flow.Builder, n *plan.Modify) flow.Operator {
	w, ok := newWriting(b, n.Target, n.Input, n.Output(), n.Returning)
	if !ok {
		return nil
	}
	work := newWorkRow(n.Row, w.writer.Locked().Columns, n.Input.Output())
	op := &modify{
		writing: w, node: n, work: work, mode: lock.ForNoKeyUpdate, recheck: b.Scope.Compile(n.Recheck, work.columns),
		locator: slices.Index(work.columns, n.Locator), hasSource: slices.Index(work.columns, n.HasSource),
	}
	if !n.Merge && n.Actions[0].Do == plan.DoDelete {
		op.mode = lock.ForUpdate
	}
	for i := range n.Actions {
		a := action{Action: &n.Actions[i], name: types.NewVector(types.Text)}
		a.condition, a.set = b.Scope.Compile(a.Condition, work.columns), newAssignments(b, a.Set, n.Target, work)
		a.name.Append(types.Of(verbNames[a.Do]))
		op.actions = append(op.actions, a)
	}
	op.consume = op.modifyEach
	op.listEvents()
	return op
}

// listEvents puts them in the order in which PostgreSQL fires a MERGE's statement triggers.
func (op *modify) listEvents() {
	for _, verb := range [...]plan.Verb{plan.DoInsert, plan.DoUpdate, plan.DoDelete} {
		for _, a := range op.actions {
			switch {
			case a.Do != verb:
			case verb == plan.DoUpdate:
				op.mayUpdate(a.Set)
			default:
				op.events = append(op.events, verb.Event())
			}
		}
	}
}

func (op *modify) modifyEach(batch *types.Batch) error {
	for n := range batch.Rows {
		op.work.load(batch, n)
		if err := op.modifyRow(); err != nil {
			return err
		}
	}
	return op.run.Tick(len(batch.Rows))
}

func (op *modify) modifyRow() error {
	locator := op.work.Columns[op.locator]
	if locator.Nulls[0] {
		return op.actUnmatched()
	}
	match := plan.Matched
	if op.hasSource >= 0 && op.work.Columns[op.hasSource].Nulls[0] {
		match = plan.NotMatchedBySource
	}
	if locator.Type.Rep == types.RepRecord {
		op.writer.HoldViewRow(types.Data[*types.Record](locator)[0])
		return op.act(match)
	}
	table, seen := row.ParseLocator(types.Data[string](locator)[0])
	status, err := op.writer.Lock(table, &seen, op.mode)
	switch {
	case err != nil:
		return err
	case status == storage.RowRewritten || status == storage.RowRemoved:
		return op.reachedAgain(op.run.Env.Catalog().Relation(table), &seen, match)
	case status == storage.RowDeleted && match == plan.Matched:
		return op.actUnmatched()
	case status == storage.RowDeleted:
		return nil
	case status == storage.RowUpdated && match == plan.Matched:
		return op.actOnUpdated()
	}
	return op.act(match)
}

// actOnUpdated judges again a row that another transaction has changed. If it no longer matches, a
// MERGE is left with a target row that has no source, and a source row that has no target.
func (op *modify) actOnUpdated() error {
	switch matches, err := op.work.holds(op.recheck); {
	case err != nil:
		return err
	case matches:
		return op.act(plan.Matched)
	}
	if err := op.act(plan.NotMatchedBySource); err != nil {
		return err
	}
	return op.actUnmatched()
}

func (op *modify) actUnmatched() error {
	for _, column := range op.work.Columns[:len(op.node.Row)] {
		column.Nulls[0] = true
	}
	return op.act(plan.NotMatched)
}

// reachedAgain skips a row that this statement has changed, unless a MERGE would change it again.
func (op *modify) reachedAgain(holder *catalog.Relation, seen *kv.Record, match plan.Match) error {
	if !op.node.Merge {
		return nil
	}
	original, found, err := op.run.Snapshot.Get(holder.Space(), seen.Key)
	if err != nil || !found {
		return err
	}
	if err := row.NewDecoderAs(holder, op.node.Table).Load(op.work.Columns, 0, original.Value); err != nil {
		return err
	}
	if a, err := op.choose(match); err != nil || a == nil {
		return err
	}
	return pgerr.New(pgerr.CardinalityViolation, "MERGE command cannot affect row a second time").
		WithHint("Ensure that not more than one source row matches any one target row.")
}

// choose returns the first action that applies to the work row, or nil if that is to do nothing.
func (op *modify) choose(match plan.Match) (*action, error) {
	for i := range op.actions {
		a := &op.actions[i]
		if a.Match != match {
			continue
		}
		switch applies, err := op.work.holds(a.condition); {
		case err != nil || applies && a.Do == plan.DoNothing:
			return nil, err
		case applies:
			return a, nil
		}
	}
	return nil, nil
}

func (op *modify) act(match plan.Match) error {
	a, err := op.choose(match)
	if a == nil {
		return err
	}
	if err := op.carryOut(a); err != nil {
		return err
	}
	left := op.writer.Written()
	op.result.Rows = left.Rows
	if op.results != nil {
		op.result.Columns = append(append(op.result.Columns[:0], left.Columns...),
			op.work.Columns[len(op.node.Row):]...)
		if op.node.ActionName != nil {
			op.result.Columns = append(op.result.Columns, a.name)
		}
	}
	return op.wrote(&op.result)
}

func (op *modify) carryOut(a *action) error {
	if err := op.checks.begin(a.Do, &op.work.Batch); err != nil {
		return err
	}
	if a.Do == plan.DoDelete {
		return op.writer.Delete()
	}
	switch next, err := a.set.apply(op.work); {
	case err != nil:
		return err
	case a.Do == plan.DoInsert:
		return op.writer.Insert(next)
	default:
		return op.writer.Update(next)
	}
}
