package subscribe

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/subscribe/schema"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

const (
	// maxReaders bounds the tables that are copied at once, and so the connections and the memory that they take.
	maxReaders = 4
	// maxBatchBytes ends a batch of wide rows early.
	maxBatchBytes = 1 << 20
	// busyPause is how long the log is followed before a busy source is asked again for a snapshot.
	busyPause = time.Second
)

// copier copies tables from one snapshot.
type copier struct {
	*job
	snapshot source.Snapshot
	// shapes are the snapshot's, by member. A table that has been dropped meanwhile has none.
	shapes map[catalog.OID]*source.Table
}

// copyTables brings all the members that need it to one snapshot, and the others too.
func (j *job) copyTables(ctx context.Context) error {
	wanted, err := j.findCopies(ctx)
	if len(wanted) == 0 || err != nil {
		return err
	}
	var tables []*source.Table
	for _, t := range wanted {
		tables = append(tables, t)
	}
	readers := min(len(tables), maxReaders, max(runtime.GOMAXPROCS(0), 2))
	snapshot, err := j.source.Snapshot(ctx, tables, readers)
	if errors.Is(err, source.ErrBusy) {
		j.noteCopies(explain(err))
		return j.follow(ctx, route{atLeast: busyPause})
	}
	if err != nil {
		return err
	}
	defer snapshot.Close()
	defer j.looks.Add(1)
	j.noteCopies("")
	// The log is read even if no table takes from it yet, since a copy is in vain if the source has lost it.
	if err := j.follow(ctx, route{until: snapshot.Position()}); err != nil {
		return err
	}
	j.markRunning()
	c := &copier{job: j, snapshot: snapshot, shapes: map[catalog.OID]*source.Table{}}
	found := index(&source.Listing{Tables: snapshot.Tables()})
	for id, t := range wanted {
		c.shapes[id] = found.byID[t.ID]
	}
	return c.run(ctx, readers)
}

// findCopies looks up the tables that need a copy, by member, and stops any that the source can no longer give.
func (j *job) findCopies(ctx context.Context) (map[catalog.OID]*source.Table, error) {
	found, err := j.look(ctx)
	if err != nil {
		return nil, err
	}
	wanted := map[catalog.OID]*source.Table{}
	return wanted, j.amend(ctx, func(r roster) error {
		for _, m := range j.members {
			if !m.needsSnapshot() {
				continue
			}
			before, t := *m, found.match(m, j.state)
			err := j.review(r, m, t)
			if err == nil && *m != before {
				err = j.save(r.Txn(), m)
			}
			if err != nil {
				return err
			}
			if m.needsSnapshot() {
				wanted[m.ID] = t
			}
		}
		return nil
	})
}

func (j *job) noteCopies(note string) {
	j.activity.update(func(r *report) {
		for _, m := range j.members {
			if m.needsSnapshot() {
				r.notes[m.ID] = note
			}
		}
	})
}

// run first changes the tables that have been shown before, all in one transaction, so that they agree with each other
// at every moment. Then it loads the new ones, each in its own, so that a restart need not repeat those that are done.
func (c *copier) run(ctx context.Context, readers int) error {
	var loads []*member
	var outdated error
	err := c.transact(ctx, func(f *run.Frame) error {
		for _, m := range c.members {
			shape, isWanted := c.shapes[m.ID]
			if !isWanted || !m.needsSnapshot() {
				continue
			}
			err := c.settle(f, m, c.prepare(f, m, shape))
			switch {
			case errors.Is(err, source.ErrChanged):
				outdated = err
			case err != nil:
				return err
			case m.State == copying:
				loads = append(loads, m)
			}
		}
		return nil
	})
	if err == nil {
		err = c.loadAll(ctx, loads, readers)
	}
	return cmp.Or(err, outdated)
}

// prepare gives a table the snapshot's shape and, unless it is to be loaded, its rows.
func (c *copier) prepare(f *run.Frame, m *member, shape *source.Table) error {
	if shape == nil {
		return source.ErrChanged
	}
	e, next := c.sub.Def.editor(f), *m
	var fill func() error
	if next.Shape = shape; m.Fill != appendRows {
		fill = func() error { return c.writeDifference(f, &next) }
	}
	err := e.Attempt(func() error { return e.Migrate(m.Table, schema.Compare(m.Shape, shape), fill) })
	if err == nil {
		*m = next
	}
	return err
}

// settle saves a member after some work on it, and stops it if that has failed for good.
func (c *copier) settle(f *run.Frame, m *member, outcome error) error {
	switch {
	case isLasting(outcome):
		c.stopMember(m, outcome, resyncAdvice)
	case outcome != nil:
		return outcome
	}
	return c.save(f.Txn(), m)
}

