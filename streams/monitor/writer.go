package monitor

import (
	"bytes"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/follow"
)

// writer is the outlet of a stream into a table. The rows and the cursor commit together, so each
// event is applied exactly once.
type writer struct {
	*runner
	name      []string
	published *catalog.Relation

	// held[written:] are still to be committed. Their positions are in before and after.
	held          []event
	written       int
	before, after []*types.Vector
	bytes         int
	// window bounds the events of one transaction. It halves on a failure, to find the event at fault.
	window    int
	positions []int32
}

func newWriter(r *runner, name []string, published *catalog.Relation) *writer {
	w := &writer{runner: r, name: name, published: published, window: maxHeldEvents}
	w.rest()
	return w
}

func (w *writer) rest() {
	w.held, w.before, w.after = nil, follow.NewVectors(w.published), follow.NewVectors(w.published)
}

func (w *writer) hasRoom() bool { return len(w.held) < maxHeldEvents && w.bytes < maxHeldBytes }

// add keeps each event's rows at the event's own position, with NULLs for a row that it lacks.
func (w *writer) add(batch *events) {
	if len(batch.list) == 0 {
		return // its vectors may be the source's, if the query has not run
	}
	gather := func(into, from []*types.Vector, position func(*event) int32) {
		w.positions = w.positions[:0]
		for i := range batch.list {
			w.positions = append(w.positions, position(&batch.list[i]))
		}
		for i := range from {
			into[i].Gather(from[i], w.positions)
		}
	}
	gather(w.after, batch.after, func(e *event) int32 { return e.after })
	if w.stream.Def.Debezium {
		gather(w.before, batch.before, func(e *event) int32 { return e.before })
	}
	w.held, w.bytes = append(w.held, batch.list...), w.bytes+batch.changes.Bytes
}

func (w *writer) ready() bool { return w.written < len(w.held) }

func (w *writer) pack(bool) error { return nil }

func (w *writer) placeAfter(n int) place {
	if w.written+n < len(w.held) {
		return w.held[w.written+n].place
	}
	return w.source.next
}

func (w *writer) deliver() error {
	n := min(len(w.held)-w.written, w.window)
	err := w.commit(w.progress.accepted(n, w.placeAfter(n)), func(session plug.Session) error {
		return w.write(session, w.written, w.written+n)
	})
	switch {
	case err == nil:
		w.window = min(2*w.window, maxHeldEvents)
		w.forget(n)
	case n > 1:
		w.window = n / 2
		return nil
	}
	return err
}

func (w *writer) drop() string {
	w.forget(1)
	return "one row"
}

func (w *writer) forget(n int) {
	if w.written += n; w.ready() {
		return
	}
	w.held, w.written, w.bytes = w.held[:0], 0, 0
	for i := range w.after {
		w.before[i].Reset(0)
		w.after[i].Reset(0)
	}
}

// write applies the events held[from:to].
func (w *writer) write(session plug.Session, from, to int) error {
	target, err := openTarget(session, w.stream, w.name)
	if err != nil {
		return err
	}
	statements := newTableStatements(target, w.published, w.stream.Def.Debezium)
	feed := follow.NewFeed(statements.rows, 1)
	var programs [verbs]plug.Program
	apply := func(do verb, from, to int) (err error) {
		if programs[do] == nil {
			if programs[do], err = statements.compile(session, do, feed); err != nil {
				return err
			}
		}
		if feed.Set(w.after, from, to); do == deleteRows {
			feed.Set(w.before, from, to)
		}
		return follow.Run(session, programs[do], nil, nil)
	}
	if !w.stream.Def.Debezium {
		return apply(putRows, from, to)
	}
	return w.mirror(target, from, to, apply)
}

// mirror cuts events into runs that one statement can apply: those that do the same, each to
// another row of the target.
func (w *writer) mirror(target *catalog.Relation, from, to int, apply func(do verb, from, to int) error) error {
	var key []int
	for _, name := range keyNames(target) {
		if column := w.published.Column(name); column != nil {
			key = append(key, w.published.Position(column.ID))
		}
	}
	start, doing, touched := from, putRows, map[string]bool{}
	flush := func(end int) (err error) {
		if start < end {
			err = apply(doing, start, end)
		}
		start = end
		clear(touched)
		return err
	}
	var old, current []byte
	for i := from; i < to; i++ {
		do := verbOf(w.held[i].op)
		current = appendKey(current[:0], w.after, key, int32(i))
		// The target's key need not be the source's, so an update may still move a row.
		moved := false
		if w.held[i].op == opUpdate {
			old = appendKey(old[:0], w.before, key, int32(i))
			moved = !bytes.Equal(old, current)
		}
		if do != doing || moved || do == putRows && touched[string(current)] {
			if err := flush(i); err != nil {
				return err
			}
		}
		if doing, touched[string(current)] = do, true; moved {
			if err := apply(deleteRows, i, i+1); err != nil {
				return err
			}
		}
	}
	return flush(to)
}

func verbOf(o op) verb {
	switch o {
	case opDelete:
		return deleteRows
	case opTruncate:
		return deleteAll
	default:
		return putRows
	}
}
