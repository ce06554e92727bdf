package monitor

import (
	"bytes"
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

func (w *writer) pack(bool) error { return nil }

func (w *writer) placeAfter(n int) place {
	if w.written+n < len(w.held) {
		return w.held[w.written+n].place
	}
	return w.source.next
}

func (w *writer) deliver() error {
	n := min(len(w.held)-w.written, w.window)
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
		w.window = window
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
	statements := newTableStatements(target, w.published, w.stream.Def.Debezium)
	feed := follow.NewFeed(statements.rows, 1)
	var programs [verbs]*run.Program
	apply := func(do verb, from, to int) (err error) {
		if programs[do] == nil {
			if programs[do], err = statements.compile(env, do, feed); err != nil {
				return err
			}
		}
		feed.Set(w.after, from, to)
		if do == deleteRows {
			feed.Set(w.before, from, to)
		}
		return follow.Run(env, programs[do], nil, nil)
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
		doing, touched[string(current)] = do, true
		if moved {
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
