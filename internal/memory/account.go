package memory

import (
	"context"
	"time"
)

// patience is how long a queue may stand still before those in it give up.
const patience = 10 * time.Second

// Account is what one user of a pool holds. It is for one goroutine at a time, and must not be
// copied while it holds anything.
type Account struct {
	pool *Pool
	// held is what is in use, and reserved the whole steps of that which the pool has granted.
	held, reserved int
}

// Account opens an empty account, which the caller must Release.
func (p *Pool) Account() Account { return Account{pool: p} }

// Grow adds to the account, or fails with a [Refusal] and adds nothing. It cannot fail if bytes is
// negative. No one account gets the last eighth of its pool, so that other work carries on beside
// some that is about to fail.
func (a *Account) Grow(bytes int) error { return a.grow(bytes, usual).orNil() }

// Overdraw is Grow that may pass the limits by some way. It is for memory that is soon given back, as
// by an operator that spills once it sees that nothing is free.
func (a *Account) Overdraw(bytes int) error { return a.grow(bytes, urgent).orNil() }

// GrowIfFree is Grow for a cache, for which no other cache gives way.
func (a *Account) GrowIfFree(bytes int) bool { return a.grow(bytes, optional) == nil }

// need says how much a request matters.
type need uint8

const (
	optional need = iota
	usual
	urgent
)

func (a *Account) grow(bytes int, need need) *Refusal {
	held := a.held + bytes
	if held < a.reserved || held >= a.reserved+a.pool.step {
		if refusal := a.reserve(held-held%a.pool.step, need); refusal != nil {
			return refusal
		}
	}
	a.held = held
	return nil
}

func (a *Account) reserve(reserved int, need need) *Refusal {
	more := int64(reserved - a.reserved)
	if more <= 0 {
		a.pool.give(-more)
		a.reserved = reserved
		return nil
	}
	r, limit := request{bytes: more, evicts: need != optional}, a.pool.Limit()
	switch {
	case need == urgent:
		r.overdraft = max(limit/4*3, 16*a.pool.allowance)
	case need == optional:
	case int64(reserved) <= a.pool.allowance:
		r.overdraft = max(limit/4, 4*a.pool.allowance)
	case int64(reserved) > limit-limit/8:
		return &Refusal{pool: a.pool, hopeless: true}
	}
	if refuser := a.pool.take(r); refuser != nil {
		return &Refusal{pool: refuser}
	}
	a.reserved = reserved
	return nil
}

// Await is Grow that waits for others to give memory back, for as long as ctx lasts. To avoid a
// deadlock, wait only with little in hand. It fails at once if the pool could never grant so much.
func (a *Account) Await(ctx context.Context, bytes int) error { return a.wait(ctx, bytes, false) }

// Queue is Await for whoever holds locks, or waits behind work that may never end. It gives up, with
// the refusal, once the pool has served nobody who waited for a long while.
func (a *Account) Queue(ctx context.Context, bytes int) error { return a.wait(ctx, bytes, true) }

func (a *Account) wait(ctx context.Context, bytes int, givesUp bool) error {
	if a.grow(bytes, usual) == nil {
		return nil
	}
	root := a.pool.root()
	root.waiters.Add(1)
	defer root.waiters.Add(-1)
	var looks <-chan time.Time
	if givesUp {
		looks = time.Tick(patience)
	}
	for served := a.pool.served.Load(); ; {
		freed := root.nextFreed()
		refusal := a.grow(bytes, usual)
		if refusal == nil {
			a.pool.served.Add(1)
			return nil
		}
		if refusal.hopeless {
			return refusal
		}
		select {
		case <-freed:
		case <-looks:
			if a.pool.served.Load() == served {
				return refusal
			}
			served = a.pool.served.Load()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Shrink gives some of the account back.
func (a *Account) Shrink(bytes int) { _ = a.grow(-bytes, usual) }

// Resize is Grow or Shrink, to a total.
func (a *Account) Resize(bytes int) error { return a.Grow(bytes - a.held) }

// Release gives everything back. The account may then be used again.
func (a *Account) Release() {
	if a.held > 0 {
		a.Shrink(a.held)
	}
}

// Held is what the account holds.
func (a *Account) Held() int { return a.held }
