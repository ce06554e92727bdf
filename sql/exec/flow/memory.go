package flow

import (
	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/segment"
)

const (
	// neverSpillBytes is too little to be worth a file.
	neverSpillBytes = 256 << 10
	// A run whose operators hold more than largeBytes needs a workspace. While memory is short it does past
	// smallBytes, so that hundreds which wait for one hold little.
	smallBytes, largeBytes = 16 << 10, 128 << 10
	// An account may overdraw the budget up to modestBytes, even if its operator cannot spill.
	modestBytes = 1 << 20
)

// ShouldSpill reports whether an operator that holds so many bytes has had its share: half as much
// as is still free. One operator alone so takes a third of the budget, the next a third of the
// rest, and there is always room for a hash table to double and for other queries to start.
func ShouldSpill(bytes int) bool {
	return int64(bytes) > min(neverSpillBytes, memory.Queries.Limit()/64) && int64(bytes) > memory.Queries.Free()/2
}

// Account is the memory that one operator holds.
//
// Rows exist before they are charged for, and other queries may spend the budget at any moment. So
// an operator that is able to spill overdraws, and then finds that it should.
type Account struct {
	Run   *Run
	Bytes int
	// canSpill is nil if the operator never can.
	canSpill func() bool
	// streams marks the memory of a batch in passing, which needs no workspace.
	streams bool
}

// Account opens an operator's account, which is emptied at the end of each run.
func (b Builder) Account(canSpill func() bool) *Account {
	a := &Account{Run: b.Run, canSpill: canSpill}
	b.Run.accounts = append(b.Run.accounts, a)
	return a
}

// StreamingAccount is Account for a batch in passing.
func (b Builder) StreamingAccount() *Account {
	a := b.Account(nil)
	a.streams = true
	return a
}

// Always is the canSpill of an operator that always can.
func Always() bool { return true }

// Grow fails when the budget is spent.
func (a *Account) Grow(bytes int) error {
	r := a.Run
	charge := (*memory.Account).Grow
	if a.Bytes+bytes <= modestBytes || r.isWorker || a.canSpill != nil && a.canSpill() {
		charge = (*memory.Account).Overdraw
	}
	if err := charge(r.memory, bytes); err != nil {
		return err
	}
	a.Bytes += bytes
	r.handledBytes = max(r.handledBytes, r.memory.Held())
	if bytes > 0 && !a.streams && needsWorkspace(r.memory.Held()) {
		return r.claimWorkspace()
	}
	return nil
}

func needsWorkspace(bytes int) bool {
	return bytes > largeBytes || bytes > smallBytes && memory.Queries.Free() < memory.Queries.Limit()/4
}

// Spent implements spill.Budget.
func (a *Account) Spent() bool { return ShouldSpill(a.Bytes) }

// CreateFile makes a spill file, which lasts to the end of the run at most.
func (a *Account) CreateFile() (*spill.File, error) {
	return a.Run.files.Create(a.Run.Env.Txn().Store())
}

// Resize is Grow to a total.
func (a *Account) Resize(bytes int) error { return a.Grow(bytes - a.Bytes) }

// Reset empties the account. It reports whether so much was held that the operator must also let go
// of its buffers.
func (a *Account) Reset() (wasLarge bool) {
	wasLarge = a.Bytes > maxBytesToReuse
	a.Run.memory.Shrink(a.Bytes)
	a.Bytes = 0
	return wasLarge
}

// HoldStored pays for a batch of so many bytes of stored rows. The workspace covers the usual one.
func (a *Account) HoldStored(bytes int) error {
	a.Run.handledBytes = max(a.Run.handledBytes, bytes)
	if bytes <= 2*largeBytes {
		return nil
	}
	if err := a.Resize(max(a.Bytes, bytes-segment.MaxBatchBytes)); err != nil {
		return err
	}
	return a.Run.claimWorkspace()
}

func (r *Run) claimWorkspace() error {
	if r.isWorker {
		return nil
	}
	return r.Env.ClaimWorkspace()
}

// ReleaseMemory empties all the accounts.
func (r *Run) ReleaseMemory() {
	for _, a := range r.accounts {
		a.Bytes = 0
	}
	r.memory.Release()
}
