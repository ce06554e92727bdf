package server

import (
	"context"
	"errors"
	"hash/maphash"
	"net/netip"
	"sync"
	"time"

	"github.com/freshetdb/freshet/streams/follow"
)

const (
	// After freeFailures, each wrong password makes the address's next attempt wait, twice as long each time.
	freeFailures  = 4
	shortestPause = 100 * time.Millisecond
	longestPause  = time.Second
	// forgiveAfter is the time without a failure after which an address starts afresh.
	forgiveAfter  = 10 * time.Minute
	throttleSlots = 1 << 14
)

var errTooManyFailures = errors.New("too many wrong passwords have come from this address")

// throttle slows the guessing of passwords. The attempts of one address are judged one at a time, so many at once gain
// nothing. A right password waits its turn too, or a guesser would take any wait for a refusal. It forgives nothing,
// or the owner of one role could guess at the others.
//
// Addresses are hashed to a fixed number of slots, so that no flood can grow the table or push a guesser out of it.
// Those that meet in a slot share its pauses.
type throttle struct {
	clock follow.Clock
	seed  maphash.Seed
	slots []throttleSlot
}

type throttleSlot struct {
	mu          sync.Mutex
	failures    int
	lastFailure time.Time
}

func newThrottle(clock follow.Clock) *throttle {
	return &throttle{clock: clock, seed: maphash.MakeSeed(), slots: make([]throttleSlot, throttleSlots)}
}

// judge calls verify, which tells whether a password is right, in the turn of the client at a HOST:PORT. It gives
// errTooManyFailures if ctx ends before that.
func (t *throttle) judge(ctx context.Context, from string, verify func() bool) (right bool, err error) {
	slot := t.slotOf(from)
	for {
		right, pause := slot.try(t.clock, verify)
		if pause == 0 {
			return right, nil
		}
		due := make(chan struct{})
		stop := t.clock.At(t.clock.Now().Add(pause), func() { close(due) })
		select {
		case <-due:
		case <-ctx.Done():
			stop()
			return false, errTooManyFailures
		}
	}
}

// slotOf takes an IPv6 network for one address, as one machine may use any of its addresses.
func (t *throttle) slotOf(hostPort string) *throttleSlot {
	const networkBits = 64
	client, _ := netip.ParseAddrPort(hostPort)
	address := client.Addr().Unmap()
	if address.Is6() {
		network, _ := address.Prefix(networkBits)
		address = network.Addr()
	}
	return &t.slots[maphash.Comparable(t.seed, address)%throttleSlots]
}

// try calls verify, or else returns how long it is until the next attempt's turn.
func (s *throttleSlot) try(clock follow.Clock, verify func() bool) (right bool, pause time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	quiet := clock.Now().Sub(s.lastFailure)
	if quiet > forgiveAfter {
		s.failures = 0
	}
	if due := pauseAfter(s.failures); due > 0 && quiet < due {
		return false, due - quiet
	}
	if verify() {
		return true, 0
	}
	s.failures++
	s.lastFailure = clock.Now()
	return false, 0
}

func pauseAfter(failures int) time.Duration {
	const mostDoublings = 16
	if failures <= freeFailures {
		return 0
	}
	return min(shortestPause<<min(failures-freeFailures-1, mostDoublings), longestPause)
}
