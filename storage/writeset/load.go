package writeset

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/kv"
)

// Target is a space that a [Load] fills.
type Target struct {
	kv.Table
	// Unique says that a key may be taken already. Otherwise the caller knows that each is free.
	Unique bool
}

// DuplicateError is the first row of a [Load] whose key was taken in one of its targets.
type DuplicateError struct {
	Target int
	// Row counts the load's rows from zero.
	Row uint64
	// Record is what the row put in the target.
	Record kv.Record
}

func (*DuplicateError) Error() string { return bulk.ErrDuplicate.Error() }
func (*DuplicateError) Unwrap() error { return bulk.ErrDuplicate }

var errAbandoned = errors.New("the load has been rolled back")

// Load is a quicker way to insert very many rows than one by one, with the same outcome. Its transaction holds all the
// keys of its unique targets, so it need not lock or look up any. Other goroutines sort its records into sections of
// the spill, find duplicates as they merge those, and write the sstables that the commit will ingest.
//
// Its rows join the transaction's writes all at once, when it ends. Whatever could tell the difference ends it first:
// any other write, a read that would see the rows, a new statement, a savepoint or the commit. A load that fails
// leaves the transaction unable to commit, until it rolls back to before the load.
type Load struct {
	set     *Set
	cancel  context.CancelFunc
	targets []Target
	lanes   []*bulk.Lane // one for each target
	memory  memory.Account
	// Row n, counted from 1, has the write number base+n in every target.
	base, rows bulk.Seq
	err        error
}

// WorthLoading reports whether a statement that has inserted so many rows should go over to a load. Memory must be
// plentiful. And a load merges all that has been written to its spaces, so to keep a transaction of many loads linear,
// each must be likely to add a fair share to that.
func (s *Set) WorthLoading(targets []Target, inserted uint64) bool {
	const leastShare = 4
	s.EndLoad()
	for _, target := range targets {
		written := uint64(s.Space(target.Space).linked)
		if spilled := s.spill.space(target.Space); spilled != nil {
			for _, section := range spilled.Sections {
				written += section.Count
			}
		}
		if inserted < written/leastShare {
			return false
		}
	}
	_, bytes := s.loadBytes(len(targets))
	return bytes <= memory.Transactions.Free()/2
}

// loadBytes is the size of each of a load's runs, and what the whole load takes. Each lane has two runs, the room to
// sort one, and the builders of its sstables.
func (s *Set) loadBytes(lanes int) (run, whole int64) {
	const runsPerLane, builderBytes = 3, 2 << 20
	runs := min(s.env.SpillBytes/2, max(memory.Transactions.Free()/12, smallBufferBytes))
	return runs / int64(lanes), runsPerLane*runs + int64(lanes)*builderBytes
}

// StartLoad starts a statement's load, or returns nil if memory is refused. ctx serves until the load ends.
func (s *Set) StartLoad(ctx context.Context, targets []Target, statement uint32) (*Load, error) {
	runBytes, bytes := s.loadBytes(len(targets))
	if err := s.spillBuffer(); err != nil {
		s.env.Failed(err)
		return nil, err
	}
	l := &Load{set: s, targets: slices.Clone(targets), base: s.Count(), memory: memory.Transactions.Account()}
	if granted := l.memory.Grow(int(bytes)) == nil; !granted {
		return nil, nil
	}
	ctx, l.cancel = context.WithCancel(ctx)
	for _, target := range targets {
		plan := s.plan(target.Space)
		plan.LoadedAfter = l.base
		if target.Unique && !plan.Private {
			plan.Stored = s.env.Newest
		}
		earlier := cmp.Or(s.spill.space(target.Space), &spilledSpace{})
		origin := bulk.Origin{Table: target.Table, Statement: statement}
		l.lanes = append(l.lanes, bulk.StartLane(ctx, plan, &earlier.List, s.spill.file, origin, int(runBytes)))
	}
	s.load = l
	return l, nil
}

// NextRow starts a row. It reports false if the load has ended, with its error if it failed.
func (l *Load) NextRow() (open bool, err error) {
	if l.set.load != l {
		return false, l.err
	}
	for _, lane := range l.lanes {
		if !lane.MakeRoom() || l.base+l.rows > maxWrites {
			return false, l.End()
		}
	}
	l.rows++
	return true, nil
}

// Add gives the present row its record in one of the targets. It copies its arguments.
func (l *Load) Add(target int, key []byte, rowID uint64, value []byte) {
	l.lanes[target].Add(l.rows, key, rowID, value)
}

// End makes the rows part of the transaction's writes, if it has not already. A key that was taken gives a
// *DuplicateError; the rows can then still be read, to describe it.
func (l *Load) End() error {
	if l.set.load == l {
		l.set.EndLoad()
	}
	return l.err
}

// EndLoad ends the open load, if any.
func (s *Set) EndLoad() {
	if s == nil || s.load == nil {
		return
	}
	l := s.load
	s.load = nil
	defer l.release()
	for _, lane := range l.lanes {
		lane.Close()
	}
	l.err = l.adopt()
	if l.err == nil {
		l.err = l.complete()
	}
	s.env.Failed(l.err)
	s.status.refusal = cmp.Or(s.status.refusal, l.err)
}

// endLoadOf ends the open load if a read of a space, up to a horizon, would see its rows.
func (s *Set) endLoadOf(space kv.SpaceID, horizon bulk.Seq) {
	l := s.load
	if l != nil && horizon > l.base && slices.ContainsFunc(l.targets, func(t Target) bool { return t.Space == space }) {
		s.EndLoad()
	}
}

// adopt waits for the lanes to spill all their records, and adds those to the transaction's.
func (l *Load) adopt() (err error) {
	for _, lane := range l.lanes {
		_, laneErr := lane.Wait()
		err = cmp.Or(err, laneErr)
	}
	if err != nil {
		return err
	}
	s := l.set
	s.buf.base += l.rows // the buffer has stayed empty
	s.status.changesRows = true
	for n, target := range l.targets {
		sections, _ := l.lanes[n].Wait()
		for _, section := range sections {
			section.UpTo = l.base + l.rows
			s.spill.addSection(target.Space, section)
			if target.Log != 0 {
				s.spill.addChanges(target.Log, section)
			}
		}
	}
	return nil
}

// complete checks each target for duplicates, and leaves its sstables ready for the commit.
func (l *Load) complete() error {
	for target, lane := range l.lanes {
		if sections, _ := lane.Wait(); len(sections) == 0 {
			continue
		}
		built, err := lane.Build()
		if errors.Is(err, bulk.ErrDuplicate) {
			return l.describeDuplicate(target, built.Duplicate)
		} else if err != nil {
			return err
		}
		l.set.spill.space(l.targets[target].Space).built = built.Tables
	}
	return nil
}

func (l *Load) describeDuplicate(target int, d bulk.Duplicate) error {
	e, err := l.set.spill.space(l.targets[target].Space).Find(d.Key, d.Seq)
	if e == nil {
		return cmp.Or(err, bulk.ErrDuplicate)
	}
	return &DuplicateError{Target: target, Row: uint64(d.Seq - l.base - 1), Record: e.Clone()}
}

// abandonLoad discards the open load, if any.
func (s *Set) abandonLoad() {
	l := s.load
	if l == nil {
		return
	}
	s.load, l.err = nil, errAbandoned
	l.cancel()
	for _, lane := range l.lanes {
		lane.Close()
		_, _ = lane.Wait()
	}
	l.release()
}

func (l *Load) release() {
	for _, lane := range l.lanes {
		lane.StopStreaming()
	}
	l.memory.Release()
	l.cancel()
}
