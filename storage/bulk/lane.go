package bulk

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/freshetdb/freshet/storage/kv"
)

// Lane carries a load's records for one space. The transaction fills one run while the lane's goroutine sorts and
// spills the other.
type Lane struct {
	filling     *run
	full, empty chan *run
	done        chan struct{}
	// doomed tells the transaction that the load will fail, so that it need not send the rest.
	doomed atomic.Bool

	// The rest belongs to the goroutine until it is done.
	ctx      context.Context
	plan     Plan
	file     *File
	origin   *Origin
	earlier  []*Section // what the transaction wrote to the space before the load
	sections []*Section
	open     *SectionWriter // the last of sections, while records in order may extend it
	lastKey  []byte
	sorter   sorter
	// stream writes the sstables as records come, for as long as each key is greater than all before it.
	stream *spaceBuilder
	err    error
}

// StartLane starts a lane that adds to a file. earlier is what the transaction has already written to the space.
func StartLane(ctx context.Context, plan Plan, earlier *List, file *File, origin Origin, runBytes int) *Lane {
	l := &Lane{
		filling: &run{limit: runBytes}, full: make(chan *run, 1), empty: make(chan *run, 2), done: make(chan struct{}),
		ctx: ctx, plan: plan, file: file, origin: &origin,
		earlier: slices.Clone(earlier.Sections), lastKey: earlier.LastKey, stream: plan.newBuilder(ctx),
	}
	l.empty <- &run{limit: runBytes}
	go l.work()
	return l
}

// Add copies the record of the load's nth row.
func (l *Lane) Add(n Seq, key []byte, rowID uint64, value []byte) {
	l.filling.add(n, key, rowID, value)
}

// MakeRoom trades a full run for an empty one, and reports whether the load is worth going on with.
func (l *Lane) MakeRoom() bool {
	if !l.filling.full() {
		return true
	}
	l.full <- l.filling
	l.filling = <-l.empty
	return !l.doomed.Load()
}

// Close hands over the last run.
func (l *Lane) Close() {
	l.full <- l.filling
	l.filling = nil
	close(l.full)
}

// Wait follows Close, and returns the sections that hold the records.
func (l *Lane) Wait() ([]*Section, error) {
	<-l.done
	return l.sections, l.err
}

func (l *Lane) work() {
	defer close(l.done)
	for r := range l.full {
		l.err = cmp.Or(l.err, context.Cause(l.ctx))
		if l.err == nil && len(r.items) > 0 {
			l.err = l.absorb(r)
		}
		if l.err != nil || l.stream != nil && l.stream.duplicate.Seq != 0 {
			l.doomed.Store(true)
		}
		r.reset()
		l.empty <- r
	}
	l.err = cmp.Or(l.err, l.endSection())
	l.sorter, l.empty = sorter{}, nil
}

func (l *Lane) absorb(r *run) error {
	follows := !r.unordered && bytes.Compare(r.key(r.items[0]), l.lastKey) > 0
	if !follows {
		l.StopStreaming()
		if err := l.endSection(); err != nil {
			return err
		}
	}
	if l.stream != nil {
		if err := l.streamRun(r); err != nil {
			return err
		}
	}
	if r.unordered && l.sorter.sort(r) {
		l.doomed.Store(true)
	}
	l.spillRun(r)
	if r.unordered {
		return l.endSection()
	}
	return l.open.err
}

func (l *Lane) spillRun(r *run) {
	if l.open == nil {
		l.open = NewSectionWriter(l.file, l.plan.LoadedAfter, AllWrites)
		l.open.Origin, l.open.reordered = l.origin, r.unordered
		l.sections = append(l.sections, l.open.Section)
	}
	for _, item := range r.items {
		l.open.addEncoded(r.key(item), r.encoded(item))
	}
	l.lastKey = slices.Clone(l.open.lastKey)
}

func (l *Lane) endSection() error {
	open := l.open
	l.open = nil
	if open == nil {
		return nil
	}
	return open.Finish()
}

func (l *Lane) streamRun(r *run) error {
	defer l.stream.pause()
	if len(l.sections) == 0 {
		if err := l.stream.merge(l.earlier, kv.Span{}); err != nil {
			return err
		}
	}
	var e Entry
	for rest := r.data; len(rest) > 0; {
		rest = e.decode(rest, l.plan.LoadedAfter)
		if err := l.stream.add(&e); err != nil {
			return err
		}
	}
	return nil
}

// StopStreaming discards the sstables that Build has not taken.
func (l *Lane) StopStreaming() {
	if l.stream != nil {
		l.stream.tables.Discard()
		l.stream = nil
	}
}

// Build returns the sstables of all that the transaction has written to the space, once the lane is done.
func (l *Lane) Build() (Built, error) {
	stream := l.stream
	l.stream = nil
	if stream == nil {
		return l.plan.Build(l.ctx, slices.Concat(l.earlier, l.sections))
	}
	return collect([]*spaceBuilder{stream}, stream.finish())
}
