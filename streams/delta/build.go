package delta

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/explain"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/delta/reduce"
)

// Build sets up a circuit for a bound query, or fails with a *reduce.Unfit. The circuit depends on the query alone,
// never on statistics, so that the same query finds its state again after a restart.
func Build(env Env, root plan.Node, sink Sink) (*Circuit, error) {
	reduced, err := reduce.Query(env, root)
	if err != nil {
		return nil, err
	}
	b := &builder{
		Circuit: &Circuit{inputs: map[catalog.OID][]input{}}, env: env, readers: map[*plan.Shared][]sharedReader{},
	}
	b.connect(reduced, nil, reduce.Values(reduced.Output()), sink)
	if b.err != nil {
		return nil, b.err
	}
	return b.Circuit, nil
}

type builder struct {
	*Circuit
	env                    Env
	readers                map[*plan.Shared][]sharedReader
	nodes, prefixes, depth int
	// err is the first failure. After one, what the methods return is only fit to be thrown away.
	err error
}

// weighted is a tree over outlets, and its column of weights.
type weighted struct {
	node   plan.Node
	weight *plan.Column
}

func (w weighted) where(conditions []plan.Expr) weighted {
	return weighted{plan.Where(w.node, conditions...), w.weight}
}

func (w weighted) project(items []plan.Item) weighted {
	return weighted{&plan.Project{Input: w.node, Items: slices.Concat(items, plan.Pass(w.weight))}, w.weight}
}

// demand is what a segment wants of a subtree: these columns of the rows that meet the conditions.
type demand struct {
	segment    *segment
	conditions []plan.Expr
	columns    plan.ColumnSet
}

// uses is the columns that are wanted, or that the conditions use.
func (d demand) uses() plan.ColumnSet {
	used := plan.Uses(d.conditions...)
	maps.Copy(used, d.columns)
	return used
}

func (d demand) pick(columns []*plan.Column) []*plan.Column { return reduce.Among(columns, d.uses()) }

// connect makes a segment that sends values of those rows of n that meet the conditions to a sink.
func (b *builder) connect(n plan.Node, conditions, values []plan.Expr, sink Sink) {
	s := &segment{sink: sink}
	b.compile(s, b.translate(n, demand{s, conditions, plan.Uses(values...)}).project(reduce.Items(values...)).node)
}

func (b *builder) compile(s *segment, tree plan.Node) {
	if b.err == nil {
		s.program, b.err = b.env.Compile(tree)
	}
}

func (b *builder) translate(n plan.Node, want demand) weighted {
	b.nodes++
	if b.nodes > reduce.MaxNodes || b.err != nil {
		return b.refuse(reduce.TooLarge)
	}
	switch n := n.(type) {
	case *plan.Scan:
		return b.scan(n, want)
	case *reduce.Constant:
		return b.constant(n, want)
	case *plan.Filter:
		want.conditions = slices.Concat(plan.Conjuncts(n.Condition), want.conditions)
		return b.translate(n.Input, want)
	case *plan.Project:
		return b.project(n, want)
	case *plan.Barrier:
		return b.rowByRow(n.Input, want, func(input plan.Node) plan.Node { return &plan.Barrier{Input: input} })
	case *plan.Shortlist:
		return b.translate(n.Input, want)
	case *plan.Expand:
		return b.rowByRow(n.Input, want, func(input plan.Node) plan.Node {
			return &plan.Expand{Input: input, Calls: n.Calls, Ordinality: n.Ordinality}
		})
	case *reduce.Repeat:
		return b.repeat(n, want)
	case *plan.SetOp:
		return b.union(n, want)
	case *plan.With:
		return b.with(n, want)
	case *plan.SharedScan:
		return b.sharedScan(n, want)
	case *plan.Join:
		return b.join(n, want)
	case *plan.Aggregate:
		return b.aggregate(*n, want)
	case *plan.Window:
		return b.window(n, want)
	case *reduce.Crossing:
		return b.crossing(n, want)
	}
	return b.refuse("the query has a step that cannot be followed")
}

