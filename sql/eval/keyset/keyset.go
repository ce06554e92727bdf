// Package keyset numbers the distinct rows of some key columns, in order of first appearance. It is
// the hash table behind grouping, joins, set operations and IN.
//
// Keys are equal when their key encodings are, so NULL equals NULL: a caller that thinks otherwise
// leaves those rows out.
package keyset

import "github.com/freshetdb/freshet/sql/types"

// Absent is the number of a key that is not in the set.
const Absent = -1

// Set is a set of keys. It is used by one goroutine at a time.
type Set struct{ numbering }

// numbering is a way to hold keys of some shape.
type numbering interface {
	// Reset empties the set.
	Reset()
	// Len is the number of distinct keys.
	Len() int
	// Bytes is the memory that the set holds.
	Bytes() int
	number(keys []*types.Vector, rows types.Selection, ids []int32, add bool)
	// fork shares the keys, but no working memory.
	fork() numbering
}

// New makes an empty set of keys of these types.
func New(keyTypes ...*types.Type) *Set {
	var s Set
	switch n := len(keyTypes); {
	case n == 1 && keyTypes[0].Rep == types.RepInt:
		s.numbering = &integers{}
	case n > 1 && n <= maxTupleColumns:
		s.numbering = newTuples(keyTypes)
	default:
		s.numbering = newEncoded(keyTypes)
	}
	s.Reset()
	return &s
}

// Add puts the selected rows in the set. It returns each one's number, at the row's position, in
// ids if that is large enough.
func (s *Set) Add(keys []*types.Vector, rows types.Selection, ids []int32) []int32 {
	ids = types.Resized(ids, rows.Span())
	s.number(keys, rows, ids, true)
	return ids
}

// Find is Add without the adding.
func (s *Set) Find(keys []*types.Vector, rows types.Selection, ids []int32) []int32 {
	ids = types.Resized(ids, rows.Span())
	s.number(keys, rows, ids, false)
	return ids
}

// Fork returns the set for another goroutine to Find in, for as long as nothing is added.
func (s *Set) Fork() *Set { return &Set{s.fork()} }
