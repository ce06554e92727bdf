package storage

import (
	"os"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/rs/zerolog"
)

func (s *Store) pebbleOptions() *pebble.Options {
	// Pebble retries a failed flush or compaction for ever, and reports each try.
	sparing := s.opts.Logger.Sample(&zerolog.BurstSampler{Burst: 3, Period: 10 * time.Second})
	o := &pebble.Options{
		FS:     guardedFS{s.opts.FS, s.disk},
		Logger: pebbleLogger{s.opts.Logger},
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) { sparing.Error().Err(err).Msg("background work on the store failed") },
			// By default this ends the process. Failing the read leaves the undamaged tables in service.
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				sparing.Error().Err(info.Details).Str("file", info.Path).Msg("a data file is damaged: run `freshet check`")
			},
		},
		// Memtables are charged to the cache.
		CacheSize:                   s.opts.CacheBytes + 2*s.disk.unit,
		FormatMajorVersion:          pebble.FormatValueSeparation,
		MemTableSize:                uint64(s.disk.unit),
		MemTableStopWritesThreshold: 4,
		L0StopWritesThreshold:       100,
		LBaseMaxBytes:               8 * s.disk.unit,
		// Range deletions slow every read for as long as they stay in a memtable.
		FlushDelayDeleteRange: 10 * time.Second,
	}
	o.TargetFileSizes[0] = s.disk.unit / 2
	for i := range o.Levels {
		o.Levels[i].FilterPolicy = bloom.FilterPolicy(10)
		o.Levels[i].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	}
	o.EnsureDefaults()
	return o
}

// writeUnsynced sets a key, or with a nil value deletes it, outside any commit. Pebble panics with its mutexes held
// if it cannot start a WAL; a session would recover from that and leave the store hung, so it ends the process here.
func (s *Store) writeUnsynced(key, value []byte) {
	defer func() {
		if cause := recover(); cause != nil {
			s.pebbleOpts.Logger.Fatalf("cannot write to the store: %v", cause)
		}
	}()
	var err error
	if value == nil {
		err = s.db.Delete(key, pebble.NoSync)
	} else {
		err = s.db.Set(key, value, pebble.NoSync)
	}
	if err != nil {
		s.pebbleOpts.Logger.Fatalf("cannot write to the store: %v", err)
	}
}

// pebbleLogger routes Pebble's messages to zerolog. A fatal one, such as a failed sync, ends the process: the kernel
// may have dropped the pages that it could not write, so only a restart can tell what is on the disk.
type pebbleLogger struct{ log zerolog.Logger }

func (l pebbleLogger) Infof(format string, args ...any)  { l.log.Debug().Msgf(format, args...) }
func (l pebbleLogger) Errorf(format string, args ...any) { l.log.Error().Msgf(format, args...) }

func (l pebbleLogger) Fatalf(format string, args ...any) {
	l.log.WithLevel(zerolog.FatalLevel).Msgf(format, args...)
	os.Exit(1)
}
