// Package valuesize holds the limit on the memory of any one value or row that a statement builds.
// The budget of the queries is charged for a value once it exists; this limit is checked by whatever
// can make a large value from small ones, before it allocates. It belongs to the process, as its
// memory does.
package valuesize

import (
	"math"
	"sync/atomic"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// floor keeps ordinary values working under the least of budgets.
const floor = 4 << 20

var limit atomic.Int64

func init() { limit.Store(math.MaxInt32) }

// Limit is the most bytes that a value may take.
func Limit() int { return int(limit.Load()) }

// ShareOf sets the limit from the budget of all queries. It leaves room for a copy to be sent or stored.
func ShareOf(budget int64) { limit.Store(max(budget/2, floor)) }

// Check refuses a value of so many bytes, if it is past the limit.
func Check(bytes int) error {
	if bytes <= Limit() {
		return nil
	}
	return pgerr.New(pgerr.OutOfMemory, "out of memory").
		WithDetail("One value or row may take %d MB, which is half of --max-query-memory.", Limit()>>20)
}

// Refusal is the panic of [Require]. A session gives the client its error, and sees no bug in it.
type Refusal struct{ Err error }

// Require is [Check] for code that has no way to return an error, such as the printing of a value.
func Require(bytes int) {
	if err := Check(bytes); err != nil {
		panic(Refusal{err})
	}
}
