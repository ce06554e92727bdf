package changelog

import (
	"cmp"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// Reader yields a log's changes in order, holding one chunk of them at a time.
type Reader struct {
	view  *Snapshot
	lease Lease
	log   kv.LogID
	// The commit records come from the view's tail if it has them all, and else from commits.
	tail    []tailRecord
	commits *pebble.Iterator
	bodies  *pebble.Iterator // opened for the first large commit
	started bool
	commit  commitRecord
	chunk   format.Decoder
	ordinal uint64 // of the next change in chunk
	offset  Offset
	change  Change
	err     error
}

// Lease keeps a Snapshot open.
type Lease interface{ Release() }

// Read returns a reader of the changes from an offset up to the snapshot's position, which takes over the lease. It
// fails with ErrNotCovered unless the log holds them all.
func Read(s *Snapshot, lease Lease, log kv.LogID, from Offset) (*Reader, error) {
	coverage, err := s.Coverage(log)
	if err != nil {
		return nil, err
	}
	if from.Position <= coverage.Since {
		return nil, ErrNotCovered
	}
	r := &Reader{view: s, lease: lease, log: log, offset: from}
	if tail, complete := s.logs.from(from.Position); complete {
		r.tail = tail
	} else if r.commits, err = commitIterator(s.snap, log, from.Position); err != nil {
		return nil, err
	}
	return r, nil
}

// Next moves to the next change. After false, check Err.
func (r *Reader) Next() bool {
	for r.err == nil {
		if r.ordinal >= r.commit.own.changes {
			if !r.nextCommit() {
				return false
			}
			continue
		}
		if len(r.chunk.Rest) == 0 {
			r.err = r.loadChunk()
			continue
		}
		c := &r.change
		c.decode(&r.chunk)
		c.Ordinal, r.err = r.ordinal, r.chunk.Err
		r.ordinal++
		if r.err == nil && c.Compare(r.offset) >= 0 {
			c.EndsCommit = r.ordinal == r.commit.own.changes
			r.offset = c.Next()
			return true
		}
	}
	return false
}

func (r *Reader) nextCommit() bool {
	if !r.nextRecord() {
		if r.err == nil && r.offset.Position <= r.view.position {
			r.offset = After(r.view.position)
		}
		return false
	}
	r.chunk, r.ordinal = format.Decoder{}, 0
	if len(r.commit.inline) > 0 {
		r.chunk.Rest = r.commit.inline
	} else if r.commit.position == r.offset.Position {
		r.ordinal = r.offset.Ordinal
	}
	r.change.Position, r.change.TxnID = r.commit.position, r.commit.txnID
	r.change.Time = time.UnixMicro(r.commit.micros)
	return true
}

func (r *Reader) nextRecord() bool {
	if r.commits == nil {
		for i := range r.tail {
			if r.tail[i].log == r.log {
				r.commit, r.tail = r.tail[i].commitRecord, r.tail[i+1:]
				return true
			}
		}
		return false
	}
	if r.started {
		r.commits.Next()
	} else {
		r.commits.First()
	}
	r.started = true
	if !r.commits.Valid() {
		r.err = r.commits.Error()
		return false
	}
	r.commit, r.err = decodeCommitRecord(r.commits.Key(), r.commits.Value())
	return true
}

// loadChunk moves to the start of the chunk that holds the next ordinal.
func (r *Reader) loadChunk() (err error) {
	if r.bodies == nil {
		bounds := &pebble.IterOptions{LowerBound: BodyKey(r.log, 0, 0), UpperBound: BodyKey(r.log+1, 0, 0)}
		if r.bodies, err = r.view.snap.NewIter(bounds); err != nil {
			return err
		}
	}
	resuming := r.chunk.Rest == nil
	if resuming {
		r.bodies.SeekLT(BodyKey(r.log, r.commit.txnID, r.ordinal+1))
	} else {
		r.bodies.Next()
	}
	if !r.bodies.Valid() || format.KeyPart(r.bodies.Key(), 1) != r.commit.txnID {
		return cmp.Or(r.bodies.Error(), kv.ErrCorrupt)
	}
	first := format.KeyPart(r.bodies.Key(), 2)
	if first != r.ordinal && !resuming {
		return kv.ErrCorrupt
	}
	r.ordinal = first
	if r.chunk.Rest, err = r.bodies.ValueAndErr(); err == nil && len(r.chunk.Rest) == 0 {
		return kv.ErrCorrupt
	}
	return err
}

// Change returns the present change, which is valid until the next call of Next or Close.
func (r *Reader) Change() *Change { return &r.change }

// Offset returns where to resume: after the present change, or at the end, after the view's position.
func (r *Reader) Offset() Offset { return r.offset }

// Err returns the error that ended the reading, if any.
func (r *Reader) Err() error { return r.err }

// Close releases the reader. Closing it again does nothing.
func (r *Reader) Close() {
	if r.view == nil {
		return
	}
	// The iterators' errors only repeat what Next has recorded.
	for _, it := range [...]*pebble.Iterator{r.commits, r.bodies} {
		if it != nil {
			_ = it.Close()
		}
	}
	r.lease.Release()
	r.view = nil
}