func (c *copier) writeDifference(f *run.Frame, m *member) error {
	table, err := lockTable(f, m.Table, lock.Exclusive)
	if err != nil {
		return err
	}
	t, err := newTarget(f, table, m.Shape, m.Shape)
	if err != nil {
		return err
	}
	f.Txn().BeginStatement()
	difference := t.replica.NewDifference(t.supplied)
	err = cmp.Or(t.require(catalog.Insert), t.require(catalog.Update), t.require(catalog.Delete))
	if err == nil {
		err = c.read(t, m, func() error { return difference.Add(&t.rows) })
	}
	if err == nil {
		err = cmp.Or(difference.Write(), t.replica.Finish())
	}
	if err == nil && difference.Deleted > 0 && m.Fill == mendRows && (!table.ReadOnly() || m.Shape.Partial) {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			"the table must be copied again, which would delete %d rows that the source does not have", difference.Deleted).
			WithDetail("They may have been written here, or their deletion may not have been published.")
	}
	m.finishCopy(table)
	return err
}

func (m *member) finishCopy(table *catalog.Relation) {
	m.goLive()
	m.Whole = table.ReadOnly() && !m.Shape.Partial
}

// loadAll starts with the largest tables, which take longest.
func (c *copier) loadAll(ctx context.Context, members []*member, readers int) error {
	slices.SortStableFunc(members, func(a, b *member) int { return cmp.Compare(b.Shape.Rows, a.Shape.Rows) })
	queue := make(chan *member, len(members))
	for _, m := range members {
		queue <- m
	}
	close(queue)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var loaders sync.WaitGroup
	failures := make([]error, readers)
	for n := range min(readers, len(members)) {
		loaders.Go(func() {
			failures[n] = c.task.Guard(func() error { return c.loadEach(ctx, queue) })
			if failures[n] != nil && !errors.Is(failures[n], source.ErrChanged) {
				fail(failures[n])
			}
		})
	}
	loaders.Wait()
	return cmp.Or(context.Cause(ctx), cmp.Or(failures...))
}

// loadEach changes nothing of the job but the members that it takes.
func (c *copier) loadEach(ctx context.Context, queue <-chan *member) (outdated error) {
	worker, err := c.newWorker()
	if err != nil {
		return err
	}
	defer worker.Close()
	for m := range queue {
		loaded := *m
		err := worker.Transact(ctx, storage.ReadCommitted, func(f *run.Frame) error { return c.load(f, &loaded) })
		switch {
		case err == nil:
			*m = loaded
		case errors.Is(err, source.ErrChanged):
			outdated, err = err, nil
		case isLasting(err):
			err = worker.Transact(ctx, storage.ReadCommitted, func(f *run.Frame) error { return c.settle(f, m, err) })
		}
		if err != nil {
			return err
		}
	}
	return outdated
}

func (c *copier) load(f *run.Frame, m *member) error {
	table, err := lockTable(f, m.Table, lock.RowExclusive)
	if err != nil {
		return err
	}
	t, err := newTarget(f, table, m.Shape, m.Shape)
	if err != nil {
		return err
	}
	f.Txn().BeginStatement()
	if err := c.read(t, m, t.insertLoaded); err != nil {
		return err
	}
	m.finishCopy(table)
	return cmp.Or(t.replica.Finish(), c.save(f.Txn(), m))
}

// read fills the target's rows from the snapshot, and has each batch written.
func (c *copier) read(t *target, m *member, write func() error) error {
	progress := longwork.On(t.table, longwork.InitialLoad)
	progress.RowsTotal.Store(m.Shape.Rows)
	defer t.frame.Track(progress)()
	c.activity.update(func(r *report) { r.copies[m.ID] = progress })

	var data slab[byte]
	count, size, ctx := 0, 0, t.frame.Context()
	flush := func() error {
		t.rows.Rows = types.All(count)
		progress.Rows.Add(int64(count))
		count, size = 0, 0
		return cmp.Or(context.Cause(ctx), write())
	}
	t.reset(types.BatchSize)
	err := c.snapshot.Read(ctx, m.Shape, func(fields []source.Field) error {
		for i := range fields {
			fields[i].Data = data.clone(fields[i].Data)
			size += len(fields[i].Data)
		}
		if err := t.load(count, t.inputs, fields, nil); err != nil {
			return err
		}
		if count++; count < types.BatchSize && size < maxBatchBytes {
			return nil
		}
		return flush()
	})
	if err == nil && count > 0 {
		err = flush()
	}
	m.Rows = progress.Rows.Load()
	return blame(ctx, err)
}
