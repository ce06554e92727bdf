package disk

import (
	"context"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/rs/zerolog"
)

// CheckFiles verifies every checksum of a stopped store, and the order of its keys, and changes nothing. Its error
// says why it could not look.
func CheckFiles(ctx context.Context, dir string, opts Options, report func(error)) (err error) {
	opts.Logger = zerolog.Nop() // Pebble would only repeat the problems
	holdsStore, err := inspect(dir, opts)
	if err != nil {
		return err
	}
	if !holdsStore {
		return fmt.Errorf("%s holds no readable store: name the folder that `freshet serve` was given", dir)
	}
	f := newFolder(dir, opts)
	if f.pebble.Lock, err = lockFolder(opts.FS, dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.pebble.Lock.Close()) }()
	if _, err := requireWALs(opts.FS, dir); err != nil {
		report(err)
		return nil
	}
	f.pebble.ReadOnly = true
	if f.DB, err = pebble.Open(dir, f.pebble); err != nil {
		report(fmt.Errorf("the store cannot be opened: %w", err))
		return nil
	}
	return errors.Join(f.checkTables(ctx, report), f.DB.Close())
}

func (f *Folder) checkTables(ctx context.Context, report func(error)) error {
	levels, err := f.DB.SSTables()
	if err != nil {
		return err
	}
	sound := true
	for _, tables := range levels {
		for _, table := range tables {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			name := table.BackingSSTNum.String() + ".sst"
			if err := f.checkTable(ctx, name); err != nil {
				report(fmt.Errorf("file %s: %w", name, err))
				sound = false
			}
		}
	}
	if !sound {
		return nil
	}
	if err := f.DB.CheckLevels(nil); err != nil {
		report(err)
	}
	return nil
}

func (f *Folder) checkTable(ctx context.Context, name string) error {
	file, err := f.FS.Open(f.FS.PathJoin(f.Dir, name))
	if err != nil {
		return err
	}
	readable, err := sstable.NewSimpleReadable(file)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	reader, err := sstable.NewReader(ctx, readable, f.pebble.MakeReaderOptions())
	if err != nil {
		return errors.Join(err, readable.Close())
	}
	return errors.Join(reader.ValidateBlockChecksums(), reader.Close())
}
