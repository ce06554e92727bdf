package changelog

import (
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// Writer stages what a group of commits does to the logs, and so runs ahead of the published Snapshot. It is for one
// goroutine, but for Cursors and Watchers.
type Writer struct {
	Cursors  Cursors
	Watchers Watchers

	batch   *format.Batch
	head    *format.Head
	logs    logTable
	summary summary
	touched []*logState // by the commit being staged
	// edits and woken are the group's.
	edits CursorEdits
	woken map[kv.LogID]struct{}
}

// NewWriter reads the logs' state. The caller keeps batch at the present group, and head at the commit being staged.
func NewWriter(db *pebble.DB, batch *format.Batch, head *format.Head) (*Writer, error) {
	w := &Writer{batch: batch, head: head, edits: CursorEdits{}, woken: map[kv.LogID]struct{}{}}
	w.summary.tailSince = head.Position
	if err := w.Cursors.load(db); err != nil {
		return nil, err
	}
	return w, w.logs.load(db, w.Cursors.All())
}

// Publish follows the group's batch. It shows the group's cursors, and returns the logs as it has left them.
func (w *Writer) Publish(snap *pebble.Snapshot) Snapshot {
	w.Cursors.publish(w.edits)
	clear(w.edits)
	if w.summary.coverage == nil {
		w.summary.coverage = make(map[kv.LogID]Coverage, len(w.logs))
		for id, l := range w.logs {
			w.summary.coverage[id] = l.Coverage
		}
	}
	return Snapshot{snap, w.head.Position, w.summary}
}

// WakeWatchers tells those of the logs that the group has added to.
func (w *Writer) WakeWatchers() {
	for log := range w.woken {
		w.Watchers.wake(log)
	}
	clear(w.woken)
}

func (w *Writer) saveCoverage(l *logState) {
	w.batch.Set(format.SystemKey(format.TagLog, uint64(l.id)), l.encode())
	w.summary.coverage = nil
}

// turnOn returns a log's state. If it was off, it covers the commit being staged and all later ones.
func (w *Writer) turnOn(log kv.LogID) *logState {
	l := w.logs[log]
	if l == nil {
		l = &logState{id: log, Coverage: Coverage{Since: w.head.Position - 1, SinceTime: w.head.Time()}}
		w.logs[log] = l
		w.saveCoverage(l)
	}
	return l
}

// Track brings the logs in line with what a new State tracks.
func (w *Writer) Track(tracked map[kv.LogID]time.Duration) {
	w.woken[StateChanges] = struct{}{}
	for log := range tracked {
		w.turnOn(log)
	}
	for log, l := range w.logs {
		retention, isTracked := tracked[log]
		switch {
		case isTracked == l.Tracked && retention == l.Retention:
			continue
		case !isTracked:
			l.TrackedSince = 0
		case !l.Tracked:
			l.TrackedSince, l.TrackedTime = w.head.Position, w.head.Time()
		}
		l.Tracked, l.Retention = isTracked, retention
		w.saveCoverage(l)
	}
}

// TurnOffIdle deletes the logs that nothing needs any more.
func (w *Writer) TurnOffIdle() {
	for log, l := range w.logs {
		if l.Tracked || l.cursors > 0 {
			continue
		}
		delete(w.logs, log)
		w.summary.coverage = nil
		w.dropRetired(l, len(l.retired))
		w.batch.Delete(format.SystemKey(format.TagLog, uint64(log)))
		if l.total.changes > 0 {
			w.batch.DeleteRange(CommitKey(log, 0), CommitKey(log+1, 0))
			w.batch.DeleteRange(BodyKey(log, 0, 0), BodyKey(log+1, 0, 0))
		}
	}
}

// IsOn reports whether a log takes changes.
func (w *Writer) IsOn(log kv.LogID) bool { return w.logs[log] != nil }

// Add appends an encoded change of the commit being staged to a log that is on.
func (w *Writer) Add(log kv.LogID, txnID uint64, change []byte, statement uint32) {
	l := w.logs[log]
	if l.written.changes == 0 {
		w.touched = append(w.touched, l)
	}
	l.Add(change, statement, func(first uint64, chunk []byte) { w.batch.Set(BodyKey(log, txnID, first), chunk) })
}

// Continue takes over the changes to a log that is on, of which all but the last chunk are in files of their own.
func (w *Writer) Continue(log kv.LogID, chunker Chunker) {
	l := w.logs[log]
	l.Chunker = chunker
	w.touched = append(w.touched, l)
}

// EndCommit follows the last change of the commit being staged.
func (w *Writer) EndCommit(txnID uint64) {
	for _, l := range w.touched {
		w.endCommit(l, txnID)
	}
	clear(w.touched)
	w.touched = w.touched[:0]
}

// endCommit writes the last chunk of the commit being staged, and its record.
func (w *Writer) endCommit(l *logState, txnID uint64) {
	l.endStatement()
	if l.chunkAt > 0 {
		w.batch.Set(BodyKey(l.id, txnID, l.chunkAt), l.chunk)
		l.chunk = l.chunk[:0]
	}
	r := commitRecord{
		position: w.head.Position, txnID: txnID, micros: w.head.Micros,
		own: l.written, earlier: l.total, inline: l.chunk,
	}
	w.batch.Value = r.encode(w.batch.Value[:0])
	w.batch.Set(CommitKey(l.id, w.head.Position), w.batch.Value)
	w.summary.add(l.id, r)
	l.total = l.total.plus(l.written)
	l.Chunker = Chunker{chunk: l.chunk[:0]}
	if cap(l.chunk) > ChunkBytes/8 {
		l.chunk = nil // there may be thousands of idle logs
	}
	w.woken[l.id] = struct{}{}
}

// Retire deletes a space, or keeps it for the readers of a log that is on.
func (w *Writer) Retire(space kv.SpaceID, log kv.LogID) {
	l := w.logs[log]
	if l == nil {
		w.batch.DeleteSpace(space)
		return
	}
	r := retiredSpace{w.head.Position, space, w.head.Micros}
	l.retired = append(l.retired, r)
	w.batch.Set(r.key(log), format.AppendUvarints(nil, uint64(r.micros)))
}

// dropRetired deletes the first n of the spaces kept for a log.
func (w *Writer) dropRetired(l *logState, n int) {
	for _, r := range l.retired[:n] {
		w.batch.DeleteSpace(r.space)
		w.batch.Delete(r.key(l.id))
	}
	l.retired = l.retired[n:]
}
