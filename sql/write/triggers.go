package write

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
)

// Firing is one occasion on which a trigger runs its function.
type Firing struct {
	Table   *catalog.Relation
	Trigger *catalog.TableTrigger
	Event   catalog.Event
	// Old and New are rows of the table, or NULL.
	Old, New types.Value
	// OldRows and NewRows are the transition tables that the trigger has asked for, or nil.
	OldRows, NewRows *Transition
	// Assigned are the columns that an UPDATE sets, for a BEFORE trigger. nil is all.
	Assigned []catalog.ColumnID
	// Role is zero but for a trigger that was queued, which runs as the role that wrote.
	Role catalog.OID
}

// triggers are a table's, ready to fire for one writer's rows. A writer of a table without any has none of
// this, and pays a test for nil.
type triggers struct {
	env   Env
	table *catalog.Relation
	rules *plan.Rules
	all   []trigger
	// ahead is the events that have BEFORE or INSTEAD OF row triggers, and behind those whose rows AFTER
	// triggers want, one by one or as transition tables.
	ahead, behind catalog.Event
	// asReplica is set for a subscription's writer, whatever the session's role.
	asReplica bool

	// begun lists the statement's events in order. assigned has the columns that it sets, or is nil for all.
	begun    []catalog.Event
	assigned []catalog.ColumnID

	scope *eval.Scope
	// pair is an old row beside a new one, for the conditions. one is a row that a trigger has returned.
	pair, one types.Batch
	firing    Firing
	stored    []byte
}

type trigger struct {
	*catalog.TableTrigger
	condition *eval.Expr
}

func compileTriggers(env Env, rules *plan.Rules) *triggers {
	table := rules.Table
	if !slices.ContainsFunc(table.Triggers, func(t catalog.TableTrigger) bool {
		return t.Enabled != catalog.Disabled || t.Timing == catalog.InsteadOf
	}) {
		return nil
	}
	ts := &triggers{env: env, table: table, rules: rules, scope: eval.NewScope(env)}
	ts.one, ts.pair = emptyRow(table, 1), emptyRow(table, 2)
	for i := range table.Triggers {
		t := trigger{&table.Triggers[i], ts.scope.Compile(rules.Conditions[i], slices.Concat(rules.Old, rules.New))}
		if t.ForRow && table.IsPartitioned() {
			continue // the leaves have copies
		}
		ts.all = append(ts.all, t)
		switch {
		case t.Enabled == catalog.Disabled:
		case t.Timing != catalog.After && t.ForRow:
			ts.ahead |= t.Events
		case t.ForRow || t.OldTable != "" || t.NewTable != "":
			ts.behind |= t.Events
		}
	}
	return ts
}

// emptyRow is a batch of one row of NULLs, with the table's columns so many times over.
func emptyRow(table *catalog.Relation, times int) types.Batch {
	batch := types.Batch{Rows: types.All(1)}
	for _, column := range slices.Repeat(table.Columns, times) {
		vector := types.NewVector(column.Type)
		vector.Append(types.Null)
		batch.Columns = append(batch.Columns, vector)
	}
	return batch
}

// intercepts reports whether rows must be shown to triggers before they are written. ts may be nil.
func (ts *triggers) intercepts(event catalog.Event) bool { return ts != nil && ts.ahead&event != 0 }

// concerns reports whether a trigger is to fire for an event of this statement, its condition aside.
func (ts *triggers) concerns(t *trigger, event catalog.Event) bool {
	if t.Events&event == 0 || !t.Fires(ts.asReplica || ts.env.OnReplica()) {
		return false
	}
	return event != catalog.OnUpdate || t.Columns == nil || ts.assigned == nil ||
		slices.ContainsFunc(t.Columns, func(id catalog.ColumnID) bool { return slices.Contains(ts.assigned, id) })
}

// wants is concerns with the trigger's condition.
func (ts *triggers) wants(t *trigger, event catalog.Event, old, fresh rowAt) (bool, error) {
	if concerned := ts.concerns(t, event); !concerned || t.condition == nil {
		return concerned, nil
	}
	width := len(ts.table.Columns)
	for n := range width {
		ts.pair.Columns[n].Set(0, old.value(n))
		ts.pair.Columns[width+n].Set(0, fresh.value(n))
	}
	ts.scope.Start(nil)
	rows, err := t.condition.Filter(&ts.pair)
	return len(rows) > 0, err
}

