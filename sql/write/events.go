package write

import (
	"errors"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// Events is the AFTER triggers that one statement has queued, with the transition tables that they read.
// All the statement's writers share it, those of its WITH queries and of its foreign keys' actions too.
// Like any task, a queued row spills to disk.
type Events struct {
	env     Env
	queue   taskList
	changes map[changeKind]*changes
	// last has, for each statement trigger and event, the one place in the queue at which it is to fire.
	last map[taskHeader]int
}

type changeKind struct {
	table catalog.OID
	event catalog.Event
}

// changes is what a statement has done to one table in one way.
type changes struct {
	begun    bool
	old, new Transition
}

// NewEvents makes an empty queue. The statement must Fire it after its last write, or else Discard it.
func NewEvents(env Env) *Events { return &Events{env: env} }

func (e *Events) of(table *catalog.Relation, event catalog.Event) *changes {
	kind := changeKind{table.ID, event}
	if e.changes[kind] == nil {
		if e.changes == nil {
			e.changes = map[changeKind]*changes{}
		}
		e.changes[kind] = &changes{old: Transition{table: table}, new: Transition{table: table}}
	}
	return e.changes[kind]
}

func (c *changes) keep(txn *storage.Txn, rows *task, old, fresh bool) (err error) {
	if old {
		err = c.old.rows.add(txn, &task{values: rows.values})
	}
	if fresh && err == nil {
		err = c.new.rows.add(txn, &task{values: rows.replacement})
	}
	return err
}

// queueLast queues a statement trigger, which then no longer fires at any earlier place.
func (e *Events) queueLast(header taskHeader) error {
	if e.last == nil {
		e.last = map[taskHeader]int{}
	}
	e.last[header] = e.queue.len
	return e.queue.add(e.env.Txn(), &task{taskHeader: header})
}

// Fire runs the queued triggers in order, and puts off those of deferred constraints. It leaves the queue empty.
func (e *Events) Fire() error {
	queued := *e
	*e = Events{env: e.env}
	defer queued.Discard()
	deferred, firer, place := e.env.Deferred(), firer{env: e.env, changes: queued.changes}, -1
	return Error(queued.queue.each(func(t *task) error {
		place++
		if last, isOfStatement := queued.last[t.taskHeader]; isOfStatement && last != place {
			return nil
		}
		if deferred.defers(t.constraint, t.deferral) {
			return deferred.checks.add(e.env.Txn(), t)
		}
		return firer.fire(t)
	}))
}

// Discard gives back what the queue holds. e may be nil.
func (e *Events) Discard() {
	if e == nil {
		return
	}
	e.queue.discard()
	for _, c := range e.changes {
		c.old.end()
		c.new.end()
	}
	e.changes, e.last = nil, nil
}

// firer fires queued triggers.
type firer struct {
	env     Env
	changes map[changeKind]*changes
	// decoder is that of firing.Table.
	decoder *row.Decoder
	firing  Firing
}

// fire passes over a trigger that has been dropped since it was queued.
func (f *firer) fire(t *task) (err error) {
	table := f.env.Catalog().Relation(t.table)
	if table == nil || table.Trigger(t.constraint) == nil {
		return nil
	}
	if table != f.firing.Table {
		f.decoder = row.NewDecoder(table, nil)
	}
	trigger, event := table.Trigger(t.constraint), catalog.Event(t.action)
	f.firing = Firing{Table: table, Trigger: trigger, Event: event, Role: t.role}
	if trigger.ForRow && event != catalog.OnInsert {
		f.firing.Old, err = f.decode(t.values)
	}
	if trigger.ForRow && event != catalog.OnDelete && err == nil {
		f.firing.New, err = f.decode(t.replacement)
	}
	if err != nil {
		return err
	}
	if trigger.OldTable != "" || trigger.NewTable != "" {
		if c := f.changes[changeKind{table.ID, event}]; c != nil {
			f.firing.OldRows, f.firing.NewRows = &c.old, &c.new
		}
	}
	_, err = f.env.Fire(&f.firing)
	return err
}

func (f *firer) decode(stored string) (types.Value, error) {
	values, err := f.decoder.Values(nil, []byte(stored))
	return f.firing.Table.RowType.NewRecord(values), err
}

// Transition is the rows that a statement has changed, as they were or as they are.
type Transition struct {
	table *catalog.Relation
	rows  taskList
	ended bool
}

func (t *Transition) end() {
	t.rows.discard()
	t.ended = true
}

// Scan reads some columns of the rows.
func (t *Transition) Scan(columns []catalog.ColumnID) plan.Batches {
	decoder := row.NewDecoder(t.table, columns)
	return &transitionScan{of: t, decoder: decoder, batch: types.Batch{Columns: decoder.NewVectors()}}
}

type transitionScan struct {
	of      *Transition
	decoder *row.Decoder
	batch   types.Batch
	read    int
}

var errBatchFull = errors.New("the batch is full")

func (s *transitionScan) Next() (*types.Batch, error) {
	if s.of.ended {
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "a transition table cannot be read after its statement")
	}
	for _, column := range s.batch.Columns {
		column.Reset(0)
	}
	count, bytes := 0, 0
	err := s.of.rows.eachFrom(s.read, func(t *task) error {
		if count == types.BatchSize || bytes > maxBatchBytes {
			return errBatchFull
		}
		count, bytes = count+1, bytes+len(t.values)
		return s.decoder.Append(s.batch.Columns, []byte(t.values))
	})
	if err != nil && err != errBatchFull || count == 0 {
		return nil, Error(err)
	}
	s.read, s.batch.Rows = s.read+count, types.All(count)
	return &s.batch, nil
}

func (*transitionScan) Close() {}
