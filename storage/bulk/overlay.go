package bulk

import (
	"bytes"
	"cmp"
	"container/heap"
	"slices"

	"github.com/freshetdb/freshet/storage/kv"
)

// listOverlay merges a space's sections, and yields the newest entry of each key up to a horizon.
type listOverlay struct {
	sections []*Section
	cursors  []*sectionCursor // for each section that a span has reached
	horizon  Seq
	writer   uint64
	span     kv.Span
	ahead    cursorHeap
	newest   Entry
	err      error
}

// Overlay returns the newest entry of each key up to a horizon, as written by a transaction. It does not see what is
// added later. Reset it before its first use.
func (l *List) Overlay(horizon Seq, writer uint64, dir kv.Direction) kv.Overlay {
	sections := slices.DeleteFunc(slices.Clone(l.Sections), func(s *Section) bool { return s.after >= horizon })
	return &listOverlay{
		sections: sections, cursors: make([]*sectionCursor, len(sections)),
		horizon: horizon, writer: writer, ahead: cursorHeap{dir: dir},
	}
}

func (o *listOverlay) Reset(span kv.Span) {
	o.span, o.ahead.cursors = span.Clone(), o.ahead.cursors[:0]
	for i, s := range o.sections {
		if !s.overlaps(span) {
			continue
		}
		if o.cursors[i] == nil {
			o.cursors[i] = s.openCursor()
		}
		c := o.cursors[i]
		if c.enter(span, o.ahead.dir) != nil {
			o.ahead.cursors = append(o.ahead.cursors, c)
		}
		o.err = cmp.Or(o.err, c.err)
	}
	heap.Init(&o.ahead)
}

func (o *listOverlay) Close() {
	for _, c := range o.cursors {
		if c != nil {
			c.close()
		}
	}
	o.sections, o.cursors, o.ahead.cursors = nil, nil, nil
}

func (o *listOverlay) Next() (*kv.Record, bool, error) {
	for o.err == nil && o.ahead.Len() > 0 && o.span.Contains(o.ahead.entry(0).Key) {
		o.takeKey()
		if o.newest.Seq != 0 && o.err == nil {
			o.newest.SetWriter(o.writer)
			return &o.newest.Record, o.newest.Deleted, nil
		}
	}
	return nil, false, o.err
}

// takeKey moves past all the entries of the nearest key, and copies the newest one within the horizon, if any.
func (o *listOverlay) takeKey() {
	newest := &o.newest
	newest.Key, newest.Seq = append(newest.Key[:0], o.ahead.entry(0).Key...), 0
	for o.ahead.Len() > 0 && bytes.Equal(o.ahead.entry(0).Key, newest.Key) {
		c, e := o.ahead.cursors[0], o.ahead.entry(0)
		if e.Seq > newest.Seq && e.Seq <= min(o.horizon, c.UpTo) {
			newest.Value, newest.RowID = append(newest.Value[:0], e.Value...), e.RowID
			newest.Seq, newest.Deleted = e.Seq, e.Deleted
		}
		if c.step(o.ahead.dir) != nil {
			heap.Fix(&o.ahead, 0)
			continue
		}
		o.err = cmp.Or(o.err, c.err)
		heap.Pop(&o.ahead)
	}
}

// cursorHeap has on top the cursor whose entry a scan meets first.
type cursorHeap struct {
	cursors []*sectionCursor
	dir     kv.Direction
}

func (h *cursorHeap) entry(i int) *Entry { return &h.cursors[i].entry }
func (h *cursorHeap) Len() int           { return len(h.cursors) }
func (h *cursorHeap) Less(i, j int) bool { return h.dir.Compare(h.entry(i).Key, h.entry(j).Key) < 0 }
func (h *cursorHeap) Swap(i, j int)      { h.cursors[i], h.cursors[j] = h.cursors[j], h.cursors[i] }
func (h *cursorHeap) Push(c any)         { h.cursors = append(h.cursors, c.(*sectionCursor)) }

func (h *cursorHeap) Pop() any {
	last := h.cursors[len(h.cursors)-1]
	h.cursors = h.cursors[:len(h.cursors)-1]
	return last
}
