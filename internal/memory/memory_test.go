package memory

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

const mb = 1 << 20

// tree has two pools of 8 MB beneath one of 10.
func tree() (root, left, right *Pool) {
	root = &Pool{flag: "--root", step: mb}
	left, right = root.divide("", "--left", mb), root.divide("", "--right", mb)
	root.SetLimit(10 * mb)
	left.SetLimit(8 * mb)
	right.SetLimit(8 * mb)
	return root, left, right
}

func requireRefusal(t *testing.T, err error, flag string) {
	t.Helper()
	if _, refused := errors.AsType[*Refusal](err); !refused || !strings.Contains(err.Error(), flag) {
		t.Fatalf("want a refusal that names %s, got %v", flag, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryLimitOnTheWayToTheRootHolds(t *testing.T) {
	root, left, right := tree()
	a, b, c := left.Account(), left.Account(), right.Account()
	requireRefusal(t, a.Grow(8*mb), "--left")
	must(t, a.Grow(7*mb))
	requireRefusal(t, b.Grow(2*mb), "--left")
	requireRefusal(t, c.Grow(4*mb), "--root")
	must(t, c.Grow(3*mb))
	must(t, b.Grow(mb-1)) // the first step is free
	if root.Used() != 10*mb || left.Free() != 0 {
		t.Errorf("%d used, %d free", root.Used(), left.Free())
	}
	a.Release()
	b.Release()
	must(t, c.Resize(mb+1))
	if root.Used() != mb || left.Used() != 0 || c.Held() != mb+1 {
		t.Errorf("%d used, %d of it on the left, %d held", root.Used(), left.Used(), c.Held())
	}
}

func TestACacheGivesWay(t *testing.T) {
	root, left, right := tree()
	cached, work := left.Account(), right.Account()
	must(t, cached.Grow(7*mb))
	remove := root.AddCache(func(bytes int64) { cached.Shrink(int(bytes)) })
	must(t, work.Grow(5*mb))
	if cached.Held() != 5*mb {
		t.Errorf("the cache holds %d", cached.Held())
	}
	remove()
	requireRefusal(t, work.Grow(mb), "--root")
}

func TestAwaitEndsWithRoomOrWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, left, right := tree()
		holder, waiter := left.Account(), right.Account()
		must(t, holder.Grow(7*mb))
		requireRefusal(t, waiter.Await(t.Context(), 8*mb), "--right")

		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- waiter.Await(ctx, 5*mb) }()
		synctest.Wait()
		cancel()
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}

		go func() { done <- waiter.Await(t.Context(), 5*mb) }()
		synctest.Wait()
		holder.Release()
		must(t, <-done)
	})
}

func TestModestAndUrgentWorkMayOverdrawSoFar(t *testing.T) {
	pool := &Pool{flag: "--pool", step: mb, allowance: mb}
	pool.SetLimit(32 * mb)
	large, other := pool.Account(), pool.Account()
	must(t, large.Grow(28*mb))
	must(t, other.Grow(4*mb))
	requireRefusal(t, other.Grow(mb), "--pool")
	for range 8 {
		must(t, new(pool.Account()).Grow(mb))
	}
	requireRefusal(t, new(pool.Account()).Grow(mb), "--pool")
	must(t, large.Overdraw(16*mb))
	requireRefusal(t, large.Overdraw(mb), "--pool")
}

func TestAQueueGivesUpOnlyWhenItStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, left, _ := tree()
		holder := left.Account()
		must(t, holder.Grow(7*mb))
		done := make(chan error)
		for range 3 {
			go func() { done <- new(left.Account()).Queue(t.Context(), 3*mb) }()
		}
		for range 2 {
			time.Sleep(patience * 3 / 4)
			holder.Shrink(3 * mb)
			must(t, <-done)
		}
		requireRefusal(t, <-done, "--left")
	})
}