func (b *builder) refuse(reason string) weighted {
	b.err = cmp.Or(b.err, error(&reduce.Unfit{Reason: reason}))
	return weighted{plan.OneRow(), newWeight()}
}

// newPrefix sets aside a part of the state's keys.
func (b *builder) newPrefix() []byte {
	b.prefixes++
	return slices.Clip(binary.BigEndian.AppendUint16(nil, uint16(b.prefixes)))
}

// stored is the layout of rows that an operator keeps.
func (b *builder) stored(columns []*plan.Column) layout {
	for _, column := range columns {
		if column.T.Category == types.CategoryPseudo || column.T.Elem == types.Row {
			b.refuse("a row value of no named type would have to be stored")
		}
	}
	return layoutOf(columns)
}

func (b *builder) newOutlet(to *segment, columns []*plan.Column) *outlet {
	o := &outlet{store: &b.store, to: to, name: b.newPrefix(), layout: layoutOf(columns), weight: newWeight()}
	o.culprit = o.layout
	for _, column := range o.columns() {
		o.vectors = append(o.vectors, types.NewVector(column.T))
	}
	return o
}

// show adds an operator to the description. Its inputs go beneath it, until done is called.
func (b *builder) show(format string, args ...any) (done func()) {
	line := fmt.Sprintf(format, args...)
	if b.depth > 0 {
		line = strings.Repeat("    ", b.depth-1) + "->  " + line
	}
	b.lines, b.depth = append(b.lines, line), b.depth+1
	return func() { b.depth-- }
}

