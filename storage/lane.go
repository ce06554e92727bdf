package storage

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync/atomic"
)

// orderedSectionKeys is where a section of unique keys in order ends, since its filter must be sized beforehand.
const orderedSectionKeys = 1 << 17

// lane carries a load's records for one space. The transaction fills one run while the lane's goroutine sorts and
// spills the other.
type lane struct {
	Target
	filling     *run
	full, empty chan *run
	done        chan struct{}
	// doomed tells the transaction that the load will fail, so that it need not send the rest.
	doomed atomic.Bool

	// The rest belongs to the goroutine until it is done.
	ctx      context.Context
	plan     buildPlan
	spill    *spill
	origin   *loadOrigin
	earlier  []*section // what the transaction wrote to the space before the load
	sections []*section
	open     *sectionWriter // the last of sections, while records in order may extend it
	lastKey  []byte
	sorter   sorter
	// stream writes the sstables as records come, for as long as each key is greater than all before it.
	stream *spaceBuilder
	err    error
}

func startLane(ctx context.Context, t *Txn, target Target, lanes int) *lane {
	runBytes := int(t.store.opts.SpillBytes) / 2 / lanes
	l := &lane{
		Target: target, filling: &run{limit: runBytes},
		full: make(chan *run, 1), empty: make(chan *run, 2), done: make(chan struct{}),
		ctx: ctx, plan: t.buildPlan(target.Space), spill: t.spill, origin: &loadOrigin{target.Table, t.statement},
	}
	l.plan.loadedAfter, l.plan.checkStored = t.writes(), target.Unique && !l.plan.private
	if space := t.spill.spaces[target.Space]; space != nil {
		l.earlier, l.lastKey = slices.Clone(space.sections), space.lastKey
	}
	l.stream = l.plan.newBuilder(ctx)
	l.empty <- &run{limit: runBytes}
	go l.work()
	return l
}

// handOver trades the full run for an empty one, and reports whether the load is worth going on with.
func (l *lane) handOver() bool {
	l.full <- l.filling
	l.filling = <-l.empty
	return !l.doomed.Load()
}

// close hands over the last run.
func (l *lane) close() {
	l.full <- l.filling
	l.filling = nil
	close(l.full)
}

func (l *lane) wait() error {
	<-l.done
	return l.err
}

func (l *lane) work() {
	defer close(l.done)
	for r := range l.full {
		if l.err = cmp.Or(l.err, context.Cause(l.ctx)); l.err == nil && len(r.items) > 0 {
			l.err = l.absorb(r)
		}
		if l.err != nil || l.stream != nil && l.stream.duplicate.seq != 0 {
			l.doomed.Store(true)
		}
		r.reset()
		l.empty <- r
	}
	l.err = cmp.Or(l.err, l.endSection())
	l.sorter, l.empty = sorter{}, nil
}

func (l *lane) absorb(r *run) error {
	follows := !r.unordered && bytes.Compare(r.key(r.items[0]), l.lastKey) > 0
	if !follows {
		l.stopStreaming()
	}
	if !follows || l.Unique && l.open != nil && l.open.count >= orderedSectionKeys {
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

func (l *lane) spillRun(r *run) {
	if l.open == nil {
		l.open = l.spill.newSection(l.plan.loadedAfter, allWrites)
		l.open.origin, l.open.reordered = l.origin, r.unordered
		if l.Unique && r.unordered {
			l.open.filter = newKeyFilter(len(r.items))
		} else if l.Unique {
			l.open.filter = newKeyFilter(orderedSectionKeys)
		}
		l.sections = append(l.sections, l.open.section)
	}
	for _, item := range r.items {
		l.open.addEncoded(r.key(item), r.encoded(item))
	}
	l.lastKey = slices.Clone(l.open.lastKey)
	l.open.lastKey = l.lastKey // the run's memory will be reused
}

func (l *lane) endSection() error {
	open := l.open
	if l.open = nil; open == nil {
		return nil
	}
	return open.finish()
}

func (l *lane) streamRun(r *run) error {
	defer l.stream.pause()
	if len(l.sections) == 0 {
		if err := l.stream.merge(l.earlier, Span{}); err != nil {
			return err
		}
	}
	var e entry
	for rest := r.data; len(rest) > 0; {
		rest = e.decode(rest, l.plan.loadedAfter)
		if err := l.stream.add(&e); err != nil {
			return err
		}
	}
	return nil
}

func (l *lane) stopStreaming() {
	if l.stream != nil {
		l.stream.tables.discard()
		l.stream = nil
	}
}

// build returns the sstables of all that the transaction has written to the space, once the lane is done.
func (l *lane) build() (builtSpace, error) {
	stream := l.stream
	if l.stream = nil; stream == nil {
		return l.plan.build(l.ctx, slices.Concat(l.earlier, l.sections))
	}
	return collect([]*spaceBuilder{stream}, stream.finish())
}
