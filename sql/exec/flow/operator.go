// Package flow is what all operators share: the [Operator] interface through which batches flow, the [Builder] that
// makes operators, the [Run] that they work for with its accounts of memory, and buffers for rows and keys. It also has
// the operators that hold no rows: filters, projections and set-returning functions.
package flow

import (
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/types"
)

// Operator is the running form of a plan node.
type Operator interface {
	// Open starts a pass over the node's rows. There may be many passes in a run, each closed first.
	Open() error
	// Next returns at least one row, or nil at the end, after which it is not called again.
	Next() (*types.Batch, error)
	// Close ends the pass. It is harmless when there is none, or when open failed.
	Close()
}

// Drain makes a whole pass over an operator.
func Drain(input Operator, consume func(*types.Batch) error) error {
	defer input.Close()
	if err := input.Open(); err != nil {
		return err
	}
	return Pull(input.Next, consume)
}

// Pull takes batches to their end.
func Pull(next func() (*types.Batch, error), consume func(*types.Batch) error) error {
	for {
		batch, err := next()
		if batch == nil || err != nil {
			return err
		}
		if err := consume(batch); err != nil {
			return err
		}
	}
}

// BatchSizer starts batches small, so that a consumer who wants few rows pays for few.
type BatchSizer struct{ size int }

const batchGrowth = 4

// Reset starts small again.
func (s *BatchSizer) Reset() { s.size = 1 }

// Next is the size of the next batch.
func (s *BatchSizer) Next() int {
	s.size = min(max(batchGrowth*s.size, 1), types.BatchSize)
	return s.size
}

// narrowIfHeavy has the next batch be half the size of the last, if expressions have made large values of that.
func (s *BatchSizer) narrowIfHeavy(scope *eval.Scope) {
	if scope.HeldBytes() > valuesize.Limit()/16 {
		s.size /= 2 * batchGrowth
	}
}

// ReadSegments gives the next batch that has rows. It gives nil at the end, or once stopped reports true.
func ReadSegments(memory *Account, reader *segment.Reader, stopped func() bool) (*types.Batch, error) {
	for !reader.BetweenPieces() || !stopped() {
		batch, err := reader.Next()
		if batch == nil || err != nil {
			return nil, err
		}
		if err := memory.HoldStored(reader.StoredBytes()); err != nil {
			return nil, err
		}
		if err := memory.Run.Tick(types.BatchSize); err != nil || len(batch.Rows) > 0 {
			return batch, err
		}
	}
	return nil, nil
}
