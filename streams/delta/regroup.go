package delta

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/delta/reduce"
)

// regroup has the executor compute each touched group again, and gives the difference from what it got before.
// The state has the input's rows by group and order, the results by group, and the groups that wait.
type regroup struct {
	*store
	rowsPrefix, resultsPrefix, waitingPrefix []byte
	groups                                   groupRows
	groupKeys                                int
	order                                    []catalog.IndexKey
	compute                                  segment
	results                                  layout
	decoder                                  *row.Decoder
	out                                      *outlet

	// changes each have the length of their group's key.
	changes bag[int]
	// difference is that of the group being computed.
	difference bag[struct{}]
}

// leading says that a group's results depend only on its first rows. The zero leading is all rows.
type leading struct {
	rows int64
	// ties adds those that tie with the last of them.
	ties bool
}

func (b *builder) window(n *plan.Window, want demand) weighted {
	var first leading
	if shortlist, isShortlist := n.Input.(*plan.Shortlist); isShortlist {
		if keep, isConstant := shortlist.Keep.(*plan.Const); isConstant && !keep.Value.IsNull() {
			first.rows = max(keep.Value.Int(), 1)
			first.ties = slices.ContainsFunc(n.Calls, func(c plan.FuncCall) bool { return c.Func.Name != "row_number" })
		}
	}
	return b.regroup(n, n.Partition, n.Order, first, want)
}

