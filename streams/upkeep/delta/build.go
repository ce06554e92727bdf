package delta

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
)

// ErrNotIncremental means that a query's result can only be computed whole.
var ErrNotIncremental = errors.New("the query cannot be kept up from changes alone")

// maxNodes bounds a circuit, since each use of a WITH query gets a copy of it.
const maxNodes = 2000

// Build sets up a circuit for a bound query. The plan depends on the query alone, never on
// statistics, so that the same query finds its state again after a restart.
func Build(env Env, root plan.Node, sink Sink) (*Circuit, error) {
	if plan.TreeVolatility(root) > builtin.Zoned {
		return nil, ErrNotIncremental
	}
	b := &builder{
		Circuit: &Circuit{env: env, inputs: map[catalog.OID][]input{}},
		shared:  map[*plan.Shared]plan.Node{},
	}
	b.connect(root, nil, exprsOf(root.Output()), sink)
	if b.err != nil {
		return nil, b.err
	}
	return b.Circuit, nil
}

type builder struct {
	*Circuit
	shared          map[*plan.Shared]plan.Node
	nodes, prefixes int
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

// pick gives those of the columns that are wanted, or that the conditions use.
func (d demand) pick(columns []*plan.Column) []*plan.Column {
	used := plan.Uses(d.conditions...)
	maps.Copy(used, d.columns)
	return slices.DeleteFunc(slices.Clone(columns), func(column *plan.Column) bool { return !used[column] })
}

// connect makes a segment that sends values of those rows of n that meet the conditions to a sink.
func (b *builder) connect(n plan.Node, conditions, values []plan.Expr, sink Sink) {
	s := &segment{sink: sink}
	tree := b.translate(n, demand{s, conditions, plan.Uses(values...)}).project(itemsOf(values))
	if b.err == nil {
		s.program, b.err = b.env.Compile(tree.node)
	}
}

func (b *builder) translate(n plan.Node, want demand) weighted {
	b.nodes++
	if b.nodes > maxNodes || b.err != nil {
		return b.refuse()
	}
	switch n := n.(type) {
	case *plan.Scan:
		return b.scan(n, want)
	case *plan.Filter:
		want.conditions = slices.Concat(plan.Conjuncts(n.Condition), want.conditions)
		return b.translate(n.Input, want)
	case *plan.Project:
		return b.project(n, want)
	case *plan.Sort:
		return b.translate(n.Input, want)
	case *plan.SetOp:
		return b.union(n, want)
	case *plan.Join:
		return b.join(n, want)
	case *plan.Aggregate:
		return b.groupBy(n, want)
	case *plan.Distinct:
		return b.distinct(n, want)
	case *plan.With:
		b.shared[n.Shared] = n.Body
		return b.translate(n.Input, want)
	case *plan.SharedScan:
		return b.sharedScan(n, want)
	}
	return b.refuse()
}

func (b *builder) refuse() weighted {
	b.err = cmp.Or(b.err, ErrNotIncremental)
	return weighted{plan.OneRow(), newWeight()}
}

// newPrefix sets aside a part of the state's keys.
func (b *builder) newPrefix() []byte {
	b.prefixes++
	return slices.Clip(binary.BigEndian.AppendUint16(nil, uint16(b.prefixes)))
}

func (b *builder) scan(n *plan.Scan, want demand) weighted {
	columns := want.pick(n.Columns)
	ids := make([]catalog.ColumnID, len(columns))
	for i, column := range columns {
		ids[i] = column.ID
	}
	in := input{newOutlet(want.segment, columns), row.NewDecoder(n.Table, ids)}
	b.inputs[n.Table.ID] = append(b.inputs[n.Table.ID], in)
	b.settlers = append(b.settlers, in.flush)
	return in.scan().where(want.conditions)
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

func (b *builder) union(n *plan.SetOp, want demand) weighted {
	if n.Kind != plan.Union {
		return b.refuse()
	}
	columns, weight := want.pick(n.Columns), newWeight()
	union := &plan.SetOp{Kind: plan.Union, All: true, Columns: append(slices.Clip(columns), weight)}
	for _, branch := range n.Inputs {
		var values []plan.Expr
		for _, column := range columns {
			values = append(values, branch.Output()[slices.Index(n.Columns, column)])
		}
		rows := b.translate(branch, demand{segment: want.segment, columns: plan.Uses(values...)})
		union.Inputs = append(union.Inputs, rows.project(itemsOf(values)).node)
	}
	return weighted{union, weight}.where(want.conditions)
}

// distinct is a GROUP BY, unless more than the keys is wanted: that depends on the rows' order.
func (b *builder) distinct(n *plan.Distinct, want demand) weighted {
	keys, kept := itemsOf(n.Keys), map[*plan.Column]plan.Expr{}
	for _, key := range keys {
		if column, isColumn := key.Expr.(*plan.Column); isColumn {
			kept[column] = key.Column
		}
	}
	groups := &plan.Project{Input: &plan.Aggregate{Input: n.Input, Keys: keys}}
	for _, column := range want.pick(n.Output()) {
		if kept[column] == nil {
			return b.refuse()
		}
		groups.Items = append(groups.Items, plan.Item{Column: column, Expr: kept[column]})
	}
	return b.translate(groups, want)
}

func (b *builder) sharedScan(n *plan.SharedScan, want demand) weighted {
	body := b.shared[n.Shared]
	inlined := &plan.Project{Input: body}
	for i, column := range n.Columns {
		inlined.Items = append(inlined.Items, plan.Item{Column: column, Expr: body.Output()[n.Positions[i]]})
	}
	return b.translate(inlined, want)
}

func exprsOf(columns []*plan.Column) []plan.Expr {
	exprs := make([]plan.Expr, len(columns))
	for i, column := range columns {
		exprs[i] = column
	}
	return exprs
}

func itemsOf(values []plan.Expr) []plan.Item {
	items := make([]plan.Item, len(values))
	for i, value := range values {
		items[i] = plan.Item{Column: plan.NewColumn("value", value.Type()), Expr: value}
	}
	return items
}

// unstorable holds for row values, whose stored form could not be read back.
func unstorable(column *plan.Column) bool {
	return column.T.Category == types.CategoryPseudo || column.T.Elem == types.Row
}
