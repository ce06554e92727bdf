package writeset

import (
	"slices"

	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/kv"
)

// bufferOverlay yields one space's writes up to a horizon. It rests only on writes within its horizon, so later
// writes, and rollbacks of them, do not disturb it.
type bufferOverlay struct {
	set     *Set
	buf     *buffer
	space   *Space
	horizon bulk.Seq
	dir     kv.Direction
	span    kv.Span
	at      bulk.Seq
	rec     kv.Record
}

func (o *bufferOverlay) Reset(span kv.Span) {
	o.at = 0
	o.span.Start = append(o.span.Start[:0], span.Start...)
	o.span.End = slices.Clone(span.End)
}

func (o *bufferOverlay) Close() { o.set.endScan(o.buf) }

func (o *bufferOverlay) Next() (*kv.Record, bool, error) {
	var s bulk.Seq
	if o.dir == kv.Forward {
		s = o.forward()
	} else {
		s = o.backward()
	}
	if s == 0 || !o.span.Contains(o.buf.at(s).Key()) {
		return nil, false, nil
	}
	o.at = s
	w := o.buf.at(s)
	o.rec = w.Record(o.set.writer)
	return &o.rec, w.Deleted, nil
}

func (o *bufferOverlay) forward() bulk.Seq {
	if o.at != 0 {
		return o.buf.after(o.space, o.at, o.horizon)
	}
	s := o.buf.seek(o.space, o.span.Start)
	for s > o.horizon {
		s = *o.buf.link(o.space, s, 0)
	}
	return s
}

func (o *bufferOverlay) backward() bulk.Seq {
	s := o.space.tail[0]
	if o.at != 0 {
		s = o.buf.findBefore(o.space, o.buf.at(o.at).Key())[0]
	} else if o.span.End != nil {
		s = o.buf.findBefore(o.space, o.span.End)[0]
	}
	// Coming from behind, s is the oldest write of its key: if it is past the horizon, they all are.
	for s > o.horizon {
		s = o.buf.findBefore(o.space, o.buf.at(s).Key())[0]
	}
	if s == 0 {
		return 0
	}
	return o.buf.find(o.space, o.buf.at(s).Key(), o.horizon)
}
