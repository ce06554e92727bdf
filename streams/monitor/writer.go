package monitor

import (
	"errors"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/follow"
)

// leastTurnEvents is worth a commit, however many streams wait for a turn.
const leastTurnEvents = 256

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
	// weight is what those take, and peakBytes the most that they have since the buffers were made.
	weight, peakBytes int
	// window bounds the events of one transaction. It halves on a failure, to find the event at
	// fault, and after a turn that kept others waiting.
	window    int
	searching bool
	positions []int32
}

func newWriter(r *runner, name []string, published *catalog.Relation) *writer {
	w := &writer{runner: r, name: name, published: published, window: maxHeldEvents}
	w.clear()
	return w
}

func (w *writer) clear() {
	w.held, w.before, w.after = nil, follow.NewVectors(w.published), follow.NewVectors(w.published)
	w.positions, w.written, w.weight, w.peakBytes = nil, 0, 0, 0
}

func (w *writer) bytes() int { return w.peakBytes }

func (w *writer) hasRoom() bool {
	return len(w.held) == 0 || !w.full && len(w.held) < maxHeldEvents && w.weight < min(w.allowance, maxHeldBytes)
}

// add keeps each event's rows at the event's own position, with NULLs for a row that it lacks.
func (w *writer) add(batch *events) int {
	taken := batch.list[:w.admit(batch)]
	if len(taken) == 0 {
		return w.took(0, batch) // its vectors may be the source's, if the query has not run
	}
	gather := func(into, from []*types.Vector, position func(*event) int32) {
		w.positions = w.positions[:0]
		for i := range taken {
			w.positions = append(w.positions, position(&taken[i]))
		}
		for i := range from {
			into[i].Gather(from[i], w.positions)
			if len(taken) < len(batch.changes.Changes) {
				detachTexts(into[i], len(w.held))
			}
		}
	}
	gather(w.after, batch.after, func(e *event) int32 { return e.after })
	if w.stream.Def.Debezium {
		gather(w.before, batch.before, func(e *event) int32 { return e.before })
	}
	w.held = append(w.held, taken...)
	return w.took(len(taken), batch)
}

// admit adds the weight of the leading events that fit, and counts them.
func (w *writer) admit(batch *events) (count int) {
	for ; count < len(batch.list); count++ {
		e := &batch.list[count]
		bytes := 2*eventBytes + follow.RowBytes(batch.after, e.after)
		if w.stream.Def.Debezium {
			bytes += follow.RowBytes(batch.before, e.before)
		}
		if w.weight > 0 && w.weight+bytes > w.allowance {
			break
		}
		w.weight += bytes
	}
	w.peakBytes = max(w.peakBytes, w.weight)
	return count
}

// detachTexts copies a vector's texts from a position on. Each would else keep alive a block that
// it shares with the rows that a filter has passed over.
func detachTexts(v *types.Vector, from int) {
	if v.Type.Rep != types.RepText {
		return
	}
	texts := types.Data[string](v)
	for i := from; i < len(texts); i++ {
		texts[i] = strings.Clone(texts[i])
	}
}

func (w *writer) ready() bool { return w.written < len(w.held) }

// pack gives back the start of a commit whose end has not been read, unless that is all there is.
func (w *writer) pack(bool) error {
	whole := len(w.held)
	for w.stream.Def.Debezium && whole > w.written && w.held[whole-1].Position == w.source.next.Position {
		whole--
	}
	if whole == w.written || whole == len(w.held) {
		return nil
	}
	w.source.seek(w.held[whole].place)
	w.held = w.held[:whole]
	for i := range w.after {
		w.before[i].Truncate(whole)
		w.after[i].Truncate(whole)
	}
	return nil
}

// portion counts the events of the next transaction. A mirror's ends with a commit, so that its
// readers see no state that the source never had.
func (w *writer) portion() int {
	rest := w.held[w.written:]
	n := min(len(rest), w.window)
	for w.stream.Def.Debezium && !w.searching && n < len(rest) && !rest[n].scanning() &&
		rest[n].Position == rest[n-1].Position {
		n++
	}
	return n
}

func (w *writer) placeAfter(n int) place {
	if w.written+n < len(w.held) {
		return w.held[w.written+n].place
	}
	return w.source.next
}

func (w *writer) deliver() error {
	n := w.portion()
	next := w.progress.accepted(n, w.placeAfter(n))
	write := func(f *run.Frame) error { return w.write(f, w.written, w.written+n) }
	window := min(2*w.window, maxHeldEvents)
	err := w.commit(next, func(f *run.Frame) error {
		return w.task.ComputeWrites(w.worker, func() error {
			err := write(f)
			if w.task.TurnIsOver() {
				window = min(max(n/2, leastTurnEvents), window)
			}
			return err
		})
	})
	if errors.Is(err, follow.ErrWouldWait) {
		err = w.commit(next, write)
	}
	switch {
	case err == nil:
		w.window, w.searching = window, w.searching && n < len(w.held)-w.written
		w.forget(n)
	case n > 1:
		w.window, w.searching = n/2, true
		return nil
	}
	return err
}

func (w *writer) drop() string {
	w.forget(1)
	return "one row"
}

func (w *writer) forget(n int) {
	w.written += n
	if w.ready() {
		return
	}
	if w.peakBytes > max(w.task.Allowance(), w.awaited) {
		w.clear()
	}
	w.held, w.written, w.weight = w.held[:0], 0, 0
	for i := range w.after {
		w.before[i].Reset(0)
		w.after[i].Reset(0)
	}
}

// write applies the events held[from:to].
func (w *writer) write(env Env, from, to int) error {
	target, err := openTarget(env, w.stream, w.name)
	if err != nil {
		return err
	}
	rows := catalog.Clone(w.published)
	for i, column := range rows.Columns {
		rows.Columns[i].Name = w.stream.Def.nameIn(target, column.Name)
	}
	a := newApplier(env, newTableStatements(env.Catalog(), target, rows, w.stream.Def.Debezium), w.before, w.after)
	if !w.stream.Def.Debezium {
		return a.apply(putRows, from, to)
	}
	return a.applyEvents(w.held, from, to)
}
