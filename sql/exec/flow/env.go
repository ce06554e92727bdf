package flow

import (
	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
)

// Env is what operators need of the statement that they run for. A Program keeps its Env from run to run.
type Env interface {
	write.Env
	// Snapshot is the rows that the present run reads.
	Snapshot() *storage.Snapshot
	// Memory pays for what the present run holds, and is released at its end.
	Memory() *memory.Account
	// ClaimWorkspace waits for the room that any large statement needs, beyond what its operators charge for.
	// Later calls for the same message return at once.
	ClaimWorkspace() error
	// After has work done once the run has given its last row.
	After(work func() error)
	// Segments is the column cache, or nil if it is not to be used.
	Segments() *segment.Cache
	// OpenForeign starts a scan, given the values of its Args.
	OpenForeign(scan *plan.Foreign, args []types.Value) (plan.Batches, error)
}
