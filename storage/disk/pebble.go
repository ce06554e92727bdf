package disk

import (
	"os"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/rs/zerolog"
)

func (f *Folder) pebbleOptions() *pebble.Options {
	// Pebble retries a failed flush or compaction for ever, and reports each try.
	sparing := f.Logger.Sample(&zerolog.BurstSampler{Burst: 3, Period: 10 * time.Second})
	o := &pebble.Options{
		FS:     guardedFS{f.FS, f},
		Logger: pebbleLogger{f.Logger},
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) { sparing.Error().Err(err).Msg("background work on the store failed") },
			// By default this ends the process. Failing the read leaves the undamaged tables in service.
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				sparing.Error().Err(info.Details).Str("file", info.Path).
					Msg("a data file is damaged: run `freshet check`")
			},
		},
		// Memtables are charged to the cache.
		CacheSize:                   f.CacheBytes + 2*f.Unit,
		FormatMajorVersion:          pebble.FormatValueSeparation,
		MemTableSize:                uint64(f.Unit),
		MemTableStopWritesThreshold: 4,
		L0StopWritesThreshold:       100,
		LBaseMaxBytes:               8 * f.Unit,
		// Range deletions slow every read for as long as they stay in a memtable.
		FlushDelayDeleteRange: 10 * time.Second,
	}
	o.TargetFileSizes[0] = f.Unit / 2
	for i := range o.Levels {
		o.Levels[i].FilterPolicy = bloom.FilterPolicy(10)
		o.Levels[i].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	}
	o.EnsureDefaults()
	return o
}

// WriteUnsynced sets a key, or with a nil value deletes it, outside any commit. Pebble panics with its mutexes held
// if it cannot start a WAL; a session would recover from that and leave the store hung, so it ends the process here.
func (f *Folder) WriteUnsynced(key, value []byte) {
	defer func() {
		if cause := recover(); cause != nil {
			f.Fatalf("cannot write to the store: %v", cause)
		}
	}()
	var err error
	if value == nil {
		err = f.DB.Delete(key, pebble.NoSync)
	} else {
		err = f.DB.Set(key, value, pebble.NoSync)
	}
	if err != nil {
		f.Fatalf("cannot write to the store: %v", err)
	}
}

// Fatalf ends the process, when memory and the disk may no longer agree.
func (f *Folder) Fatalf(format string, args ...any) { pebbleLogger{f.Logger}.Fatalf(format, args...) }

// pebbleLogger routes Pebble's messages to zerolog. A fatal one, such as a failed sync, ends the process: the kernel
// may have dropped the pages that it could not write, so only a restart can tell what is on the disk.
type pebbleLogger struct{ log zerolog.Logger }

func (l pebbleLogger) Infof(format string, args ...any)  { l.log.Debug().Msgf(format, args...) }
func (l pebbleLogger) Errorf(format string, args ...any) { l.log.Error().Msgf(format, args...) }

func (l pebbleLogger) Fatalf(format string, args ...any) {
	l.log.WithLevel(zerolog.FatalLevel).Msgf(format, args...)
	os.Exit(1)
}
