package delta

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/delta/reduce"
)

// crossing is a [reduce.Crossing]. It files rows by their subjects, and gives each beside the line, for the next
// segment to compare. When the line moves, it gives the rows on the way anew. The others keep a line that is out of
// date, which compares the same.
type crossing struct {
	*store
	prefix, lineKey     []byte
	layout              layout
	decoder             *row.Decoder
	lineType, levelType *types.Type
	equality            bool
	// level has the line for its parameter, and clock the time. clock is nil for a line that is a subquery's.
	level, clock run.Formula
	out          *outlet

	changes bag[struct{}]
	// next is where the line is to go, or nil.
	next *types.Value
}

func (b *builder) crossing(n *reduce.Crossing, want demand) weighted {
	used := want.uses()
	if !used[n.Result] {
		return b.translate(n.Input, want)
	}
	kept := reduce.Among(n.Input.Output(), used)
	used.AddUses(n.Test)
	columns := reduce.Among(n.Input.Output(), used)
	level := b.env.Formula(plan.Substitute(n.Level, map[*plan.Column]plan.Expr{n.Line: &plan.Param{T: n.Line.T}}))
	x := &crossing{
		store: &b.store, prefix: b.newPrefix(), lineKey: b.newPrefix(), layout: b.stored(columns),
		lineType: n.Line.T, levelType: n.Level.Type(), equality: n.Equality, level: level,
		out: b.newOutlet(want.segment, append(slices.Clip(columns), n.Line)),
	}
	x.decoder = x.layout.decoder(columns)
	line := "a Subquery"
	if n.Clock != nil {
		line, x.clock, b.clocks = "the Clock", b.env.Formula(n.Clock), append(b.clocks, x)
	}
	defer b.show("Crossings of %s by %s, storing %s", b.spell(n.Subject), line, b.spellColumns(columns))()
	if n.Source != nil {
		b.connect(n.Source, nil, reduce.Values(n.Source.Output()), x.takeLine)
	}
	b.connect(n.Input, nil, append(reduce.Values(columns), n.Subject), x.take)
	b.settlers = append(b.settlers, func(bool) error { return x.settle() })
	return x.out.scan().project(append(plan.Pass(kept...), plan.Item{Column: n.Result, Expr: n.Test})).where(want.conditions)
}

// take is the Sink for rows of the stored columns and the subject.
func (x *crossing) take(batch *types.Batch) error {
	subject := batch.Columns[len(x.layout.columns)]
	var change Change
	for _, position := range batch.Rows {
		i := int(position)
		change = Change{
			appendKey(change.Key[:0], subject, i, catalog.IndexKey{}),
			x.layout.appendRow(change.Row[:0], batch.Columns, i), Weights(batch)[i],
		}
		if !subject.Nulls[i] {
			x.changes.add(change, struct{}{})
		} else if err := x.give(change.Row, types.Null, change.Weight); err != nil {
			return err
		}
	}
	if x.changes.crowded(x.memory, maxHeldBytes) {
		return x.settle()
	}
	return nil
}

// takeLine is the Sink for a query of one row, so the last that came is the one that it has.
func (x *crossing) takeLine(batch *types.Batch) error {
	for _, i := range batch.Rows {
		if Weights(batch)[i] > 0 {
			x.next = new(batch.Columns[0].Get(int(i)))
		}
	}
	return nil
}

func (x *crossing) setClock(now int64) error {
	line, err := x.clock(types.Int(now))
	x.next = &line
	return err
}

func (x *crossing) give(stored []byte, line types.Value, weight int64) error {
	if err := x.decoder.Append(x.out.vectors, stored); err != nil {
		return err
	}
	x.out.vectors[len(x.layout.columns)].Append(line)
	return x.out.endRow(weight, len(stored))
}

