// Package streamtest has what tests of the change log's consumers need: a clock that moves only
// when told to, and a webhook receiver.
package streamtest

import (
	"sync"
	"time"
)

// Clock is a follow.Clock that a test moves by hand.
type Clock struct {
	mu     sync.Mutex
	now    time.Time
	alarms map[*alarm]bool
}

type alarm struct {
	at   time.Time
	ring func()
}

// NewClock makes a clock that stands at 2030-01-01 00:00:00 UTC.
func NewClock() *Clock {
	return &Clock{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), alarms: map[*alarm]bool{}}
}

// Now implements follow.Clock.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// At implements follow.Clock.
func (c *Clock) At(t time.Time, f func()) (stop func()) {
	a := &alarm{t, f}
	c.mu.Lock()
	c.alarms[a] = true
	c.mu.Unlock()
	c.Advance(0)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.alarms, a)
	}
}

// Advance moves the clock on, and wakes whoever is due.
func (c *Clock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
	for a := range c.alarms {
		if !a.at.After(c.now) {
			delete(c.alarms, a)
			a.ring()
		}
	}
}

// NextAlarm is how long it is until someone is due. It reports false if nobody is waiting for a time.
func (c *Clock) NextAlarm() (soonest time.Duration, set bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for a := range c.alarms {
		if wait := a.at.Sub(c.now); !set || wait < soonest {
			soonest, set = wait, true
		}
	}
	return soonest, set
}

// Hurry is a follow.Clock on which every wait is a hundred times shorter, for tests that sit through
// many retries and do not care when they come.
type Hurry struct{}

// Now implements follow.Clock.
func (Hurry) Now() time.Time { return time.Now() }

// At implements follow.Clock.
func (Hurry) At(t time.Time, f func()) (stop func()) {
	timer := time.AfterFunc(time.Until(t)/100, f)
	return func() { timer.Stop() }
}
