package storage

import (
	"slices"

	"github.com/tidwall/btree"

	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
)

// pastWindowBytes bounds the before-images that a Past holds at once. Tests lower it.
var pastWindowBytes = 64 << 20

// Past is a Reader of one table as it stood at an offset of its log: a view, less the later changes. It reads that
// table whatever space it is asked for, and a record's Writer means nothing. Each Get and Scan reads the later changes,
// so prefer one scan to many lookups, and Resume for a scan that outlives a view.
type Past struct {
	view  *View
	at    changelog.Offset
	table kv.Table
}

// Past returns a table as it stood at an offset, given the table as it is in the view or was at any time since the
// offset. It fails with ErrNotCovered if the log no longer reaches back that far. It is valid while the view is held.
func (v *View) Past(table kv.Table, at changelog.Offset) (*Past, error) {
	changes, err := v.ReadLog(table.Log, at)
	if err != nil {
		return nil, err
	}
	defer changes.Close()
	if changes.Next() {
		// A TRUNCATE may have replaced the space since; the first later change was made to the one that is wanted.
		table.Space, table.Schema = changes.Change().Space, changes.Change().Schema
	}
	return &Past{v, at, table}, changes.Err()
}

// Table returns the space that is read, and the schema version under which its rows can be decoded.
func (p *Past) Table() kv.Table { return p.table }

// Get implements kv.Reader.
func (p *Past) Get(space kv.SpaceID, key []byte) (kv.Record, bool, error) {
	it := p.Scan(space, kv.Span{Start: key, End: kv.KeyAfter(key)}, kv.Forward)
	defer it.Close()
	if !it.Next() {
		return kv.Record{}, false, it.Err()
	}
	return it.Record().Clone(), true, nil
}

// Scan implements kv.Reader.
func (p *Past) Scan(_ kv.SpaceID, span kv.Span, dir kv.Direction) kv.Iterator {
	undos := &undoOverlay{past: p, dir: dir}
	undos.Reset(span)
	return kv.Merge(p.view.Scan(p.table.Space, span, dir), undos, dir)
}

// Bookmark carries what a scan has learnt of the later changes from one view to the next. The zero Bookmark is ready to
// use. It serves one table and offset, in views that never go back.
type Bookmark struct{ undos undoOverlay }

// Resume scans forward from a key, and reads only the changes that have come since the bookmark was last used. A scan
// in many parts thus reads the log once for each window of before-images, and not once for each part.
func (p *Past) Resume(mark *Bookmark, start []byte) (kv.Iterator, error) {
	span, kept := kv.Span{Start: start}, &mark.undos
	kept.past = p
	if !kept.advance(start) {
		kept.dir = kv.Forward
		kept.Reset(span)
		kept.nextWindow()
	}
	if err := kept.catchUp(); err != nil {
		return nil, err
	}
	// The scan uses up its undos, and the next may start at any key that this one has passed.
	lent := *kept
	lent.window = kept.window.Copy()
	return kv.Merge(p.view.Scan(p.table.Space, span, kv.Forward), &lent, kv.Forward), nil
}

// undo is what a key held before its first later change.
type undo struct {
	kv.Record
	absent bool
}

func (u *undo) size() int { return 128 + len(u.Key) + len(u.Value) }

// undoOverlay yields the undos of a span. When they do not all fit, it holds a window of the nearest keys, and reads
// the log again for the next window.
type undoOverlay struct {
	past   *Past
	dir    kv.Direction
	window *btree.BTreeG[*undo]
	bytes  int
	span   kv.Span // what the window covers
	rest   kv.Span // what is left for later windows
	more   bool
	unread changelog.Offset // where the changes start that the window has yet to take in
}

func (o *undoOverlay) Reset(span kv.Span) {
	less := func(a, b *undo) bool { return o.dir.Compare(a.Key, b.Key) < 0 }
	o.window = btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})
	o.rest, o.more = span.Clone(), true
}

func (o *undoOverlay) Close() {}

func (o *undoOverlay) Next() (*kv.Record, bool, error) {
	if o.window.Len() == 0 && o.more {
		o.nextWindow()
		if err := o.catchUp(); err != nil {
			return nil, false, err
		}
	}
	u, found := o.window.PopMin()
	if !found {
		return nil, false, nil
	}
	return &u.Record, u.absent, nil
}

func (o *undoOverlay) nextWindow() {
	o.span, o.bytes, o.more, o.unread = o.rest, 0, false, o.past.at
}

// advance forgets the undos before a key. It reports whether the window is of use from there on.
func (o *undoOverlay) advance(start []byte) bool {
	if o.window == nil || !o.span.Contains(start) {
		return false
	}
	for first, found := o.window.Min(); found && o.dir.Compare(first.Key, start) < 0; first, found = o.window.Min() {
		o.window.PopMin()
		o.bytes -= first.size()
	}
	o.span.Start = slices.Clone(start)
	return o.window.Len() > 0 || !o.more
}

func (o *undoOverlay) catchUp() error {
	changes, err := o.past.view.ReadLog(o.past.table.Log, o.unread)
	if err != nil {
		return err
	}
	defer changes.Close()
	for changes.Next() {
		c := changes.Change()
		if c.Space != o.past.table.Space || c.Op == changelog.OpTruncate {
			break // the space was retired here, and has not changed since
		}
		o.unread = changelog.Offset{Position: c.Position, Ordinal: c.Ordinal + 1}
		if c.OldKey != nil {
			o.remember(kv.Record{Key: c.OldKey, Value: c.Before, RowID: c.RowID}, false)
		}
		wasAbsent := c.Op == changelog.OpInsert || c.OldKey != nil
		o.remember(kv.Record{Key: c.Key, Value: c.Before, RowID: c.RowID}, wasAbsent)
	}
	return changes.Err()
}

func (o *undoOverlay) remember(rec kv.Record, absent bool) {
	if !o.span.Contains(rec.Key) {
		return
	}
	u := &undo{rec, absent}
	if _, known := o.window.Get(u); known {
		return
	}
	u.Record = rec.Clone()
	o.window.Set(u)
	for o.bytes += u.size(); o.bytes > pastWindowBytes && o.window.Len() > 1; {
		farthest, _ := o.window.PopMax()
		o.bytes -= farthest.size()
		o.more = true
		if o.dir == kv.Forward {
			o.span.End, o.rest.Start = farthest.Key, farthest.Key
		} else {
			o.span.Start = kv.KeyAfter(farthest.Key)
			o.rest.End = o.span.Start
		}
	}
}