func (x *crossing) settle() error {
	changes := x.changes.drain(x.memory)
	if len(changes) == 0 && x.next == nil {
		return x.out.flush()
	}
	line, err := x.moveLine()
	if err != nil {
		return err
	}
	err = lists.Each(changes, func(change entry[struct{}]) error {
		if err := x.add(x.prefix, change.Change, 0); err != nil {
			return err
		}
		return x.give(change.Row, line, change.Weight)
	})
	return cmp.Or(err, x.out.flush())
}

// moveLine gives the line, having moved it if it is to go elsewhere. It is NULL at first.
func (x *crossing) moveLine() (line types.Value, err error) {
	stored, err := x.get(x.lineKey)
	if len(stored) > 0 {
		line, err = x.lineType.LoadStored(string(stored[1:]))
	}
	if err != nil || x.next == nil {
		return line, err
	}
	next, moved := *x.next, []byte(nil)
	x.next = nil
	if !next.IsNull() {
		moved = x.lineType.AppendStored([]byte{0}, next)
	}
	if bytes.Equal(stored, moved) {
		return line, nil
	}
	if err := x.replace(x.lineKey, stored, moved); err != nil {
		return line, err
	}
	return next, x.giveCrossed(line, next)
}

func (x *crossing) giveCrossed(from, to types.Value) error {
	spans, err := x.way(from, to)
	if err != nil {
		return err
	}
	rows := x.open(kv.Forward)
	defer rows.Close()
	return lists.Each(spans, func(span kv.Span) error {
		return rows.each(span, func(m member) (bool, error) {
			return true, cmp.Or(x.give(m.row, from, -m.weight), x.give(m.row, to, m.weight))
		})
	})
}

// way is where the rows are that two lines may tell apart.
func (x *crossing) way(from, to types.Value) ([]kv.Span, error) {
	if from.IsNull() || to.IsNull() {
		return []kv.Span{kv.PrefixSpan(x.prefix)}, nil
	}
	low, lowErr := x.keyAt(from)
	high, highErr := x.keyAt(to)
	if bytes.Compare(low, high) > 0 {
		low, high = high, low
	}
	if x.equality && !bytes.Equal(low, high) {
		return []kv.Span{kv.PrefixSpan(low), kv.PrefixSpan(high)}, cmp.Or(lowErr, highErr)
	}
	return []kv.Span{{Start: low, End: kv.PrefixEnd(high)}}, cmp.Or(lowErr, highErr)
}

// keyAt is where a subject that is level with a line is filed.
func (x *crossing) keyAt(line types.Value) ([]byte, error) {
	level, err := x.level(line)
	return row.AppendKey(x.prefix, catalog.IndexKey{}, x.levelType, level), err
}

func (x *crossing) keyAtTime(instant int64) ([]byte, error) {
	line, err := x.clock(types.Int(instant))
	if err != nil {
		return nil, err
	}
	return x.keyAt(line)
}

// firstCrossing is the first instant after from at which the clock's line reaches a subject, or leaves the one that
// it stands on. It is until if there is none before.
func (x *crossing) firstCrossing(from, until int64) (int64, error) {
	here, hereErr := x.keyAtTime(from)
	there, thereErr := x.keyAtTime(until)
	if err := cmp.Or(hereErr, thereErr); err != nil || until <= from || bytes.Equal(here, there) {
		return until, err
	}
	direction, way := kv.Forward, kv.Span{Start: here, End: kv.PrefixEnd(there)}
	if bytes.Compare(there, here) < 0 {
		direction, way = kv.Reverse, kv.Span{Start: there, End: kv.PrefixEnd(here)}
	}
	rows := x.open(direction)
	defer rows.Close()
	nearest, err := rows.first(way)
	if nearest.weight == 0 {
		return until, err
	}
	passed := sort.Search(int(until-from), func(n int) bool {
		key, keyErr := x.keyAtTime(from + 1 + int64(n))
		err = cmp.Or(err, keyErr)
		return !bytes.Equal(key, here) && direction.Compare(key, nearest.filed()) >= 0
	})
	return min(from+1+int64(passed), until), err
}
