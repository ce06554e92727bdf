package exec

import (
	"hash/maphash"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	// partsPerSplit and maxSplits allow for an input a million times an operator's share of memory.
	partsPerSplit = 32
	maxSplits     = 4
	maxFeeds      = 2
)

// backlog is how an operator that works key by key spills. The operator puts off the rows that it
// has no room for, and the backlog splits them into parts on disk by a hash of their keys, so that
// equal keys share a part. When the operator has ended it is opened again for each part, with its
// feeds reading that part in place of its inputs, and may put off rows once more.
//
// A part keeps the order of its rows. One that cannot be split, as when it is all one key, has to
// fit in the budget.
type backlog struct {
	run     *run
	buffers *account
	// splittable is false if there are no keys, or if they might differ when computed again.
	splittable bool
	feeds      int

	// current is nil during the pass over the real inputs, and filling until a pass puts off a row.
	current *part
	filling []part
	waiting []part
	seed    maphash.Seed
	scratch []byte
}

// part has a file, or nil, for each feed.
type part struct {
	files  [maxFeeds]*spill.File
	splits int
}

func (b builder) backlog(keys []plan.Expr) *backlog {
	return &backlog{run: b.run, buffers: b.account(), splittable: len(keys) > 0 && !slices.ContainsFunc(keys, isVolatile)}
}

func isVolatile(e plan.Expr) bool { return plan.VolatilityOf(e) == builtin.Volatile }

// relieves reports whether an operator that holds so many bytes should start to put off rows.
func (l *backlog) relieves(bytes int) bool {
	return l.splittable && (l.current == nil || l.current.splits < maxSplits) && shouldSpill(bytes)
}

// partFor picks by all of a row's keys. Each split has its own seed, or it would divide nothing.
func (l *backlog) partFor(keys []*types.Vector, row int32) *part {
	if l.filling == nil {
		l.filling, l.seed = make([]part, partsPerSplit), maphash.MakeSeed()
	}
	l.scratch = appendSortKeys(l.scratch[:0], keys, row)
	return &l.filling[maphash.Bytes(l.seed, l.scratch)%partsPerSplit]
}

// advance ends a pass, and reports whether there is a part for another.
func (l *backlog) advance() (bool, error) {
	splits := 1
	if l.current != nil {
		splits += l.current.splits
		l.current.remove()
	}
	if err := l.seal(splits); err != nil || len(l.waiting) == 0 {
		return false, err
	}
	// Taking the newest part first bounds the number that wait.
	last := len(l.waiting) - 1
	next := l.waiting[last]
	l.current, l.waiting = &next, l.waiting[:last]
	return true, nil
}

func (l *backlog) seal(splits int) error {
	l.filling = slices.DeleteFunc(l.filling, func(p part) bool { return p == part{} })
	if len(l.filling) == 1 {
		splits = maxSplits // the rows are all of one key, or too few to matter
	}
	for _, p := range l.filling {
		for _, file := range p.files {
			if file == nil {
				continue
			}
			if err := file.Seal(); err != nil {
				return err
			}
		}
		l.waiting = append(l.waiting, part{p.files, splits})
	}
	l.filling = nil
	l.buffers.reset()
	return nil
}

func (l *backlog) clear() {
	if l.current != nil {
		l.current.remove()
	}
	for _, p := range append(l.waiting, l.filling...) {
		p.remove()
	}
	l.current, l.filling, l.waiting = nil, nil, nil
	l.buffers.reset()
}

func (p *part) remove() {
	for _, file := range p.files {
		file.Remove()
	}
}

// feed is an input of an operator that has a backlog.
type feed struct {
	input   operator
	backlog *backlog
	index   int
	// stored is the types of the rows that are put off, and layout is made when first needed.
	stored []*types.Type
	layout *spill.Layout
}

func (l *backlog) feed(input operator, stored []*types.Type) *feed {
	l.feeds++
	return &feed{input: input, backlog: l, index: l.feeds - 1, stored: stored}
}

func (f *feed) open() error {
	if f.backlog.current != nil {
		return nil
	}
	return f.input.open()
}

func (f *feed) next() (*types.Batch, error) {
	current := f.backlog.current
	if current == nil {
		return f.input.next()
	}
	if err := f.backlog.run.tick(0); err != nil || current.files[f.index] == nil {
		return nil, err
	}
	return f.layout.ReadBatch(current.files[f.index])
}

func (f *feed) close() { f.input.close() }

// putOff writes rows for a later pass to read.
func (f *feed) putOff(keys, columns []*types.Vector, rows types.Selection) (err error) {
	l := f.backlog
	if f.layout == nil && len(rows) > 0 {
		f.layout = spill.NewLayout(f.stored)
	}
	for _, row := range rows {
		files := &l.partFor(keys, row).files
		if files[f.index] == nil {
			if err := l.buffers.grow(fileBufferBytes()); err != nil {
				return err
			}
			if files[f.index], err = l.run.createFile(); err != nil {
				return err
			}
		}
		l.scratch = f.layout.AppendRow(l.scratch[:0], columns, row)
		if err := files[f.index].Append(l.scratch); err != nil {
			return err
		}
	}
	return l.run.tick(0)
}

// inPasses runs an operator over its inputs and then over each part of its backlog.
type inPasses struct {
	operator
	backlog *backlog
}

func (l *backlog) drive(op operator) operator {
	if !l.splittable {
		return op
	}
	return &inPasses{operator: op, backlog: l}
}

func (p *inPasses) next() (*types.Batch, error) {
	for {
		if batch, err := p.operator.next(); batch != nil || err != nil {
			return batch, err
		}
		if more, err := p.backlog.advance(); !more {
			return nil, err
		}
		p.operator.close()
		if err := p.open(); err != nil {
			return nil, err
		}
	}
}

func (p *inPasses) close() {
	p.operator.close()
	p.backlog.clear()
}