// rowAt is a position of a batch. The zero rowAt is no row.
type rowAt struct {
	batch *types.Batch
	i     int
}

func (r rowAt) value(column int) types.Value {
	if r.batch == nil {
		return types.Null
	}
	return r.batch.Columns[column].Get(r.i)
}

func (ts *triggers) record(r rowAt) types.Value {
	if r.batch == nil {
		return types.Null
	}
	values := make([]types.Value, len(ts.table.Columns))
	for n := range values {
		r.batch.Columns[n].GetInto(&values[n], r.i)
	}
	return ts.table.RowType.NewRecord(values)
}

func (ts *triggers) storedForm(r rowAt) string {
	if r.batch == nil {
		return ""
	}
	ts.stored = row.Append(ts.stored[:0], ts.table, r.batch.Columns[:len(ts.table.Columns)], r.i)
	return string(ts.stored)
}

// before passes a row through the BEFORE or INSTEAD OF row triggers. It gives the row to write in place of
// fresh, or the old one of a deletion, as a batch of one. It gives nil if a trigger has called the write off.
func (ts *triggers) before(event catalog.Event, old, fresh rowAt) (*types.Batch, error) {
	result := old.batch
	if event != catalog.OnDelete {
		for n, column := range ts.table.Columns {
			ts.one.Columns[n].Set(0, fresh.value(n))
			ts.one.Columns[n].Nulls[0] = ts.one.Columns[n].Nulls[0] || column.Generated // it is computed afterwards
		}
		result, fresh = &ts.one, rowAt{batch: &ts.one}
	}
	for i := range ts.all {
		t := &ts.all[i]
		if !t.ForRow || t.Timing == catalog.After {
			continue
		}
		if goOn, err := ts.showRow(t, event, old, fresh); err != nil || !goOn {
			return nil, err
		}
	}
	return result, nil
}

// showRow fires one such trigger, and leaves the row that it returns in ts.one.
func (ts *triggers) showRow(t *trigger, event catalog.Event, old, fresh rowAt) (goOn bool, err error) {
	if wanted, err := ts.wants(t, event, old, fresh); err != nil || !wanted {
		return true, err
	}
	ts.firing = Firing{
		Table: ts.table, Trigger: t.TableTrigger, Event: event, Old: ts.record(old), New: ts.record(fresh),
		Assigned: ts.assigned,
	}
	returned, err := ts.env.Fire(&ts.firing)
	ts.firing = Firing{}
	if err != nil || returned.IsNull() {
		return false, err
	}
	for n := 0; event != catalog.OnDelete && n < len(ts.one.Columns); n++ {
		ts.one.Columns[n].Set(0, types.As[*types.Record](returned).Values[n])
	}
	return true, nil
}

// after queues the AFTER row triggers of a row that has been written, and adds it to the transition tables.
// ts may be nil.
func (ts *triggers) after(event catalog.Event, old, fresh rowAt) error {
	if ts == nil || ts.behind&event == 0 {
		return nil
	}
	events, keepOld, keepNew := ts.env.Events(), false, false
	queued := task{values: ts.storedForm(old), replacement: ts.storedForm(fresh)}
	for i := range ts.all {
		t := &ts.all[i]
		if t.Timing != catalog.After || !ts.concerns(t, event) {
			continue
		}
		keepOld, keepNew = keepOld || t.OldTable != "", keepNew || t.NewTable != ""
		if !t.ForRow {
			continue
		}
		queued.taskHeader = ts.taskHeader(t, event)
		wanted, err := ts.wants(t, event, old, fresh)
		if err == nil && wanted {
			err = events.queue.add(ts.env.Txn(), &queued)
		}
		if err != nil {
			return err
		}
	}
	if !keepOld && !keepNew {
		return nil
	}
	return events.of(ts.table, event).keep(ts.env.Txn(), &queued, keepOld, keepNew)
}

