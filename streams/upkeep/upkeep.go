// Package upkeep keeps a [Target] equal to the result of a query. It is the one mechanism behind materialized
// views, data streams, streams that follow a result, and SUBSCRIBE.
//
// A [Keeper] works in steps. Each is one transaction that holds the target's changes, the circuit's state and the
// cursors, so the target always equals the query as of one commit and one instant, also after a crash. A step is
// made of rounds. A round feeds the circuit a commit, or a move of the clock, and gives the target the difference.
// One that is too large for a step goes on in the next, and the target hears of it only at its end.
//
// The first round is the load. It feeds the tables' rows as they stood where the cursors began, and holds no
// snapshot between steps.
//
// DDL that changes what the query means, such as a replaced function, starts a new edition at its commit
// (edition.go). The keeper finishes the old one under the old definitions, loads the new, and gives the difference.
//
// A query that no circuit can follow is computed whole in each round, and compared with the target (recompute.go).
package upkeep

import (
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/delta"
	"github.com/freshetdb/freshet/streams/follow"
)

// Spec says what to keep up.
type Spec struct {
	// ID names what is stored. Whoever changes the target must hold the table lock of that name.
	ID    catalog.OID
	Query catalog.Text
	// Database, Role and Settings are those under which the query runs.
	Database, Role catalog.OID
	Settings       map[string]string

	// Table is the target, if that is a table. It is ContentKeyed, and has the query's columns. Otherwise
	// NewTarget makes the target, whenever the query is compiled.
	Table     *catalog.Relation
	NewTarget func(f *run.Frame, query *plan.Statement) (Target, error)

	// Periodic follows no logs: each step computes the query whole.
	Periodic bool
	// Baseline makes the result as of [Open] a round of its own.
	Baseline bool
	// From, if set, is a past commit that takes the place of Open's. The logs must cover what came after it.
	From kv.Position
	// Skips is raised to have the rows on which the query now fails left out of its result.
	Skips uint64
}

// Target is where a result goes. Its methods are called within a step's transaction.
type Target interface {
	// Encode appends the stored form of row i of a result, and a key for it that is no prefix of another's.
	Encode(key, row []byte, columns []*types.Vector, i int) (k, r []byte)
	// EachRow shows the rows that the target has now, as Encode gave them.
	EachRow(visit func(key, row []byte) error) error
	// Exact reports whether the target wants a round for every commit, and for every crossing of the clock.
	Exact() bool
	// Apply writes a difference, as the statement that has just begun. If it fails on the rows' values, its writes
	// are undone, and it is given the same changes again with those of the next round.
	Apply(round Round, difference *delta.Difference) error
}

// Round is the commit and the instant as of which a result stands.
type Round struct {
	Position kv.Position
	Time     time.Time
	// TxnID is the commit's, and zero if only the clock has moved.
	TxnID uint64
	// Initial marks the round that a Baseline asks for. No other has an empty difference.
	Initial bool
}

// Basis lists the descriptors whose change should restart a job that runs a Keeper. It is never empty.
func (s *Spec) Basis(cat *catalog.Catalog, more ...catalog.Descriptor) []catalog.Descriptor {
	basis := slices.Clip(more)
	if s.Table != nil {
		basis = append(basis, s.Table)
	}
	var sources []catalog.OID
	for _, source := range follow.Beneath(cat, s.Query) {
		basis, sources = append(basis, source), append(sources, source.ID)
	}
	for _, role := range rolesBehind(cat, s.Role, sources) {
		basis = append(basis, cat.Get(role))
	}
	return basis
}