// regroup follows n, an aggregate or a window.
func (b *builder) regroup(n plan.Node, keys []plan.Expr, order []plan.SortKey, first leading, want demand) weighted {
	input, used := plan.Inputs(n)[0], plan.Uses(plan.Exprs(n)...)
	window, isWindow := n.(*plan.Window)
	if isWindow {
		maps.Copy(used, want.uses())
	}
	r := &regroup{
		store: &b.store, rowsPrefix: b.newPrefix(), resultsPrefix: b.newPrefix(), waitingPrefix: b.newPrefix(),
		groupKeys: len(keys), results: b.stored(reduce.Among(n.Output(), want.columns)),
		groups: groupRows{layout: b.stored(reduce.Among(input.Output(), used)), first: first},
	}
	values := slices.Concat(reduce.Values(r.groups.layout.columns), keys)
	for _, key := range order {
		values = append(values, key.Expr)
		r.order = append(r.order, catalog.IndexKey{Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	defer b.show("Recompute %s by %s in order %s, storing %s and %s", first, b.spell(keys...),
		b.spell(values[len(values)-len(order):]...), b.spellColumns(r.groups.layout.columns),
		b.spellColumns(r.results.columns))()
	if isWindow {
		// One group is read at a time.
		n = &plan.Window{Input: input, Order: window.Order, Frame: window.Frame, Calls: window.Calls}
	}
	scan := &plan.Foreign{Table: r.groups.layout.table, Columns: r.groups.layout.columns, Request: &r.groups}
	computed := plan.Where(plan.MapNode(n, func(plan.Node) plan.Node { return scan }, nil), want.conditions...)
	b.compile(&r.compute, &plan.Project{Input: computed, Items: plan.Pass(r.results.columns...)})
	r.decoder, r.out = r.results.decoder(r.results.columns), b.newOutlet(want.segment, r.results.columns)
	b.connect(input, nil, values, r.take)
	b.settlers = append(b.settlers, r.settle)
	return r.out.scan()
}

func (l leading) String() string {
	switch {
	case l.rows == 0:
		return "Groups"
	case l.ties:
		return fmt.Sprintf("Top %d with Ties", l.rows)
	}
	return fmt.Sprintf("Top %d", l.rows)
}

// take is the Sink for rows of the stored columns, the group's keys and the order's.
func (r *regroup) take(batch *types.Batch) error {
	keys := batch.Columns[len(r.groups.layout.columns):]
	var change Change
	for _, position := range batch.Rows {
		i := int(position)
		key := appendKeys(change.Key[:0], keys[:r.groupKeys], i)
		groupLen := len(key)
		for k, direction := range r.order {
			key = appendKey(key, keys[r.groupKeys+k], i, direction)
		}
		change = Change{key, r.groups.layout.appendRow(change.Row[:0], batch.Columns, i), Weights(batch)[i]}
		r.changes.add(change, groupLen)
	}
	if r.changes.crowded(r.memory, maxHeldBytes) {
		return r.settle(false)
	}
	return nil
}

// settle computes no group before the change is whole, or a load would cost the square of a large group's size.
func (r *regroup) settle(whole bool) error {
	var touched [][]byte
	for _, change := range r.changes.drain(r.memory) {
		if err := r.add(r.rowsPrefix, change.Change, 0); err != nil {
			return err
		}
		touched = append(touched, change.Key[:change.note])
	}
	slices.SortFunc(touched, bytes.Compare)
	touched = slices.CompactFunc(touched, bytes.Equal)
	if !whole || r.Deferred {
		r.Deferred = r.Deferred || len(touched) > 0
		if err := lists.Each(touched, r.putOff); err != nil || !whole {
			return err
		}
	} else if len(touched) == 0 {
		return nil
	}
	if err := r.recomputeAll(touched); err != nil {
		return err
	}
	return r.out.flush()
}

func (r *regroup) putOff(group []byte) error {
	return r.txn.Put(r.Space, slices.Concat(r.waitingPrefix, group), member{weight: 1}.encode())
}

func (r *regroup) recomputeAll(touched [][]byte) error {
	r.groups.rows = r.open(kv.Forward)
	defer r.groups.rows.Close()
	if !r.Deferred {
		return lists.Each(touched, r.recompute)
	}
	waiting := r.open(kv.Forward)
	defer waiting.Close()
	return waiting.each(kv.PrefixSpan(r.waitingPrefix), func(m member) (bool, error) {
		if err := r.txn.Delete(r.Space, m.key); err != nil {
			return false, err
		}
		return true, r.recompute(m.key[len(r.waitingPrefix):])
	})
}

func (r *regroup) recompute(group []byte) error {
	err := r.groups.rows.each(kv.PrefixSpan(slices.Concat(r.resultsPrefix, group)), func(old member) (bool, error) {
		return true, r.differ(Change{group, old.row, -old.weight})
	})
	if err != nil {
		return err
	}
	r.groups.span = kv.PrefixSpan(slices.Concat(r.rowsPrefix, group))
	var stored []byte
	fault, err := Attempt(r.compute.program, func(batch *types.Batch) error {
		return lists.Each(batch.Rows, func(i int32) error {
			stored = r.results.appendRow(stored[:0], batch.Columns, int(i))
			return r.differ(Change{group, stored, 1})
		})
	})
	if err == nil && r.Faults > 0 {
		err = r.noteFault(r.groups.span.Start, nil, -1)
	}
	if err == nil && fault != nil {
		err = r.noteFault(r.groups.span.Start, fault, 1)
	}
	if err != nil {
		return err
	}
	return r.giveDifference()
}

func (r *regroup) differ(change Change) error {
	r.difference.add(change, struct{}{})
	if r.difference.bytes > maxHeldBytes && r.difference.crowded(r.memory, maxDifferenceBytes) {
		return r.giveDifference()
	}
	return nil
}

func (r *regroup) giveDifference() error {
	return lists.Each(r.difference.drain(r.memory), func(change entry[struct{}]) error {
		if err := r.add(r.resultsPrefix, change.Change, 0); err != nil {
			return err
		}
		if err := r.decoder.Append(r.out.vectors, change.Row); err != nil {
			return err
		}
		return r.out.endRow(change.Weight, len(change.Row))
	})
}

// groupRows is the run.Request for the rows of one group, each as often as its weight says.
type groupRows struct {
	layout layout
	first  leading
	rows   reader
	span   kv.Span

	decoder *row.Decoder
	batch   types.Batch
	// current has as much weight as is still to be given. given counts the rows so far.
	current member
	given   int64
	last    []byte
	ended   bool
}

func (g *groupRows) Estimate() float64 { return types.BatchSize }

func (g *groupRows) Open(_ *run.Frame, scan *plan.Foreign, _ []types.Value) (plan.Batches, error) {
	if g.decoder == nil {
		g.decoder = g.layout.decoder(scan.Columns)
		g.batch.Columns = g.decoder.NewVectors()
	}
	g.rows.Reset(g.span)
	g.current, g.given, g.ended = member{}, 0, false
	return g, nil
}

func (g *groupRows) Close() {}

func (g *groupRows) Next() (*types.Batch, error) {
	for _, vector := range g.batch.Columns {
		vector.Reset(0)
	}
	rows := 0
	for size := 0; rows < types.BatchSize && size < maxHeldBytes; rows++ {
		if err := g.advance(); err != nil {
			return nil, err
		}
		if g.ended {
			break
		}
		if err := g.decoder.Append(g.batch.Columns, g.current.row); err != nil {
			return nil, err
		}
		g.current.weight, g.given, size = g.current.weight-1, g.given+1, size+len(g.current.row)
	}
	if rows == 0 {
		return nil, nil
	}
	g.batch.Rows = types.All(rows)
	return &g.batch, nil
}

// advance leaves the next row to give in current, or sets ended.
func (g *groupRows) advance() (err error) {
	enough := g.first.rows > 0 && g.given >= g.first.rows
	g.ended = g.ended || enough && !g.first.ties
	if g.ended || g.current.weight > 0 {
		return nil
	}
	if !g.rows.Next() {
		g.ended = true
		return g.rows.Err()
	}
	if g.current, err = decodeMember(g.rows.Record().Key, g.rows.Record().Value); err != nil {
		return err
	}
	g.ended = enough && !bytes.Equal(g.current.filed(), g.last)
	if g.first.ties {
		g.last = append(g.last[:0], g.current.filed()...)
	}
	return nil
}
