package monitor

import (
	"bytes"
	"time"
	"unsafe"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

// op is the kind of an event. All but opCount are Debezium's letters.
type op byte

const (
	opCreate   op = 'c'
	opRead     op = 'r'
	opUpdate   op = 'u'
	opDelete   op = 'd'
	opTruncate op = 't'
	opCount    op = 'n'
)

// event is one thing to publish: a JSON object, or a write to the target table.
type event struct {
	place
	op op
	// before and after are positions in the vectors of those names, or follow.NoRow. origin is the
	// position, among the source's own rows, of the one that the event is about.
	before, after, origin int32
	cause
}

const eventBytes = int(unsafe.Sizeof(event{}))

// events are the events of one batch of changes. The next batch overwrites them.
type events struct {
	list []event
	// before and after have the published columns. A count is a row too.
	before, after []*types.Vector
	// changes has the source's rows.
	changes *follow.Batch
}

// maxReads bounds the batches of one pass, so that a long run of filtered-out rows delays no event
// and holds no view for long.
const maxReads = 64

// slowBatch is how long a query may take over a batch before the next is made smaller.
const slowBatch = 4 * follow.TurnLength

// taker is the part of an outlet that a source gives to.
type taker interface {
	hasRoom() bool
	// add copies the leading events that fit, and counts them. An empty outlet takes at least one.
	// Only the outlet's own deliver causes a call while it is ready.
	add(*events) (taken int)
}

// source turns the log of one table into events.
type source struct {
	def   options
	table *catalog.Relation
	// journal is nil unless the table is one.
	journal *journal
	// created is the time of an initial scan's rows.
	created time.Time
	task    *follow.Task
	reader  *follow.SharedReader
	query   *query // nil if the stage has none
	// keyed says that each message goes where its row's key leads, so none can speak for all rows.
	keyed bool
	// isDue, if set, stops a pass at the first event of a journal that is not. heldBack is then that one's time.
	isDue    func(cause) bool
	heldBack time.Time

	// next is the place of the next event. The reader is ahead of it within a statement being counted.
	next place
	// start is where the cursor stood when the source was made, and end is the stage's. An initial
	// scan reads scanSpace as it was at start.
	start, end    changelog.Offset
	scanSpace     kv.SpaceID
	bookmark      storage.Bookmark
	bookmarkBytes int
	events        events
	// peakBytes is the largest batch since the buffers were last freed.
	peakBytes int
	// failedKey is the key of the row that a scan stands at after a rowError.
	failedKey []byte

	// A stream of counts has so far counted some rows of the statement whose first change is at counting.
	counted   int64
	counting  place
	statement uint32
	// cut says that the batch has been ended between two statements.
	cut    bool
	counts []*types.Vector
}

// newSource makes a source of a table's changes in [start, end), which the caller must close. q may be nil.
func (r *runner) newSource(
	table *catalog.Relation, def options, q *query, from progress, start, end changelog.Offset,
) *source {
	s := &source{
		def: def, table: table, created: r.stream.Def.Created, task: r.task, query: q,
		start: start, end: end, scanSpace: from.ScanSpace,
		keyed:  r.endpoint.KeysRows() && table.PrimaryKey() != nil,
		counts: []*types.Vector{types.NewVector(types.Int8)},
	}
	var wanted []changelog.Op
	if def.has(inserts) {
		wanted = append(wanted, changelog.OpInsert)
	}
	if def.has(updates) && q == nil {
		wanted = append(wanted, changelog.OpUpdate)
	}
	if def.has(deletes) && q == nil {
		wanted = append(wanted, changelog.OpDelete, changelog.OpTruncate)
	}
	s.reader = r.task.NewSharedReader(table, wanted, start, end)
	s.seek(from.Next)
	return s
}

func (s *source) close() {
	s.reader.Close()
	if s.query.joins() {
		s.query.lookup.Close()
	}
}

// endPass lets go of all that a pass has read, unless that is little. Only the outlet is charged for.
func (s *source) endPass(view *storage.View, allowance int) {
	if s.query.joins() {
		s.query.lookup.Release()
	}
	s.keepBookmark(view, allowance)
	if s.peakBytes+s.query.bytes() <= follow.IdleBytes {
		return
	}
	s.events, s.peakBytes, s.counts = events{}, 0, []*types.Vector{types.NewVector(types.Int8)}
	s.reader.Free()
	if s.query != nil {
		s.query.free()
	}
}

// keepBookmark weighs what a scan remembers of the changes since its start, and forgets it if it is too much.
func (s *source) keepBookmark(view *storage.View, allowance int) {
	s.bookmarkBytes = 0
	if !s.next.scanning() {
		s.bookmark = storage.Bookmark{}
		return
	}
	bytes := follow.BookmarkBytes(view, s.table.ID, s.start)
	if bytes > 2*allowance {
		s.bookmark = storage.Bookmark{}
		return
	}
	s.bookmarkBytes = bytes
}

func (s *source) seek(to place) {
	s.next, s.reader.At, s.counted = to, follow.Later(s.start, to.offset()), 0
}

// rowError says that the row at the source's next place cannot be made into events, or held.
type rowError struct{ error }

func (e rowError) Unwrap() error { return e.error }

// pour gives the outlet the events that come before until, for as long as it has room. It reports
// whether it has given them all.
func (s *source) pour(view *storage.View, until changelog.Offset, to taker) (done bool, err error) {
	if s.next.scanning() {
		return false, s.pourScan(view, to)
	}
	until = follow.Earlier(until, changelog.After(view.Position()))
	for reads := 0; s.reader.At.Compare(until) < 0; reads++ {
		if !s.mayRead(reads, to) {
			return false, nil
		}
		limit, err := s.query.prepare(view, s.reader.At.Position, until)
		if err != nil {
			return false, err
		}
		batch, err := s.reader.Read(view, limit)
		if err != nil {
			return false, err
		}
		held, given := time.Time{}, false
		if truncation := s.cutAtTruncation(batch); truncation != nil {
			err = s.giveTruncated(view, *truncation, to)
		} else {
			held = s.holdBack(batch)
			given, err = s.give(batch, placeAt(s.reader.At), to)
		}
		if err != nil {
			return false, err
		}
		if given && !held.IsZero() {
			s.heldBack = held
			break
		}
	}
	return true, nil
}

// holdBack ends a batch before the first change of a journal that is not due, and leaves the reader
// there. It returns that change's time, or zero.
func (s *source) holdBack(batch *follow.Batch) time.Time {
	for i := 0; s.isDue != nil && i < len(batch.Changes); i++ {
		if c := causeIn(batch, &batch.Changes[i]); !s.isDue(c) {
			s.reader.At, batch.Changes = batch.Changes[i].Offset, batch.Changes[:i]
			s.cut = true
			return c.time
		}
	}
	return time.Time{}
}

// mayRead reports whether a pass goes on after so many reads.
func (s *source) mayRead(reads int, to taker) bool {
	return reads < maxReads && to.hasRoom() && (reads == 0 || !s.task.TurnIsOver())
}

func (s *source) pourScan(view *storage.View, to taker) error {
	if _, err := s.query.prepare(view, s.start.Position, s.start); err != nil {
		return err
	}
	table := catalog.Clone(s.table)
	table.Stored().Space = s.scanSpace
	rows, _, err := follow.ScanPast(view, table, s.start, s.next.Key, &s.bookmark)
	if err != nil {
		return err
	}
	defer rows.Close()
	for reads := 0; s.mayRead(reads, to); reads++ {
		batch, err := s.reader.ReadRows(rows)
		if err != nil {
			return err
		}
		n := len(batch.Changes)
		if n == 0 {
			s.next, s.bookmark = placeAt(s.start), storage.Bookmark{}
			return nil
		}
		for i := range batch.Changes {
			batch.Changes[i].Ordinal, batch.Changes[i].Time = s.next.Ordinal+uint64(i), s.created
		}
		after := place{Ordinal: s.next.Ordinal + uint64(n), Key: kv.KeyAfter(batch.Changes[n-1].Key)}
		if given, err := s.give(batch, after, to); !given {
			return err
		}
	}
	return nil
}

// give hands over the events of a batch, which ends at the place after, and reports whether they
// were all taken. If not, the source has gone back to the first that was not.
func (s *source) give(batch *follow.Batch, after place, to taker) (given bool, err error) {
	s.events = events{list: s.events.list[:0], before: batch.Before, after: batch.After, changes: batch}
	switch {
	case s.def.counts():
		after = s.count(batch, after)
	case s.query == nil:
		s.describe(batch)
		if s.journal != nil {
			s.journal.attribute(&s.events)
		}
	case len(batch.Changes) > 0:
		if judged, err := s.judge(batch); !judged {
			return false, err
		}
	}
	fresh := s.events
	for len(fresh.list) > 0 && fresh.list[0].compare(s.next) < 0 {
		fresh.list = fresh.list[1:] // given before the source last went back, or started
	}
	if !s.hand(&fresh, to) {
		return false, nil
	}
	if after.compare(s.next) > 0 {
		s.next = after
	}
	return true, nil
}

// hand gives the outlet as many events as it takes, and reports whether that is all. The next batch
// is sized so that little of it will be read in vain.
func (s *source) hand(batch *events, to taker) bool {
	s.peakBytes = max(s.peakBytes, batch.changes.Bytes)
	taken := to.add(batch)
	if taken == len(batch.list) {
		s.reader.Limit = min(s.reader.Limit+s.reader.Limit/2+1, types.BatchSize)
		return true
	}
	s.reader.Limit = max(s.reader.Limit*taken/len(batch.list), s.reader.Limit/2, 1)
	s.seek(batch.list[taken].place)
	return false
}

// judge runs the query on a batch. If it fails, the source goes back to try half of the batch,
// until the row that it fails on is first and alone.
func (s *source) judge(batch *follow.Batch) (judged bool, _ error) {
	s.peakBytes = max(s.peakBytes, batch.Bytes)
	began := time.Now()
	err := s.query.run(batch, &s.events)
	if err == nil {
		// A join pauses by itself, and may cost as much for one change as for many.
		if time.Since(began) > slowBatch && !s.query.joins() {
			s.reader.Limit = max(len(batch.Changes)/4, 1)
		}
		return true, nil
	}
	first := placeOf(&batch.Changes[0])
	if first.offset() != s.next.offset() {
		s.next = first
	}
	s.seek(s.next)
	s.reader.Limit, s.failedKey = max(len(batch.Changes)/2, 1), first.Key
	if len(batch.Changes) > 1 {
		return false, nil
	}
	return false, rowError{err}
}

// skipRow passes over the row of a rowError.
func (s *source) skipRow() {
	next := place{Position: s.next.Position, Ordinal: s.next.Ordinal + 1}
	if next.scanning() {
		next.Key = kv.KeyAfter(s.failedKey)
	}
	s.seek(next)
}

func placeOf(change *follow.Change) place {
	return place{Position: change.Position, Ordinal: change.Ordinal, Key: change.Key}
}

// add appends the event of a change, for the caller to amend.
func (s *events) add(change *follow.Change) *event {
	s.list = append(s.list, event{})
	e := &s.list[len(s.list)-1]
	e.Position, e.Ordinal, e.Key, e.cause = change.Position, change.Ordinal, change.Key, causeOfChange(change)
	e.before, e.after, e.origin = change.Before, change.After, change.After
	switch change.Op {
	case changelog.OpInsert:
		e.op = opCreate
		if e.scanning() {
			e.op = opRead
		}
	case changelog.OpUpdate:
		e.op = opUpdate
	case changelog.OpDelete:
		e.op, e.origin = opDelete, change.Before
	case changelog.OpTruncate:
		e.op = opTruncate
	}
	return e
}

// describe makes an event of each change, and two of one that changes the primary key.
func (s *source) describe(batch *follow.Batch) {
	key := keyPositions(s.table)
	var old, current []byte
	for i := range batch.Changes {
		e := s.events.add(&batch.Changes[i])
		if e.op == opTruncate && e.offset() == s.next.offset() {
			e.Part = s.next.Part // an earlier sink may have been given some of its rows
		}
		if e.op != opUpdate || s.journal != nil {
			continue
		}
		old = appendKey(old[:0], batch.Before, key, e.before)
		current = appendKey(current[:0], batch.After, key, e.after)
		if !bytes.Equal(old, current) {
			e.op, e.after, e.origin = opDelete, follow.NoRow, e.before
			e = s.events.add(&batch.Changes[i])
			e.op, e.before, e.Part = opCreate, follow.NoRow, 1
		}
	}
}

// appendKey appends bytes that are equal for two rows exactly when some of their columns are.
func appendKey(dst []byte, columns []*types.Vector, positions []int, row int32) []byte {
	for _, position := range positions {
		switch column := columns[position]; {
		case column.Nulls[row]:
			dst = append(dst, 0)
		case column.Type.Ordered():
			dst = column.AppendKey(append(dst, 1), int(row))
		default:
			dst = column.AppendText(types.UTC, append(dst, 1), int(row))
		}
	}
	return dst
}

// count makes an event of each statement that ends in the batch. It returns the place of the next
// event, which is the start of the statement that is still being counted, if one is.
func (s *source) count(batch *follow.Batch, after place) place {
	s.counts[0].Reset(0)
	s.events.before, s.events.after = nil, s.counts
	for i := range batch.Changes {
		change := &batch.Changes[i]
		if s.counted > 0 && (change.Position != s.counting.Position || change.Statement != s.statement) {
			s.endCount()
		}
		if s.counted == 0 {
			s.counting, s.statement = placeOf(change), change.Statement
		}
		if change.Op == changelog.OpTruncate {
			s.counted += int64(change.Rows)
		} else {
			s.counted++
		}
		if change.EndsStatement {
			s.endCount()
		}
	}
	// The last change of a statement may be one that this stream does not read.
	if after.Position != s.counting.Position || after.offset() == s.end || s.cut {
		s.endCount()
	}
	s.cut = false
	if s.counted > 0 {
		return s.counting
	}
	return after
}

func (s *source) endCount() {
	if s.counted > 0 {
		row := int32(s.counts[0].Len())
		s.counts[0].Append(types.Of(s.counted))
		s.events.list = append(s.events.list, event{
			place: s.counting, op: opCount, before: follow.NoRow, after: row, origin: follow.NoRow,
		})
		s.counted = 0
	}
}
