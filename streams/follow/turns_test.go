package follow

import (
	"context"
	"slices"
	"testing"
	"time"
)

// rota is turns with one slot, whose timers go off when the test says.
type rota struct {
	*turns
	alarm    func()
	patience time.Duration
}

func newRota() *rota {
	r := &rota{turns: newTurns(2)}
	r.after = func(d time.Duration, f func()) { r.patience, r.alarm = d, f }
	return r
}

func (r *rota) ask(q queue) *turn {
	t := &turn{granted: make(signal, 1)}
	r.queues[q] = append(r.queues[q], t)
	r.admit()
	return t
}

func expectHolders(t *testing.T, all []*turn, want ...int) {
	t.Helper()
	var got []int
	for i, turn := range all {
		if turn.held {
			got = append(got, i)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("turns %v are held, and not %v", got, want)
	}
}

func TestNeitherQueueStarvesTheOther(t *testing.T) {
	r := newRota()
	all := []*turn{r.ask(backlogged), r.ask(backlogged), r.ask(backlogged), r.ask(justWoken), r.ask(justWoken)}
	for _, next := range []int{0, 3, 1, 4, 2} {
		expectHolders(t, all, next)
		r.give(all[next])
	}
}

func TestAStuckTurnIsOvertaken(t *testing.T) {
	r := newRota()
	all := []*turn{r.ask(justWoken), r.ask(justWoken), r.ask(justWoken), r.ask(justWoken)}
	r.alarm()
	expectHolders(t, all, 0, 1)
	if r.patience != 2*minPatience {
		t.Errorf("the patience with one turn overdue is %v", r.patience)
	}
	r.give(all[1])
	r.alarm() // a turn has begun since it was set
	expectHolders(t, all, 0, 2)
	r.give(all[0])
	expectHolders(t, all, 2)
}

func TestACancelledTaskLeavesTheQueue(t *testing.T) {
	r := newRota()
	first := r.ask(justWoken)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.take(ctx, &turn{granted: make(signal, 1)}, justWoken); err == nil {
		t.Fatal("it got a turn")
	}
	r.give(first)
	if !r.free() {
		t.Error("the slot is taken")
	}
}
