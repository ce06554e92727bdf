package plan

import (
	"errors"

	"github.com/freshetdb/freshet/sql/types"
)

// Request is the read-only description of a foreign scan. Its source also knows how to open it.
type Request interface {
	// Estimate guesses the number of rows.
	Estimate() float64
}

// Batches is a stream of rows.
type Batches interface {
	// Next returns at least one row, or nil at the end.
	Next() (*types.Batch, error)
	// Close may be called early, and more than once.
	Close()
}

// EachBatch shows the rest of some rows to visit, which may be nil. It does not close them.
func EachBatch(rows Batches, visit func(*types.Batch) error) error {
	for {
		batch, err := rows.Next()
		if batch == nil || err != nil {
			return err
		}
		if visit != nil {
			if err := visit(batch); err != nil {
				return err
			}
		}
	}
}

// Absorber is a Request that can take over work from the nodes above it.
type Absorber interface {
	// Absorb is offered a Filter, Aggregate, Sort or Limit whose input is scan. It returns a node
	// with the same rows and columns, or nil to decline. An expression that uses none of the scan's
	// columns, and is not volatile, can be moved into Args.
	Absorb(above Node, scan *Foreign) Node
	// Hint tells the scan that only the rows whose column is among the values of keys, an array
	// that is NULL when unknown, are of use. It returns a scan that may leave out the others.
	Hint(scan *Foreign, column, keys *Column) *Foreign
}

// Joiner is a Request whose source can join its own tables.
type Joiner interface {
	// Join gives a scan of the join of two scans, or nil to decline. rest is the conditions that it has not taken.
	Join(kind JoinKind, left, right *Foreign, on []Expr) (joined *Foreign, rest []Expr)
}

// ErrDeclined is what opening a scan gives if its source turns out not to answer as Freshet would: see [Foreign.Local].
var ErrDeclined = errors.New("the source cannot do what was planned for it")

// Versioned is a Request whose rows are the same for as long as Version is. A join keeps what it
// built from such rows from one run of a Program to the next.
type Versioned interface{ Version() uint64 }

// Explainer is a Request with lines of its own in EXPLAIN, such as "Remote Filter: ...". An
// element of args is nil when its value is known only at run time. Rows that have been read may
// implement Reporter.
type Explainer interface {
	Explain(scan *Foreign, args []*types.Value) []Property
}

// Reporter gives the figures of a finished scan to EXPLAIN ANALYZE.
type Reporter interface{ Report() []Property }

// Property is a line of EXPLAIN.
type Property struct{ Name, Value string }

// ChangesMode is the INFORMATION of a CHANGES clause.
type ChangesMode uint8

// The modes.
const (
	NetChanges ChangesMode = iota
	AppendOnly
)

// Moment says how an end of a CHANGES clause is given.
type Moment uint8

// The moments, whose arguments are a timestamptz, a float8 of seconds and an int8.
const (
	AtTimestamp Moment = iota
	AtOffset
	AtPosition
)

// ChangesColumns follow a relation's own columns in a CHANGES clause. Their Column.ID is -1, -2, -3.
var ChangesColumns = []types.Field{
	{Name: "metadata$action", Type: types.Text},
	{Name: "metadata$isupdate", Type: types.Bool},
	{Name: "metadata$row_id", Type: types.Text},
}