func (ts *triggers) taskHeader(t *trigger, event catalog.Event) taskHeader {
	return taskHeader{
		kind: firing, action: byte(event), constraint: t.ID, table: ts.table.ID, written: ts.table.ID,
		deferral: t.Deferral, role: ts.env.Role(),
	}
}

// Begin says that the statement is about to write in some way, and fires the BEFORE STATEMENT triggers for
// that, unless another part of the statement has. An update gives the positions of the columns that it sets.
// A writer that fires no statement triggers, as a subscription's does not, calls neither this nor End.
func (w *Writer) Begin(event catalog.Event, assigned []int) error {
	if event == catalog.OnUpdate {
		w.assigned = assigned
	}
	ts := w.triggers
	if ts == nil || slices.Contains(ts.begun, event) {
		return nil
	}
	ts.begun = append(ts.begun, event)
	if event == catalog.OnUpdate {
		ts.assign(assigned)
	}
	changes := ts.env.Events().of(ts.table, event)
	if changes.begun {
		return nil
	}
	changes.begun = true
	return ts.eachOfStatement(catalog.Before, event, func(t *trigger) error {
		_, err := ts.env.Fire(&Firing{Table: ts.table, Trigger: t.TableTrigger, Event: event})
		return err
	})
}

// assign counts as set the generated columns that depend on those that are, or all if a trigger may set others.
func (ts *triggers) assign(positions []int) {
	set := plan.ColumnSet{}
	for _, position := range positions {
		set.Add(ts.rules.Row[position])
	}
	ts.assigned = []catalog.ColumnID{}
	setsOthers := slices.ContainsFunc(ts.all, func(t trigger) bool {
		return t.Timing == catalog.Before && t.ForRow && t.Events&catalog.OnUpdate != 0
	})
	for n, column := range ts.table.Columns {
		if set[ts.rules.Row[n]] || column.Generated && (setsOthers || plan.Uses(ts.rules.Defaults[n]).Meets(set)) {
			ts.assigned = append(ts.assigned, column.ID)
		}
	}
}

// End follows the last row, and queues the AFTER STATEMENT triggers of all that has begun.
func (w *Writer) End() error {
	ts := w.triggers
	if ts == nil {
		return nil
	}
	defer ts.reset()
	for _, event := range slices.Backward(ts.begun) {
		err := ts.eachOfStatement(catalog.After, event, func(t *trigger) error {
			return ts.env.Events().queueLast(ts.taskHeader(t, event))
		})
		if err != nil {
			return Error(err)
		}
	}
	return nil
}

func (ts *triggers) reset() {
	if ts != nil {
		ts.begun, ts.assigned = ts.begun[:0], nil
	}
}

func (ts *triggers) eachOfStatement(timing catalog.Timing, event catalog.Event, do func(*trigger) error) error {
	for i := range ts.all {
		t := &ts.all[i]
		if t.ForRow || t.Timing != timing {
			continue
		}
		wanted, err := ts.wants(t, event, rowAt{}, rowAt{})
		if err == nil && wanted {
			err = do(t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// insertIntercepted writes rows one at a time, so that the triggers of each see those before it.
func (w *Writer) insertIntercepted(batch *types.Batch) error {
	if w.survivors == nil {
		w.survivors = w.decoder.NewVectors()
	}
	for _, column := range w.survivors {
		column.Reset(0)
	}
	count := 0
	for _, i := range batch.Rows {
		offered := w.offered
		w.offered++
		one, err := w.triggers.before(catalog.OnInsert, rowAt{}, rowAt{batch, int(i)})
		if one != nil {
			err = w.insertAll(one, offered)
		}
		if err != nil {
			return blame(err, offered)
		}
		if one != nil {
			for n, column := range w.survivors {
				column.Gather(w.written.Columns[n], w.written.Rows)
			}
			count++
		}
	}
	w.show(&types.Batch{Columns: w.survivors, Rows: types.All(count)})
	return nil
}

// HoldViewRow makes a view's row the one that Locked shows, and that Update or Delete gives to the view's triggers.
func (w *Writer) HoldViewRow(record *types.Record) {
	for n, column := range w.Locked().Columns {
		column.Set(0, record.Values[n])
	}
}
