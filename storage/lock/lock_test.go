package lock

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// waitFor starts an Acquire that must block, and returns once it is in the queue.
func waitFor(ctx context.Context, o *Owner, tag Tag, mode Mode) <-chan error {
	result := make(chan error, 1)
	go func() { result <- o.Acquire(ctx, tag, mode, Block) }()
	for !slices.Contains(o.manager.Locks(), Info{tag, mode, o, false}) {
		runtime.Gosched()
	}
	return result
}

// The tables are those of the chapter "Explicit Locking" in PostgreSQL's manual.
func TestConflicts(t *testing.T) {
	tables := map[Mode][]string{
		AccessShare: {".......X", "......XX", "....XXXX", "...XXXXX", "..XX.XXX", "..XXXXXX", ".XXXXXXX", "XXXXXXXX"},
		ForKeyShare: {"...X", "..XX", ".XXX", "XXXX"},
	}
	for weakest, table := range tables {
		for i, line := range table {
			for j, cell := range line {
				var m Manager
				held, wanted := weakest+Mode(i), weakest+Mode(j)
				must(t, m.NewOwner().Acquire(t.Context(), Table(1), held, NoWait))
				err := m.NewOwner().Acquire(t.Context(), Table(1), wanted, NoWait)
				if errors.Is(err, ErrNotAvailable) != (cell == 'X') {
					t.Errorf("%v against %v: %v", wanted, held, err)
				}
			}
		}
	}
}

func TestReadersDoNotStarveAWriter(t *testing.T) {
	var m Manager
	reader, writer := m.NewOwner(), m.NewOwner()
	must(t, reader.Acquire(t.Context(), Table(1), AccessShare, Block))
	wrote := waitFor(t.Context(), writer, Table(1), AccessExclusive)
	wantError(t, m.NewOwner().Acquire(t.Context(), Table(1), AccessShare, NoWait), ErrNotAvailable)
	// A holder need not queue behind its own waiter.
	must(t, reader.Acquire(t.Context(), Table(1), RowExclusive, NoWait))
	reader.ReleaseTo(0)
	must(t, <-wrote)
}

func TestAbandonedWaitLetsOthersThrough(t *testing.T) {
	var m Manager
	must(t, m.NewOwner().Acquire(t.Context(), Table(1), AccessShare, Block))
	ctx, cancel := context.WithCancelCause(t.Context())
	wrote := waitFor(ctx, m.NewOwner(), Table(1), AccessExclusive)
	read := waitFor(t.Context(), m.NewOwner(), Table(1), AccessShare)
	cause := errors.New("cancelled by the user")
	cancel(cause)
	wantError(t, <-wrote, cause)
	must(t, <-read)

	impatient := m.NewOwner()
	impatient.Timeout = time.Nanosecond
	wantError(t, impatient.Acquire(t.Context(), Table(1), AccessExclusive, Block), ErrTimeout)
}

func TestDeadlockThroughASessionLock(t *testing.T) {
	var m Manager
	a, b := m.NewOwner(), m.NewOwner()
	advisory := Tag{Kind: KindAdvisory, A: 7}
	must(t, a.AcquireSession(t.Context(), advisory, Exclusive, Block))
	must(t, a.AcquireSession(t.Context(), advisory, Exclusive, Block))
	a.ReleaseTo(0)
	must(t, b.Acquire(t.Context(), Table(1), Exclusive, Block))
	got := waitFor(t.Context(), b, advisory, Share)
	wantError(t, a.Acquire(t.Context(), Table(1), Exclusive, Block), ErrDeadlock)
	if !a.ReleaseSession(advisory, Exclusive) || len(got) > 0 {
		t.Fatal("a lock taken twice must be released twice")
	}
	a.ReleaseSession(advisory, Exclusive)
	must(t, <-got)
	if a.ReleaseSession(advisory, Exclusive) {
		t.Fatal("released a lock that was not held")
	}
}

func TestQueueOrderAloneIsNoDeadlock(t *testing.T) {
	var m Manager
	a, b, c := m.NewOwner(), m.NewOwner(), m.NewOwner()
	must(t, a.Acquire(t.Context(), Table(1), Share, Block))
	must(t, c.Acquire(t.Context(), Table(2), Exclusive, Block))
	bGot := waitFor(t.Context(), b, Table(1), Exclusive)
	cGot := waitFor(t.Context(), c, Table(1), Share)
	aGot := waitFor(t.Context(), a, Table(2), Exclusive)
	must(t, <-cGot)
	c.ReleaseTo(0)
	must(t, <-aGot)
	a.ReleaseTo(0)
	must(t, <-bGot)
}

func TestReleaseToKeepsEarlierModes(t *testing.T) {
	var m Manager
	o := m.NewOwner()
	must(t, o.Acquire(t.Context(), Table(1), AccessShare, Block))
	mark := o.Mark()
	must(t, o.Acquire(t.Context(), Table(1), AccessShare, Block))
	must(t, o.Acquire(t.Context(), Table(1), AccessExclusive, Block))
	o.ReleaseTo(mark)
	if got := m.Locks(); !slices.Equal(got, []Info{{Table(1), AccessShare, o, true}}) {
		t.Fatalf("left %v", got)
	}
}

// Owners that lock in random orders must all finish, and exclusive locks must exclude.
func TestRandomOrders(t *testing.T) {
	var m Manager
	var guarded, increments [5]int
	var mu sync.Mutex
	var wg sync.WaitGroup
	for seed := range uint64(8) {
		wg.Go(func() {
			r, o := rand.New(rand.NewPCG(seed, 0)), m.NewOwner()
			for range 2000 {
				i, mode := r.IntN(len(guarded)), []Mode{Share, Exclusive}[r.IntN(2)]
				err := o.Acquire(t.Context(), Table(uint64(i)), mode, Block)
				if err == nil && mode == Exclusive {
					before := guarded[i]
					runtime.Gosched()
					guarded[i] = before + 1
					mu.Lock()
					increments[i]++
					mu.Unlock()
				}
				if err != nil || r.IntN(3) == 0 {
					o.ReleaseTo(0)
				}
			}
			o.ReleaseTo(0)
		})
	}
	wg.Wait()
	if guarded != increments || len(m.Locks()) != 0 {
		t.Fatalf("counted %v, want %v; left %v", guarded, increments, m.Locks())
	}
}
