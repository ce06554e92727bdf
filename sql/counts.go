package sql

import "sync/atomic"

// Counts are an engine's figures: the clients that it has now, and what they have done since it opened.
type Counts struct {
	Sessions                   int
	Statements, Errors, Panics uint64
}

type counters struct{ statements, errors, panics atomic.Uint64 }

// Counts reads the figures.
func (e *Engine) Counts() Counts {
	e.mu.Lock()
	defer e.mu.Unlock()
	return Counts{len(e.sessions), e.counters.statements.Load(), e.counters.errors.Load(), e.counters.panics.Load()}
}
