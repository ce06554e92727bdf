// Package kv has the words in which the parts of the store, and its users, speak of data: spaces of records, spans of
// keys, and the readers and iterators over them.
package kv

import (
	"errors"
	"fmt"
	"math"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
)

// SpaceID names a space. Ids are never reused.
type SpaceID uint64

// FirstSpace is the first id that NewSpace gives out. The layers above may give fixed uses to 1 up to FirstSpace-1.
const FirstSpace SpaceID = 64

// LogID names one table's change log. It outlives the table's spaces. Zero is no log.
type LogID uint64

// Position is a commit's place in the order of all commits. The first is 1.
type Position uint64

// Never is later than every commit.
const Never Position = math.MaxUint64

// Table says where a table's rows are, and how to log changes to them.
type Table struct {
	Space SpaceID
	// Log receives the changes, if it is on when they commit.
	Log LogID
	// Schema is copied into each change, for consumers to tell which columns its images have.
	Schema uint64
}

// The errors that any part of the store may give.
var (
	ErrClosed   = errors.New("the store is closed")
	ErrCorrupt  = errors.New("stored data is corrupt")
	ErrDiskFull = errors.New("the disk is full")
)

// Classify marks a failure of Pebble or the filesystem with the error above that it amounts to.
func Classify(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("%w: %w", ErrDiskFull, err)
	case pebble.IsCorruptionError(err):
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return err
}
