package lock

import (
	"errors"
	"maps"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/freshetdb/freshet/internal/memory"
)

func row(id int) Tag { return Tag{KindRow, 1, uint64(id)} }

// largeOwner has taken so many locks that its next rows go into sets.
func largeOwner(t *testing.T, m *Manager) *Owner {
	o := m.NewOwner()
	t.Cleanup(func() { o.ReleaseTo(0) })
	fill(t, o)
	return o
}

func fill(t *testing.T, o *Owner) {
	for n := range uint64(maxSingleLocks) {
		if err := o.Acquire(t.Context(), Table(n), AccessShare, NoWait); err != nil {
			t.Error(err)
		}
	}
}

// escalate locks rows that are far apart, and far from those that the tests name.
func escalate(t *testing.T, o *Owner, mode Mode) {
	for id := 1 << 30; id == 1<<30 || !o.sets[setName{KindRow, 1, mode}].all; id += wordBits {
		must(t, o.Acquire(t.Context(), row(id), mode, NoWait))
	}
}

func isFree(t *testing.T, m *Manager, tag Tag, mode Mode) bool {
	o := m.NewOwner()
	defer o.ReleaseTo(0)
	return o.Acquire(t.Context(), tag, mode, NoWait) == nil
}

func waitAtGate(t *testing.T, o *Owner, tag Tag, mode Mode) <-chan error {
	result := make(chan error, 1)
	go func() { result <- o.Acquire(t.Context(), tag, mode, Block) }()
	for len(o.manager.Blockers(o.ID)) == 0 {
		runtime.Gosched()
	}
	return result
}

func TestSetsHoldExactlyWhatSavepointsLeave(t *testing.T) {
	type savepoint struct {
		mark Mark
		held map[int]Mode
	}
	const rows = 3 * wordBits
	var m Manager
	o, random := largeOwner(t, &m), rand.New(rand.NewPCG(1, 0))
	held, savepoints := map[int]Mode{}, []savepoint{{o.Mark(), map[int]Mode{}}}
	for range 2000 {
		switch random.IntN(12) {
		case 0:
			savepoints = append(savepoints, savepoint{o.Mark(), maps.Clone(held)})
		case 1:
			savepoints = savepoints[:len(savepoints)-random.IntN(min(len(savepoints), 2))]
			o.ReleaseTo(savepoints[len(savepoints)-1].mark)
			held = maps.Clone(savepoints[len(savepoints)-1].held)
		default:
			id, mode := random.IntN(rows), ForKeyShare+Mode(random.IntN(4))
			must(t, o.Acquire(t.Context(), row(id), mode, NoWait))
			held[id] = max(held[id], mode)
		}
		for id := range rows {
			mode := ForKeyShare + Mode(random.IntN(4))
			if isFree(t, &m, row(id), mode) != (conflicts[mode]&held[id].set() == 0) {
				t.Fatalf("%v on row %d, which is held in %v", mode, id, held[id])
			}
		}
	}
	o.ReleaseTo(0)
	if o.bytes != 0 || len(m.Locks()) > 0 || memory.Transactions.Used() != 0 {
		t.Errorf("%d bytes and %d locks are left", o.bytes, len(m.Locks()))
	}
}

func TestARollbackWakesThoseWhoWaitForASet(t *testing.T) {
	var m Manager
	large, small := largeOwner(t, &m), m.NewOwner()
	small.ID = 1
	must(t, large.Acquire(t.Context(), row(1), ForUpdate, NoWait))
	mark := large.Mark()
	must(t, large.Acquire(t.Context(), row(2), ForUpdate, NoWait))
	result := waitAtGate(t, small, row(2), ForShare)
	large.ReleaseTo(mark)
	must(t, <-result)
	wantError(t, large.Acquire(t.Context(), row(2), ForUpdate, NoWait), ErrNotAvailable)
}

func TestEscalationLeavesOthersTheirLocks(t *testing.T) {
	m := Manager{SetBytes: 1 << 10}
	large, rival, small := largeOwner(t, &m), largeOwner(t, &m), m.NewOwner()
	must(t, small.Acquire(t.Context(), row(1), ForNoKeyUpdate, NoWait))
	must(t, rival.Acquire(t.Context(), row(2), ForNoKeyUpdate, NoWait))
	mark := large.Mark()
	escalate(t, large, ForNoKeyUpdate)
	for id, holder := range map[int]*Owner{1: small, 2: rival} {
		wantError(t, large.Acquire(t.Context(), row(id), ForNoKeyUpdate, NoWait), ErrNotAvailable)
		must(t, holder.Acquire(t.Context(), row(id), ForNoKeyUpdate, NoWait))
		wantError(t, holder.Acquire(t.Context(), row(3), ForNoKeyUpdate, NoWait), ErrNotAvailable)
	}
	if !isFree(t, &m, row(3), ForKeyShare) || !isFree(t, &m, Tag{KindRow, 1 + stripes, 3}, ForUpdate) {
		t.Error("escalation took another mode or another space")
	}
	large.ReleaseTo(mark)
	must(t, small.Acquire(t.Context(), row(3), ForNoKeyUpdate, NoWait))
}

func TestADeadlockSparesEscalatedLocks(t *testing.T) {
	m := Manager{SetBytes: 1 << 10}
	large, small := largeOwner(t, &m), m.NewOwner()
	small.ID = 1
	must(t, small.Acquire(t.Context(), row(1), ForUpdate, NoWait))
	escalate(t, large, ForUpdate)
	victim := waitAtGate(t, small, row(2), ForUpdate)
	survivor := make(chan error)
	go func() { survivor <- large.Acquire(t.Context(), row(1), ForUpdate, Block) }()
	wantError(t, <-victim, ErrDeadlock)
	small.ReleaseTo(0)
	must(t, <-survivor)
}

func TestLocksThatDoNotFitAreRefused(t *testing.T) {
	defer memory.Transactions.SetLimit(memory.Transactions.SetLimit(1 << 20))
	var m Manager
	o := m.NewOwner()
	defer o.ReleaseTo(0)
	for id := range 1 << 20 {
		must(t, o.Acquire(t.Context(), row(id*wordBits), ForUpdate, NoWait))
	}
	var err error
	for n := uint64(0); err == nil; n++ {
		err = o.Acquire(t.Context(), Tag{KindAdvisory, 0, n}, Exclusive, NoWait)
	}
	if _, refused := errors.AsType[*memory.Refusal](err); !refused {
		t.Fatal(err)
	}
}

// Owners of every size lock rows in no order. No row may have two holders, and nobody may wait for ever.
func TestSetsExcludeUnderContention(t *testing.T) {
	m := Manager{SetBytes: 4 * wordBytes}
	var holders [8 * wordBits]atomic.Pointer[Owner]
	var working sync.WaitGroup
	for seed := range uint64(6) {
		working.Go(func() {
			o, random := m.NewOwner(), rand.New(rand.NewPCG(seed, 0))
			for range 60 {
				if seed%3 != 0 {
					fill(t, o)
				}
				var taken []int
				for range random.IntN(40) {
					id := random.IntN(len(holders))
					if err := o.Acquire(t.Context(), row(id), ForUpdate, Block); err != nil {
						break
					}
					if other := holders[id].Swap(o); other != nil && other != o {
						t.Errorf("row %d has two holders", id)
					}
					taken = append(taken, id)
					runtime.Gosched()
				}
				for _, id := range taken {
					holders[id].Store(nil)
				}
				o.ReleaseTo(0)
			}
		})
	}
	working.Wait()
}
