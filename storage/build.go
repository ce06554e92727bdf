package storage

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// A space's sstables are built by up to maxBuilders goroutines, each with a range of at least so many blocks.
	maxBuilders      = 4
	blocksPerBuilder = 128
	// cancelEvery is how many entries a builder merges between looks at its context.
	cancelEvery = 1 << 12
)

// buildPlan says how to turn a transaction's spilled entries for one space into sstables.
type buildPlan struct {
	store   *Store
	space   SpaceID
	writer  uint64
	private bool
	// The entries after loadedAfter are a load's, whose keys must be free: among the transaction's earlier writes
	// and, with checkStored, in the store.
	loadedAfter seq
	checkStored bool
}

func (t *Txn) buildPlan(space SpaceID) buildPlan {
	return buildPlan{store: t.store, space: space, writer: t.id, private: t.buf.space(space).private, loadedAfter: allWrites}
}

// builtSpace is a space's sstables, or else the earliest entry whose key was taken.
type builtSpace struct {
	tables    []*tableWriter
	duplicate duplicate
}

type duplicate struct {
	key []byte
	seq seq
}

// build merges sections. If a key was taken, its error is ErrDuplicate.
func (p buildPlan) build(ctx context.Context, sections []*section) (builtSpace, error) {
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
func splitEvenly(sections []*section) []Span {
	var keys [][]byte
	for _, s := range sections {
		for _, b := range s.blocks {
			keys = append(keys, b.firstKey)
		}
	}
	slices.SortFunc(keys, bytes.Compare)
	spans := make([]Span, max(min(len(keys)/blocksPerBuilder, runtime.GOMAXPROCS(0), maxBuilders), 1))
	for i := 1; i < len(spans); i++ {
		spans[i].Start = KeyAfter(keys[i*len(keys)/len(spans)])
		spans[i-1].End = spans[i].Start
	}
	return spans
}

// collect gathers the work of builders that have finished, or discards it if they failed.
func collect(builders []*spaceBuilder, err error) (built builtSpace, _ error) {
	for _, b := range builders {
		built.tables = append(built.tables, b.tables)
		if d := b.duplicate; d.seq != 0 && (built.duplicate.seq == 0 || d.seq < built.duplicate.seq) {
			built.duplicate = d
		}
	}
	if err == nil && built.duplicate.seq != 0 {
		err = ErrDuplicate
	}
	if err != nil {
		discardTables(built.tables)
	}
	return built, err
}

// spaceBuilder takes entries by key and then newest first, and writes the newest of each key. Once it has met a
// duplicate it only looks for an earlier one.
type spaceBuilder struct {
	buildPlan
	ctx       context.Context
	tables    *tableWriter
	prefixLen int
	key       []byte // of the last entry, as Pebble has it
	value     []byte
	// unproven is the last entry if it is a load's: what the key held before it has yet to be seen.
	unproven  seq
	stored    storedKeys
	duplicate duplicate
}

func (p buildPlan) newBuilder(ctx context.Context) *spaceBuilder {
	s := p.store
	return &spaceBuilder{buildPlan: p, ctx: ctx, tables: s.newTableWriter(s.disk.reserve(), s.tempPath), prefixLen: spacePrefixLen(p.space)}
}

// merge adds the entries that some sections have in a span.
func (b *spaceBuilder) merge(sections []*section, span Span) error {
	m := newSectionMerger(sections, span)
	for n := 0; ; n++ {
		e, err := m.next()
		if e == nil {
			return err
		}
		if err = b.add(e); err == nil && n%cancelEvery == 0 {
			err = context.Cause(b.ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (b *spaceBuilder) add(e *entry) (err error) {
	if b.key == nil {
		b.key = spaceKey(nil, b.space, e.Key)
		err = b.write(e)
	} else if !bytes.Equal(b.key[b.prefixLen:], e.Key) {
		if err = b.proveFree(); err == nil {
			b.key = append(b.key[:b.prefixLen], e.Key...)
			err = b.write(e)
		}
	} else if !e.deleted {
		b.noteTaken()
	}
	if b.unproven = 0; e.seq > b.loadedAfter {
		b.unproven = e.seq
	}
	return err
}

func (b *spaceBuilder) write(e *entry) error {
	switch {
	case b.duplicate.seq != 0, e.deleted && b.private:
		return nil
	case e.deleted:
		return b.tables.delete(b.key)
	}
	e.setWriter(b.writer)
	b.value = e.encode(b.value[:0])
	return b.tables.set(b.key, b.value)
}

// proveFree looks in the store for a key that the transaction had not written before the load.
func (b *spaceBuilder) proveFree() error {
	if b.unproven == 0 || !b.checkStored {
		return nil
	}
	taken, err := b.stored.has(b.store, b.space, b.key)
	if taken {
		b.noteTaken()
	}
	return err
}

func (b *spaceBuilder) noteTaken() {
	if b.unproven != 0 && (b.duplicate.seq == 0 || b.unproven < b.duplicate.seq) {
		b.duplicate = duplicate{append(b.duplicate.key[:0], b.key[b.prefixLen:]...), b.unproven}
	}
}

// pause lets go of Pebble's memtables and files while the builder waits for more entries.
func (b *spaceBuilder) pause() { b.stored.close() }

func (b *spaceBuilder) finish() error {
	defer b.pause()
	return cmp.Or(b.proveFree(), b.tables.closeFile())
}

// storedKeys tells which of some ascending keys a space has. It reads the newest view, so the space's keys must be
// locked. It seeks only when a key has passed the one found last, which makes a gap of any size cost one seek.
type storedKeys struct {
	view      *View
	iter      *pebble.Iterator
	exhausted bool
}

func (k *storedKeys) has(s *Store, space SpaceID, key []byte) (_ bool, err error) {
	if k.exhausted {
		return false, nil
	}
	if k.view == nil {
		k.view = s.View()
		if k.iter, err = k.view.snap.NewIter(&pebble.IterOptions{UpperBound: spaceKey(nil, space+1, nil)}); err != nil {
			k.exhausted = true
			return false, err
		}
	}
	if (!k.iter.Valid() || bytes.Compare(k.iter.Key(), key) < 0) && !k.iter.SeekGE(key) {
		k.exhausted = true
		return false, classify(k.iter.Error())
	}
	return bytes.Equal(k.iter.Key(), key), nil
}

func (k *storedKeys) close() {
	if k.iter != nil {
		_ = k.iter.Close() // repeats the error that has returned
	}
	if k.view != nil {
		k.view.Release()
	}
	k.view, k.iter = nil, nil
}
