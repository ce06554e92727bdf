package storage

import (
	"context"
	"errors"
	"fmt"

	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// Report receives each problem that a check finds.
type Report func(problem error)

// CheckFiles verifies every checksum of a stopped store, and the order of its keys, and changes nothing. Its error
// says why it could not look.
func CheckFiles(ctx context.Context, dir string, opts Options, report Report) error {
	return disk.CheckFiles(ctx, dir, opts.withDefaults().disk(), report)
}

// Check verifies, in a store that nobody else is using, that the records, logs and cursors agree.
func (s *Store) Check(ctx context.Context, report Report) error {
	view := s.View()
	defer view.Release()
	logs := changelog.NewChecker(&view.Snapshot)
	err := format.Each(view.snap, nil, nil, func(key, value []byte) (bool, error) {
		if err := s.checkKey(logs, key, value); err != nil {
			report(fmt.Errorf("key %x: %w", key[:min(len(key), 64)], err))
		}
		return true, context.Cause(ctx)
	})
	if err == nil {
		logs.Finish(s.Cursors(), report)
	}
	return err
}

// systemKeyParts is the length of each kind of key that format.SystemKey builds.
var systemKeyParts = map[byte]int{
	format.TagIdentity: 0, format.TagHead: 0, format.TagAllocator: 1,
	format.TagLog: 1, format.TagCommit: 2, format.TagBody: 3, format.TagRetired: 3,
}

func (s *Store) checkKey(logs *changelog.Checker, key, value []byte) error {
	switch {
	case len(key) == 0:
		return errors.New("it is empty")
	case key[0] > format.TagSpace:
		return s.checkRecord(value)
	case key[0] == format.TagCursor || key[0] == format.TagEpoch:
		return nil // opening the store has read it
	}
	if parts, known := systemKeyParts[key[0]]; !known || len(key) != 1+8*parts {
		return errors.New("it is of no known kind")
	}
	if key[0] < format.TagLog {
		return nil
	}
	return logs.CheckKey(key, value)
}

func (s *Store) checkRecord(value []byte) error {
	var rec kv.Record
	if err := format.DecodeRecord(&rec, value); err != nil {
		return err
	}
	if rec.RowID >= s.ids[idRow].next || rec.Writer >= s.ids[idTxn].next {
		return errors.New("its record has an id that may be given out again")
	}
	return nil
}
