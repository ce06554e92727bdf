package segment

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/freshetdb/freshet/sql/types"
)

// minPiecesToRank leaves a small table in key order, in which ties come out the same each time.
const minPiecesToRank = 16

// Order is that of a sort by one column.
type Order struct {
	// Column is a position in Request.Columns, and Type has that column's order.
	Column                 int
	Type                   *types.Type
	Descending, NullsFirst bool
}

// ranking judges segments for a reader that wants only the first rows in an order.
type ranking struct {
	Order
	field *field
	// stop is nil, or a value from which on no row is wanted.
	stop atomic.Pointer[types.Value]
}

// Rank puts the segments in the order of their best values, and the pieces of which nothing is known after them. It
// must come before any reading.
func (s *Scan) Rank(order Order) {
	if len(s.pieces) < minPiecesToRank {
		return
	}
	s.ranking = &ranking{Order: order, field: s.fields[order.Column]}
	type ranked struct {
		best  types.Value
		piece int
	}
	var known []ranked
	var unknown []piece
	for i, p := range s.pieces {
		if best := s.ranking.best(p.segment); best.IsNull() {
			unknown = append(unknown, p)
		} else {
			known = append(known, ranked{best, i})
		}
	}
	slices.SortFunc(known, func(a, b ranked) int { return cmp.Or(s.ranking.compare(a.best, b.best), a.piece-b.piece) })
	pieces := make([]piece, 0, len(s.pieces))
	for _, r := range known {
		pieces = append(pieces, s.pieces[r.piece])
	}
	s.pieces = append(pieces, unknown...)
}

// StopAt says that no row is wanted that has a value, or one after it in the order given to Rank. Any reader's
// goroutine may call it. If two do at once, either value is right.
func (s *Scan) StopAt(value types.Value) {
	if r := s.ranking; r != nil {
		if stop := r.stop.Load(); stop == nil || r.compare(value, *stop) < 0 {
			r.stop.Store(&value)
		}
	}
}

// best is a segment's first value in the order, or NULL if that is NULL or not known.
func (r *ranking) best(s *segment) types.Value {
	if s == nil {
		return types.Null
	}
	switch c := s.column(r.field); {
	case c == nil, c.nulls != nil && r.NullsFirst:
		return types.Null
	case r.Descending:
		return c.greatest
	default:
		return c.least
	}
}

func (r *ranking) compare(a, b types.Value) int {
	if r.Descending {
		a, b = b, a
	}
	return r.Type.Compare(a, b)
}

func (r *ranking) rulesOut(s *segment) bool {
	if r == nil {
		return false
	}
	stop, best := r.stop.Load(), r.best(s)
	return stop != nil && !best.IsNull() && r.compare(best, *stop) >= 0
}
