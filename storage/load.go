package storage

import (
	"cmp"
	"context"
	"errors"
	"slices"
)

// Target is a space that a [Load] fills.
type Target struct {
	Table
	// Unique says that a key may be taken already. Otherwise the caller knows that each is free.
	Unique bool
}

// DuplicateError is the first row of a [Load] whose key was taken in one of its targets.
type DuplicateError struct {
	Target int
	// Row counts the load's rows from zero.
	Row uint64
	// Record is what the row put in the target.
	Record Record
}

func (*DuplicateError) Error() string { return ErrDuplicate.Error() }
func (*DuplicateError) Unwrap() error { return ErrDuplicate }

// Load is a quicker way to insert very many rows than ClaimKey and InsertRow, with the same outcome. It holds all the
// keys of its unique targets, so it need not lock or look up any. Other goroutines sort its records into sections of
// the spill, find duplicates as they merge those, and write the sstables that the commit will ingest.
//
// Its rows join the transaction's writes all at once, when it ends. Whatever could tell the difference ends it first:
// any other write, a read that would see the rows, a new statement, a savepoint or the commit. A load that fails
// leaves the transaction unable to commit, until it rolls back to before the load.
type Load struct {
	txn    *Txn
	cancel context.CancelFunc
	lanes  []*lane
	// Row n, counted from 1, has the write number base+n in every target.
	base, rows seq
	err        error
}

// StartLoad starts a load for a statement that has inserted so many rows one by one. It returns nil if a load is not
// worth its while yet, or if others are changing a target's keys: it never waits. ctx serves until the load ends.
func (t *Txn) StartLoad(ctx context.Context, targets []Target, inserted uint64) (*Load, error) {
	if t.finished {
		return nil, errFinished
	}
	t.endLoad()
	if slices.ContainsFunc(targets, func(target Target) bool { return !t.worthLoading(target.Space, inserted) }) {
		return nil, nil
	}
	for _, target := range targets {
		if target.Unique {
			if claimed, err := t.tryClaimAll(ctx, target.Space); !claimed {
				return nil, err
			}
		}
	}
	if err := t.spillBuffer(); err != nil {
		t.store.reclaimer.noteRefusal(err)
		return nil, err
	}
	l := &Load{txn: t, base: t.writes()}
	ctx, l.cancel = context.WithCancel(ctx)
	for _, target := range targets {
		l.lanes = append(l.lanes, startLane(ctx, t, target, len(targets)))
	}
	t.load = l
	return l, nil
}

// WantsLoad reports whether a statement that has inserted so many rows may gain from StartLoad.
func WantsLoad(inserted uint64) bool { return inserted >= escalateEvery }

// worthLoading keeps a transaction of many loads linear. Each merges all that the transaction has written to its
// spaces, so it must be likely to add a fair share to that.
func (t *Txn) worthLoading(space SpaceID, inserted uint64) bool {
	const leastShare = 4
	written := uint64(t.buffer().space(space).linked)
	for _, s := range t.spill.sections(space) {
		written += s.count
	}
	return inserted >= written/leastShare
}

// NextRow starts a row. It reports false if the load has ended, with its error if it failed.
func (l *Load) NextRow() (open bool, err error) {
	if l.txn.load != l {
		return false, l.err
	}
	for _, lane := range l.lanes {
		if lane.filling.full() && !lane.handOver() || l.base+l.rows > maxWrites {
			return false, l.End()
		}
	}
	l.rows++
	return true, nil
}

// Add gives the present row its record in one of the targets. It copies its arguments.
func (l *Load) Add(target int, key []byte, rowID uint64, value []byte) {
	l.lanes[target].filling.add(l.rows, key, rowID, value)
}

// End makes the rows part of the transaction's writes, if it has not already. A key that was taken gives a
// *DuplicateError; the rows can then still be read, to describe it.
func (l *Load) End() error {
	if l.txn.load == l {
		l.txn.endLoad()
	}
	return l.err
}

func (t *Txn) endLoad() {
	l := t.load
	if l == nil {
		return
	}
	t.load = nil
	defer l.cancel()
	for _, lane := range l.lanes {
		lane.close()
	}
	if l.err = l.adopt(); l.err == nil {
		l.err = l.complete()
	}
	for _, lane := range l.lanes {
		lane.stopStreaming()
	}
	t.store.reclaimer.noteRefusal(l.err)
	t.usage.refusal = cmp.Or(t.usage.refusal, l.err)
}

// endLoadOf ends the open load if a read of a space, up to a horizon, would see its rows.
func (t *Txn) endLoadOf(space SpaceID, horizon seq) {
	if l := t.load; l != nil && horizon > l.base && slices.ContainsFunc(l.lanes, func(lane *lane) bool { return lane.Space == space }) {
		t.endLoad()
	}
}

// adopt waits for the lanes to spill all their records, and adds those to the transaction's.
func (l *Load) adopt() (err error) {
	for _, lane := range l.lanes {
		err = cmp.Or(err, lane.wait())
	}
	if err != nil {
		return err
	}
	t := l.txn
	t.buf.base += l.rows // the buffer has stayed empty
	t.usage.changesRows = true
	for _, lane := range l.lanes {
		for _, s := range lane.sections {
			s.upTo = l.base + l.rows
			t.spill.addSection(lane.Space, s)
			if lane.Log != 0 {
				t.spill.logs[lane.Log] = append(t.spill.logs[lane.Log], s)
			}
		}
	}
	return nil
}

// complete checks each target for duplicates, and leaves its sstables ready for the commit.
func (l *Load) complete() error {
	for target, lane := range l.lanes {
		if len(lane.sections) == 0 {
			continue
		}
		built, err := lane.build()
		if errors.Is(err, ErrDuplicate) {
			return l.describeDuplicate(target, built.duplicate)
		} else if err != nil {
			return err
		}
		l.txn.spill.spaces[lane.Space].built = built.tables
	}
	return nil
}

func (l *Load) describeDuplicate(target int, d duplicate) error {
	e, err := l.txn.spill.find(l.lanes[target].Space, d.key, d.seq)
	if e == nil {
		return cmp.Or(err, ErrDuplicate)
	}
	return &DuplicateError{Target: target, Row: uint64(d.seq - l.base - 1), Record: e.Clone()}
}

// abandonLoad discards the open load, if any.
func (t *Txn) abandonLoad() {
	l := t.load
	if l == nil {
		return
	}
	t.load, l.err = nil, errFinished
	l.cancel()
	for _, lane := range l.lanes {
		lane.close()
		_ = lane.wait()
		lane.stopStreaming()
	}
}
