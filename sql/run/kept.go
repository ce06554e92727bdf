package run

import (
	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Kept is the memory of what lasts from one message to the next: prepared statements, named portals,
// variables and settings. It comes out of the queries' budget. As it may be kept for good, one runner
// gets only a quarter of that.
type Kept struct {
	bytes  int
	memory memory.Account
}

// leastKeptBytes leaves room for a few cursors under the least of budgets.
const leastKeptBytes = 8 << 20

// Resize changes one thing's share, or fails and changes nothing.
func (k *Kept) Resize(share *int, bytes int) error {
	if err := k.check(bytes - *share); err != nil {
		return err
	}
	if err := k.memory.Grow(bytes - *share); err != nil {
		return err
	}
	return k.Count(share, bytes)
}

// Count is Resize for a portal, whose run draws on the budget by itself.
func (k *Kept) Count(share *int, bytes int) error {
	if err := k.check(bytes - *share); err != nil {
		return err
	}
	k.bytes, *share = k.bytes+bytes-*share, bytes
	return nil
}

func (k *Kept) check(more int) error {
	if limit := max(valuesize.Limit()/2, leastKeptBytes); more > 0 && k.bytes+more > limit {
		return pgerr.New(pgerr.OutOfMemory, "out of memory").
			WithDetail("A session's prepared statements, cursors, variables and settings may take %d MB, "+
				"which is a quarter of --max-query-memory.", limit>>20).
			WithHint("DEALLOCATE, CLOSE, UNSET or RESET some of them.")
	}
	return nil
}

// Release gives a share back.
func (k *Kept) Release(share *int) { _ = k.Resize(share, 0) } // shrinking cannot fail
