// Package partition is how an operator that works key by key spills. The rows that it has no room for are split
// into parts on disk by a hash of their keys, so that equal keys share a part. When the operator has ended it is
// opened again for each part, with its feeds reading that part in place of its inputs, and may spill once more.
//
// A part keeps the order of its rows. One that cannot be split, as when it is all one key, has to fit in the budget.
package partition

import (
	"hash/maphash"
	"slices"

	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/sort"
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

// Partitions is the parts that one operator has spilled.
type Partitions struct {
	run     *flow.Run
	buffers *flow.Account
	// Splittable is false if there are no keys, or if they might differ when computed again.
	Splittable bool
	feeds      int

	// current is nil during the pass over the real inputs, and filling until a pass spills a row.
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

// New readies an operator to spill by these keys.
func New(b flow.Builder, keys []plan.Expr) *Partitions {
	splittable := len(keys) > 0 && !slices.ContainsFunc(keys, flow.IsVolatile)
	return &Partitions{run: b.Run, buffers: b.Account(flow.Always), Splittable: splittable}
}

// ShouldSpill reports whether an operator that holds so many bytes should start to spill rows.
func (ps *Partitions) ShouldSpill(bytes int) bool { return ps.CanSplit() && flow.ShouldSpill(bytes) }

// FirstPass reports whether the operator is reading its real inputs.
func (ps *Partitions) FirstPass() bool { return ps.current == nil }

// CanSplit reports whether rows of the present pass could be left for another.
func (ps *Partitions) CanSplit() bool {
	return ps.Splittable && (ps.current == nil || ps.current.splits < maxSplits)
}

// partFor picks by all of a row's keys. Each split has its own seed, or it would divide nothing.
func (ps *Partitions) partFor(keys []*types.Vector, row int32) *part {
	if ps.filling == nil {
		ps.filling, ps.seed = make([]part, partsPerSplit), maphash.MakeSeed()
	}
	ps.scratch = sort.AppendKeys(ps.scratch[:0], keys, row)
	return &ps.filling[maphash.Bytes(ps.seed, ps.scratch)%partsPerSplit]
}

// Advance ends a pass, and reports whether there is a part for another.
func (ps *Partitions) Advance() (bool, error) {
	splits := 1
	if ps.current != nil {
		splits += ps.current.splits
		ps.current.remove()
	}
	if err := ps.seal(splits); err != nil || len(ps.waiting) == 0 {
		return false, err
	}
	// Taking the newest part first bounds the number that wait.
	last := len(ps.waiting) - 1
	next := ps.waiting[last]
	ps.current, ps.waiting = &next, ps.waiting[:last]
	return true, nil
}

func (ps *Partitions) seal(splits int) error {
	ps.filling = slices.DeleteFunc(ps.filling, func(p part) bool { return p == part{} })
	if len(ps.filling) == 1 {
		splits = maxSplits // the rows are all of one key, or too few to matter
	}
	for _, p := range ps.filling {
		for _, file := range p.files {
			if file == nil {
				continue
			}
			if err := file.Seal(); err != nil {
				return err
			}
		}
		ps.waiting = append(ps.waiting, part{p.files, splits})
	}
	ps.filling = nil
	ps.buffers.Reset()
	return nil
}

// Clear removes all the files, and goes back to the first pass.
func (ps *Partitions) Clear() {
	if ps.current != nil {
		ps.current.remove()
	}
	for _, p := range append(ps.waiting, ps.filling...) {
		p.remove()
	}
	ps.current, ps.filling, ps.waiting = nil, nil, nil
	ps.buffers.Reset()
}

func (p *part) remove() {
	for _, file := range p.files {
		file.Remove()
	}
}

// Feed is an input of an operator that spills.
type Feed struct {
	Input      flow.Operator
	Partitions *Partitions
	index      int
	// Stored is the types of the rows that are spilled, and layout is made when first needed.
	Stored []*types.Type
	layout *spill.Layout
}

// Feed adds an input, whose rows are spilled with these types.
func (ps *Partitions) Feed(input flow.Operator, stored []*types.Type) *Feed {
	ps.feeds++
	return &Feed{Input: input, Partitions: ps, index: ps.feeds - 1, Stored: stored}
}

// Open implements flow.Operator.
func (f *Feed) Open() error {
	if f.Partitions.current != nil {
		return nil
	}
	return f.Input.Open()
}

// Next implements flow.Operator.
func (f *Feed) Next() (*types.Batch, error) {
	current := f.Partitions.current
	if current == nil {
		return f.Input.Next()
	}
	if err := f.Partitions.run.Tick(0); err != nil || current.files[f.index] == nil {
		return nil, err
	}
	return f.layout.ReadBatch(current.files[f.index])
}

// Close implements flow.Operator.
func (f *Feed) Close() { f.Input.Close() }

// Spill writes rows for a later pass to read.
func (f *Feed) Spill(keys, columns []*types.Vector, rows types.Selection) (err error) {
	ps := f.Partitions
	if f.layout == nil && len(rows) > 0 {
		f.layout = spill.NewLayout(f.Stored)
	}
	for _, row := range rows {
		files := &ps.partFor(keys, row).files
		if files[f.index] == nil {
			if err := ps.buffers.Grow(spill.BufferBytes()); err != nil {
				return err
			}
			if files[f.index], err = ps.buffers.CreateFile(); err != nil {
				return err
			}
		}
		ps.scratch = f.layout.AppendRow(ps.scratch[:0], columns, row)
		if err := files[f.index].Append(ps.scratch); err != nil {
			return err
		}
	}
	return ps.run.Tick(0)
}

// inPasses runs an operator over its inputs and then over each part that it spills.
type inPasses struct {
	flow.Operator
	partitions *Partitions
}

// Drive opens an operator again for each part.
func (ps *Partitions) Drive(op flow.Operator) flow.Operator {
	if !ps.Splittable {
		return op
	}
	return &inPasses{Operator: op, partitions: ps}
}

func (p *inPasses) Next() (*types.Batch, error) {
	for {
		if batch, err := p.Operator.Next(); batch != nil || err != nil {
			return batch, err
		}
		if more, err := p.partitions.Advance(); !more {
			return nil, err
		}
		p.Operator.Close()
		if err := p.Open(); err != nil {
			return nil, err
		}
	}
}

func (p *inPasses) Close() {
	p.Operator.Close()
	p.partitions.Clear()
}

// Firsts returns the rows in which a key appears for the first time. Once the index is full it
// returns none, and spills the columns of those rows whose keys it does not know.
func (f *Feed) Firsts(k *flow.KeyIndex, keys, columns []*types.Vector, rows types.Selection) (types.Selection, error) {
	if k.Full {
		_, unknown := k.Sift(keys, rows)
		return nil, f.Spill(keys, columns, unknown)
	}
	fresh, err := k.Add(keys, rows)
	k.Full = f.Partitions.ShouldSpill(k.Memory.Bytes)
	return fresh, err
}
