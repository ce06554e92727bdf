package sql

import (
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// keptMemory is what a session keeps from one message to the next: prepared statements, named
// portals, variables and settings. It comes out of the queries' budget. As it may be kept for good,
// one session gets only a quarter of that.
type keptMemory struct {
	bytes       int
	reservation exec.Reservation
	// settings is the share of the session's settings.
	settings int
}

// leastKeptBytes leaves room for a few cursors under the least of budgets.
const leastKeptBytes = 8 << 20

// resize changes one thing's share, or fails and changes nothing.
func (k *keptMemory) resize(share *int, bytes int) error {
	if err := k.check(bytes - *share); err != nil {
		return err
	}
	if err := k.reservation.Keep(bytes - *share); err != nil {
		return err
	}
	return k.count(share, bytes)
}

// count is resize for a portal, whose run draws on the budget by itself but for its first step.
func (k *keptMemory) count(share *int, bytes int) error {
	if err := k.check(bytes - *share); err != nil {
		return err
	}
	k.bytes, *share = k.bytes+bytes-*share, bytes
	return nil
}

func (k *keptMemory) check(more int) error {
	if limit := max(valuesize.Limit()/2, leastKeptBytes); more > 0 && k.bytes+more > limit {
		return pgerr.New(pgerr.OutOfMemory, "out of memory").
			WithDetail("A session's prepared statements, cursors, variables and settings may take %d MB, which is a quarter of --max-query-memory.", limit>>20).
			WithHint("DEALLOCATE, CLOSE, UNSET or RESET some of them.")
	}
	return nil
}

func (k *keptMemory) release(share *int) { _ = k.resize(share, 0) } // shrinking cannot fail

// bytes estimates what a described statement holds: its text, its tree and its plan.
func (st *statement) bytes() int {
	const leastBytes = 2 << 10
	if st.source == nil {
		return leastBytes + len(st.text)
	}
	return leastBytes + len(st.text) + st.source.ParseBytes()
}

// reweighSettings gives back what a RESET or the end of a transaction has freed, if that may be much.
func (s *Session) reweighSettings() {
	const littleBytes = 64 << 10
	if s.kept.settings > littleBytes {
		_ = s.kept.resize(&s.kept.settings, min(s.settings.Bytes(), s.kept.settings)) // shrinking cannot fail
	}
}

// weighPortal charges for a portal as it now stands, if it has a name. The unnamed one is replaced
// by the next.
func (s *Session) weighPortal(p *portal) error {
	if !p.named || p.name == "" {
		return nil
	}
	bytes := p.statement.bytes() + p.rows.memory.Unreserved()
	for _, arg := range p.args {
		bytes += arg.Bytes()
	}
	if p.program != nil {
		bytes += p.program.Unreserved()
	}
	return s.kept.count(&p.keptBytes, bytes)
}
