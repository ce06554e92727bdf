package bulk

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

const (
	// A space's sstables are built by up to maxBuilders goroutines, each with a range of at least so many blocks.
	maxBuilders      = 4
	blocksPerBuilder = 128
	// cancelEvery is how many entries a builder merges between looks at its context.
	cancelEvery = 1 << 12
)

// ErrDuplicate means that a load's key was taken.
var ErrDuplicate = errors.New("duplicate key value violates a unique constraint")

// OpenNewest gives the store's newest state, which is valid until release.
type OpenNewest func() (snap *pebble.Snapshot, release func())

// Plan says how to turn a transaction's spilled entries for one space into sstables.
type Plan struct {
	Folder  *disk.Folder
	Space   kv.SpaceID
	Writer  uint64
	Private bool
	// The entries after LoadedAfter are a load's, whose keys must be free: among the transaction's earlier writes
	// and, unless Stored is nil, in the store.
	LoadedAfter Seq
	Stored      OpenNewest
}

// Built is a space's sstables, or else the earliest entry whose key was taken.
type Built struct {
	Tables    []*disk.TableWriter
	Duplicate Duplicate
}

// Duplicate is an entry whose key was taken.
type Duplicate struct {
	Key []byte
	Seq Seq
}

// Build merges sections. If a key was taken, its error is ErrDuplicate.
func (p Plan) Build(ctx context.Context, sections []*Section) (Built, error) {
	spans := splitEvenly(sections)
	builders, errs := make([]*spaceBuilder, len(spans)), make([]error, len(spans))
	var working sync.WaitGroup
	for i, span := range spans {
		builders[i] = p.newBuilder(ctx)
		working.Go(func() { errs[i] = cmp.Or(builders[i].merge(sections, span), builders[i].finish()) })
	}
	working.Wait()
	return collect(builders, cmp.Or(errs...))
}

// splitEvenly divides the keys among the builders that there is work for.
func splitEvenly(sections []*Section) []kv.Span {
	var keys [][]byte
	for _, s := range sections {
		for _, b := range s.blocks {
			keys = append(keys, b.firstKey)
		}
	}
	slices.SortFunc(keys, bytes.Compare)
	spans := make([]kv.Span, max(min(len(keys)/blocksPerBuilder, runtime.GOMAXPROCS(0), maxBuilders), 1))
	for i := 1; i < len(spans); i++ {
		spans[i].Start = kv.KeyAfter(keys[i*len(keys)/len(spans)])
		spans[i-1].End = spans[i].Start
	}
	return spans
}

// collect gathers the work of builders that have finished, or discards it if they failed.
func collect(builders []*spaceBuilder, err error) (built Built, _ error) {
	for _, b := range builders {
		built.Tables = append(built.Tables, b.tables)
		if d := b.duplicate; d.Seq != 0 && (built.Duplicate.Seq == 0 || d.Seq < built.Duplicate.Seq) {
			built.Duplicate = d
		}
	}
	if err == nil && built.Duplicate.Seq != 0 {
		err = ErrDuplicate
	}
	if err != nil {
		disk.DiscardTables(built.Tables)
	}
	return built, err
}

// spaceBuilder takes entries by key and then newest first, and writes the newest of each key. Once it has met a
// duplicate it only looks for an earlier one.
type spaceBuilder struct {
	Plan
	ctx       context.Context
	tables    *disk.TableWriter
	prefixLen int
	key       []byte // of the last entry, as Pebble has it
	value     []byte
	// unproven is the last entry if it is a load's: what the key held before it has yet to be seen.
	unproven  Seq
	stored    storedKeys
	duplicate Duplicate
}

func (p Plan) newBuilder(ctx context.Context) *spaceBuilder {
	tables := p.Folder.NewTableWriter(p.Folder.Reserve(), p.Folder.TempPath)
	return &spaceBuilder{Plan: p, ctx: ctx, tables: tables, prefixLen: format.SpacePrefixLen(p.Space)}
}

// merge adds the entries that some sections have in a span.
func (b *spaceBuilder) merge(sections []*Section, span kv.Span) error {
	m := newSectionMerger(sections, span)
	for n := 0; ; n++ {
		e, err := m.next()
		if e == nil {
			return err
		}
		err = b.add(e)
		if err == nil && n%cancelEvery == 0 {
			err = context.Cause(b.ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (b *spaceBuilder) add(e *Entry) (err error) {
	if b.key == nil {
		b.key = format.SpaceKey(nil, b.Space, e.Key)
		err = b.write(e)
	} else if !bytes.Equal(b.key[b.prefixLen:], e.Key) {
		err = b.proveFree()
		if err == nil {
			b.key = append(b.key[:b.prefixLen], e.Key...)
			err = b.write(e)
		}
	} else if !e.Deleted {
		b.noteTaken()
	}
	b.unproven = 0
	if e.Seq > b.LoadedAfter {
		b.unproven = e.Seq
	}
	return err
}

func (b *spaceBuilder) write(e *Entry) error {
	switch {
	case b.duplicate.Seq != 0, e.Deleted && b.Private:
		return nil
	case e.Deleted:
		return b.tables.Delete(b.key)
	}
	e.SetWriter(b.Writer)
	b.value = format.AppendRecord(b.value[:0], &e.Record)
	return b.tables.Set(b.key, b.value)
}

// proveFree looks in the store for a key that the transaction had not written before the load.
func (b *spaceBuilder) proveFree() error {
	if b.unproven == 0 || b.Stored == nil {
		return nil
	}
	taken, err := b.stored.has(b.Stored, b.Space, b.key)
	if taken {
		b.noteTaken()
	}
	return err
}

func (b *spaceBuilder) noteTaken() {
	if b.unproven != 0 && (b.duplicate.Seq == 0 || b.unproven < b.duplicate.Seq) {
		b.duplicate = Duplicate{append(b.duplicate.Key[:0], b.key[b.prefixLen:]...), b.unproven}
	}
}

// pause lets go of Pebble's memtables and files while the builder waits for more entries.
func (b *spaceBuilder) pause() { b.stored.close() }

func (b *spaceBuilder) finish() error {
	defer b.pause()
	return cmp.Or(b.proveFree(), b.tables.CloseFile())
}

// storedKeys tells which of some ascending keys a space has. It reads the newest view, so the space's keys must be
// locked. It seeks only when a key has passed the one found last, which makes a gap of any size cost one seek.
type storedKeys struct {
	release   func()
	iter      *pebble.Iterator
	exhausted bool
}

func (k *storedKeys) has(open OpenNewest, space kv.SpaceID, key []byte) (_ bool, err error) {
	if k.exhausted {
		return false, nil
	}
	if k.release == nil {
		var snap *pebble.Snapshot
		snap, k.release = open()
		k.iter, err = snap.NewIter(&pebble.IterOptions{UpperBound: format.SpaceKey(nil, space+1, nil)})
		if err != nil {
			k.exhausted = true
			return false, err
		}
	}
	if (!k.iter.Valid() || bytes.Compare(k.iter.Key(), key) < 0) && !k.iter.SeekGE(key) {
		k.exhausted = true
		return false, kv.Classify(k.iter.Error())
	}
	return bytes.Equal(k.iter.Key(), key), nil
}

func (k *storedKeys) close() {
	if k.iter != nil {
		_ = k.iter.Close() // repeats the error that has returned
	}
	if k.release != nil {
		k.release()
	}
	k.release, k.iter = nil, nil
}
