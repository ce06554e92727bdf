package monitor

import (
	"encoding/json"
	"errors"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

// eventKey is where each event is written, only for the log to have it. No vehicle's key starts so.
var eventKey = []byte{0xff}

// tracker feeds a journal with enters and leaves. It reads the watched table as a stream without
// TRACK_BY would, and commits the events together with the vehicles' zones and its place in that table.
type tracker struct {
	*runner
	// input is how far the watched table has been read. Its cursor stands at inputAt.
	input             progress
	inputAt, inputEnd changelog.Offset
	// positions is nil until the first feed, and after a failure.
	positions *source
	crossings *crossings
}

func newTracker(r *runner) (feeder, error) {
	cursor, found := r.store.Cursor(r.stage.cursor(r.stream.ID))
	if !found {
		return nil, changelog.ErrNoCursor
	}
	t := &tracker{runner: r, inputAt: cursor.At, inputEnd: r.endOf(cursor.Name)}
	var err error
	if t.input, err = decodeProgress(cursor); err != nil {
		return nil, err
	}
	t.input.heed(&r.stream.Def, t.inputAt, t.inputEnd)
	t.input.Next.Part = 0 // a row's events are written all at once
	return t, t.save(t.input.Next, nil)
}

func (t *tracker) open() error {
	var bound *plan.Statement
	err := t.asInStage(func(f *run.Frame) (err error) {
		bound, err = t.stage.bind(f)
		return err
	})
	if err != nil {
		return err
	}
	c := newCrossings(t.runner, bound)
	q, err := t.newQuery(c.matching)
	if err != nil {
		return err
	}
	q.crossings, t.crossings = c, c
	t.positions = t.newSource(t.stage.Source, options{Events: []string{inserts}}, q, t.input, t.inputAt, t.inputEnd)
	return nil
}

func (t *tracker) feed() (worked bool, err error) {
	if t.positions == nil {
		if err := t.open(); err != nil {
			return false, err
		}
	}
	defer t.crossings.forget()
	var done bool
	failure := t.task.Compute(func() (err error) {
		done, err = t.pass()
		return err
	})
	wrote := len(t.crossings.events) > 0
	if err := t.save(t.positions.next, t.crossings); err != nil {
		t.close()
		return false, err
	}
	if wrote {
		return true, nil // a row's error comes again once the events before it are out
	}
	return !done && failure == nil, failure
}

func (t *tracker) pass() (done bool, _ error) {
	view, err := t.task.View()
	if err != nil {
		return false, err
	}
	defer view.Release()
	t.crossings.view, t.crossings.allowance = view, t.task.Allowance()
	defer t.positions.endPass(view, t.crossings.allowance)
	return t.positions.pour(view, t.inputEnd, t.crossings)
}

// save records the reading up to a place, and what came of it. If nothing did, a crash may undo that.
func (t *tracker) save(next place, found *crossings) (err error) {
	name, input, at := t.stage.cursor(t.stream.ID), t.input, follow.Later(t.inputAt, next.offset())
	input.Next = next
	if found == nil || len(found.moved) == 0 {
		err = t.store.AckCursor(name, at, input.encode())
	} else {
		err = t.transact(func(f *run.Frame) error {
			f.Txn().MoveCursor(name, at, input.encode())
			return t.write(f.Txn(), found)
		})
	}
	if err == nil {
		t.moveLookup(t.inputAt, at)
		t.input, t.inputAt = input, at
	}
	return err
}

func (t *tracker) write(txn *storage.Txn, found *crossings) error {
	table := row.Table(t.stage.Journal.Rows)
	for _, event := range found.events {
		if err := txn.InsertRow(table, eventKey, t.store.NewRowIDs(1), event); err != nil {
			return err
		}
	}
	for vehicle, now := range found.moved {
		stored, err := json.Marshal(now)
		if len(now.Zones) == 0 {
			err = txn.Delete(table.Space, []byte(vehicle))
		} else if err == nil {
			err = txn.Put(table.Space, []byte(vehicle), stored)
		}
		if err != nil {
			return err
		}
	}
	return txn.Delete(table.Space, eventKey)
}

func (t *tracker) through() kv.Position { return max(t.input.Next.Position, 1) - 1 }
func (t *tracker) finished() bool       { return t.input.Next.compare(placeAt(t.inputEnd)) >= 0 }
func (t *tracker) await() error         { return t.task.Wait() }

func (t *tracker) skip(failure error, _ *progress) (string, error) {
	if _, onRow := errors.AsType[rowError](failure); !onRow {
		return "", nil
	}
	t.positions.skipRow()
	return "one row", t.save(t.positions.next, nil)
}

func (t *tracker) close() {
	if t.positions != nil {
		t.positions.close()
	}
	t.positions = nil
}
