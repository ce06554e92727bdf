package upkeep

import (
	"time"

	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
)

const (
	// clockHorizon bounds the wait for a crossing, which a jump of the local time could otherwise hide.
	clockHorizon = time.Minute
	// clockPause lets crossings that come thick and fast share a step.
	clockPause = 20 * time.Millisecond
	// roundRows is what a round costs a step, beside its rows.
	roundRows = 4
)

// advance passes the next rows of a load, the next commits and the time through the circuit.
func (s *step) advance() error {
	if s.Scan != nil {
		if loaded, err := s.load(); !loaded || err != nil {
			return s.pause(err)
		}
	}
	if err := s.forgive(); err != nil {
		return err
	}
	if err := s.openTails(); err != nil {
		return err
	}
	for {
		if !s.Unfinished {
			next := s.nextCommit()
			if next == nil {
				return s.reachPresent()
			}
			if begun, err := s.beginCommit(next); !begun || err != nil {
				return err
			}
		}
		if whole, err := s.feedCommit(); !whole || err != nil {
			return s.pause(err)
		}
		s.Unfinished, s.unsettled = false, true
		// Once a round has outgrown a step, more commits could put its end off for ever.
		if s.exact || s.Pending.Space != 0 && s.Failure == nil {
			if err := s.endRound(); err != nil {
				return err
			}
		}
	}
}

// pause ends a step in the middle of a round, unless it has failed.
func (s *step) pause(failure error) error {
	if failure != nil {
		return failure
	}
	return s.circuit.Pause()
}

func (s *step) endRound() error {
	s.spend(roundRows, 0)
	if err := s.circuit.Settle(); err != nil {
		return err
	}
	fault, err := s.circuit.Fault()
	if err != nil {
		return err
	}
	return s.publish(fault)
}

func (s *step) forgive() error {
	if s.Skips == s.spec.Skips || s.Unfinished {
		return nil
	}
	s.Skips = s.spec.Skips
	if err := s.circuit.Forgive(); err != nil {
		return err
	}
	return s.endRound()
}

// beginCommit starts the round of a change's commit, unless the step has done enough.
func (s *step) beginCommit(next *changelog.Change) (begun bool, err error) {
	if reached, err := s.passCrossings(next.Time); !reached || err != nil {
		return false, err
	}
	if s.hasSpent(1) {
		return false, s.settle()
	}
	s.Commit, s.Unfinished = next.Position, true
	s.withhold(next.Time)
	return true, s.setClock(next.Time)
}

func (s *step) settle() error {
	if !s.unsettled {
		return nil
	}
	return s.endRound()
}

// setClock never turns the clock back.
func (s *step) setClock(to time.Time) error {
	if to.After(s.Clock) {
		s.Clock = to
	}
	return s.circuit.SetClock(s.Clock)
}

// passCrossings gives each crossing before a time a round, if the target wants that.
func (s *step) passCrossings(until time.Time) (reached bool, _ error) {
	until = until.Truncate(time.Microsecond)
	for s.exact && s.circuit.HasClock() && s.Clock.Before(until) {
		next, err := s.circuit.NextCrossing(s.Clock, until)
		if err != nil || !next.Before(until) {
			return true, err
		}
		if s.Due = next; s.hasSpent(1) {
			return false, nil
		}
		if err := s.setClock(next); err != nil {
			return false, err
		}
		if err := s.endRound(); err != nil {
			return false, err
		}
	}
	return true, nil
}

// reachPresent follows the last commit with the time since.
func (s *step) reachPresent() error {
	now := s.now()
	if s.circuit.HasClock() {
		if reached, err := s.passCrossings(now); !reached || err != nil {
			return err
		}
		if err := s.setClock(now); err != nil {
			return err
		}
	}
	if s.unsettled || s.circuit.HasClock() || s.Failure != nil {
		if err := s.endRound(); err != nil {
			return err
		}
	}
	if s.circuit.HasClock() {
		next, err := s.circuit.NextCrossing(s.Clock, s.Clock.Add(clockHorizon))
		if err != nil {
			return err
		}
		s.Due = s.Clock.Add(max(next.Sub(s.Clock), clockPause))
	}
	return s.catchUp()
}

// feedCommit goes on with the commit that has been begun, and reports whether it has fed all of it.
func (s *step) feedCommit() (whole bool, _ error) {
	logs := 0
	for _, t := range s.tails {
		if t.isAt(s.Commit) {
			logs++
		}
	}
	for _, t := range s.tails {
		// A table that is itself kept up has a statement for each of its own rounds.
		hasRounds := s.exact && logs == 1 && t.table.Stored().ContentKeyed
		for t.isAt(s.Commit) {
			endsRound := hasRounds && t.head.EndsStatement && !t.head.EndsCommit
			if fed, err := s.feedChange(t); !fed || err != nil {
				return false, err
			}
			if !endsRound {
				continue
			}
			if err := s.endRound(); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

// feedChange feeds the next change of a log and moves past it, unless the step has done enough.
func (s *step) feedChange(t *tail) (fed bool, err error) {
	if s.hasSpent(2) {
		return false, nil
	}
	change := t.head
	s.txnID = change.TxnID
	if change.Op == changelog.OpTruncate {
		gone := s.view.Scan(change.Space, kv.Span{Start: t.place.Key}, kv.Forward)
		if t.place.Key, err = s.feedRows(t.table.ID, gone, -1, 2); t.place.Key != nil || err != nil {
			return false, err
		}
		return true, t.next()
	}
	s.batch.Read++
	s.spend(1, len(change.Before)+len(change.After))
	if change.Op != changelog.OpInsert {
		err = s.circuit.Feed(t.table.ID, change.Before, -1)
	}
	if change.Op != changelog.OpDelete && err == nil {
		err = s.circuit.Feed(t.table.ID, change.After, 1)
	}
	if err != nil {
		return false, err
	}
	return true, t.next()
}
