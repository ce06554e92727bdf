// Package nesting holds the limit on how deep SQL, JSON, geometry and filters may nest. The limit
// protects stacks, so it belongs to the process.
package nesting

import (
	"sync/atomic"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// Ceiling is the default limit, and the highest. What is already stored is read under the Ceiling,
// so that a lower limit loses nothing.
const Ceiling = 2000

// Floor is the lowest limit, which leaves room for the catalog queries of common clients.
const Floor = 100

var limit atomic.Int64

func init() { SetLimit(Ceiling) }

// Limit is how many levels new input may have.
func Limit() int { return int(limit.Load()) }

// SetLimit takes a number from Floor to Ceiling.
func SetLimit(levels int) { limit.Store(int64(levels)) }

// TooDeep is the refusal of something, such as "JSON", that is past a limit.
func TooDeep(what string, limit int) *pgerr.Error {
	return pgerr.New(pgerr.StatementTooComplex, "%s is nested more than %d levels deep", what, limit).
		WithDetail("The server's --max-nesting sets the limit, up to %d.", Ceiling)
}