func (b *builder) spell(exprs ...plan.Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = explain.SQL(b.env, e)
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

func (b *builder) spellColumns(columns []*plan.Column) string {
	return b.spell(reduce.Values(columns)...)
}

func (b *builder) scan(n *plan.Scan, want demand) weighted {
	columns := want.pick(n.Columns)
	b.show("Changes to %s %s", n.Table.Name, b.spellColumns(columns))()
	ids := make([]catalog.ColumnID, len(columns))
	for i, column := range columns {
		ids[i] = column.ID
	}
	in := input{b.newOutlet(want.segment, columns), ids, row.NewDecoder(n.Table, ids)}
	b.inputs[n.Table.ID] = append(b.inputs[n.Table.ID], in)
	b.settlers = append(b.settlers, func(bool) error { return in.flush() })
	return in.scan().where(want.conditions)
}

func (b *builder) constant(n *reduce.Constant, want demand) weighted {
	b.show("Constant Rows")()
	columns, once := want.pick(n.Output()), &plan.Const{Value: types.Int(1), T: types.Int8}
	out, rows := b.newOutlet(want.segment, columns), &segment{}
	b.compile(rows, &plan.Project{Input: n.Rows, Items: reduce.Items(append(reduce.Values(columns), once)...)})
	b.constants = append(b.constants, func() error { return rows.program.Run(nil, out.pass) })
	return out.scan().where(want.conditions)
}

// project passes the conditions down, since one of them may be the key of a join beneath.
func (b *builder) project(n *plan.Project, want demand) weighted {
	meanings, below := map[*plan.Column]plan.Expr{}, demand{segment: want.segment, columns: plan.ColumnSet{}}
	var items []plan.Item
	for _, item := range n.Items {
		meanings[item.Column] = item.Expr
		if want.columns[item.Column] {
			items = append(items, item)
			below.columns.AddUses(item.Expr)
		}
	}
	for _, condition := range want.conditions {
		below.conditions = append(below.conditions, plan.Substitute(condition, meanings))
	}
	return b.translate(n.Input, below).project(items)
}

// rowByRow is for a node that passes its input's columns on, and whose rows each come from one row of it.
func (b *builder) rowByRow(input plan.Node, want demand, over func(input plan.Node) plan.Node) weighted {
	used := want.uses()
	maps.Copy(used, plan.OuterRefs(over(plan.OneRow())))
	rows := b.translate(input, demand{segment: want.segment, columns: plan.SetOf(reduce.Among(input.Output(), used)...)})
	return weighted{over(rows.node), rows.weight}.where(want.conditions)
}

func (b *builder) repeat(n *reduce.Repeat, want demand) weighted {
	columns := reduce.Among(n.Output(), want.columns)
	want.columns = plan.Uses(append(reduce.Values(columns), n.Times)...)
	want.conditions = append([]plan.Expr{
		plan.Comparison{Subject: n.Times, Op: builtin.Greater, Value: &plan.Const{Value: types.Int(0), T: types.Int8}}.Expr(),
	}, want.conditions...)
	rows := b.translate(n.Input, want)
	product := reduce.Items(reduce.Apply("product", types.Int8,
		func(_ *builtin.Call, args []types.Value) (types.Value, error) {
			return types.Int(args[0].Int() * args[1].Int()), nil
		}, rows.weight, n.Times))
	return weighted{&plan.Project{Input: rows.node, Items: append(plan.Pass(columns...), product...)}, product[0].Column}
}

func (b *builder) union(n *plan.SetOp, want demand) weighted {
	columns, weight := want.pick(n.Columns), newWeight()
	union := &plan.SetOp{Kind: plan.Union, All: true, Columns: append(slices.Clip(columns), weight)}
	for _, branch := range n.Inputs {
		var values []plan.Expr
		for _, column := range columns {
			values = append(values, branch.Output()[slices.Index(n.Columns, column)])
		}
		rows := b.translate(branch, demand{segment: want.segment, columns: plan.Uses(values...)})
		union.Inputs = append(union.Inputs, rows.project(reduce.Items(values...)).node)
	}
	return weighted{union, weight}.where(want.conditions)
}

// sharedReader is a mention of a WITH query. Its columns are at these positions among the query's.
type sharedReader struct {
	*outlet
	positions []int
}

func (b *builder) sharedScan(n *plan.SharedScan, want demand) weighted {
	b.show("Changes to %s", n.Shared.Name)()
	r := sharedReader{outlet: b.newOutlet(want.segment, want.pick(n.Columns))}
	for _, column := range r.layout.columns {
		r.positions = append(r.positions, n.Positions[slices.Index(n.Columns, column)])
	}
	b.readers[n.Shared] = append(b.readers[n.Shared], r)
	return r.scan().where(want.conditions)
}

// with follows the body once, for all its readers. They come first, to say which columns they want.
func (b *builder) with(n *plan.With, want demand) weighted {
	earlier := len(b.settlers)
	rows := b.translate(n.Input, want)
	readers, later := b.readers[n.Shared], slices.Clone(b.settlers[earlier:])
	delete(b.readers, n.Shared)
	if len(readers) == 0 {
		return rows
	}
	values := make([]plan.Expr, len(n.Body.Output()))
	for i := range values {
		values[i] = plan.Null(types.Bool)
		if slices.ContainsFunc(readers, func(r sharedReader) bool { return slices.Contains(r.positions, i) }) {
			values[i] = n.Body.Output()[i]
		}
	}
	defer b.show("Share %s", n.Shared.Name)()
	b.settlers = b.settlers[:earlier]
	b.connect(n.Body, nil, values, func(batch *types.Batch) error {
		return lists.Each(readers, func(r sharedReader) error { return r.passOn(batch) })
	})
	b.settlers = append(b.settlers, later...)
	return rows
}

func (r sharedReader) passOn(batch *types.Batch) error {
	own := &types.Batch{Rows: batch.Rows}
	for _, position := range r.positions {
		own.Columns = append(own.Columns, batch.Columns[position])
	}
	own.Columns = append(own.Columns, lists.Last(batch.Columns))
	return r.pass(own)
}
