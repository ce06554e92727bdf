package delta

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// groupBy keeps count, sum and avg for each group. In the state, its prefix and a group's key lead
// to the group's tallies.
type groupBy struct {
	*Circuit
	prefix  []byte
	keys    *catalog.Relation
	decoder *row.Decoder
	calls   []plan.FuncCall
	out     *outlet

	// touched are the groups of this round, which byKey finds.
	touched []*group
	byKey   map[string]*group
}

// group is a group as the round found it, which is nil if it is new, and as it is now.
type group struct {
	key         string
	before, now tallies
}

func (b *builder) groupBy(n *plan.Aggregate, want demand) weighted {
	keys := n.Output()[:len(n.Keys)]
	if n.Sets != nil || slices.ContainsFunc(keys, unstorable) || slices.ContainsFunc(n.Calls, irreversible) {
		return b.refuse()
	}
	g := &groupBy{
		Circuit: b.Circuit, prefix: b.newPrefix(), keys: shapeOf(keys), calls: n.Calls,
		out: newOutlet(want.segment, n.Output()),
	}
	g.decoder = row.NewDecoder(g.keys, nil)
	var values []plan.Expr
	for _, key := range n.Keys {
		values = append(values, key.Expr)
	}
	for _, call := range n.Calls {
		values = append(values, argumentOf(call))
	}
	b.connect(n.Input, nil, values, g.take)
	b.settlers = append(b.settlers, g.settle)
	return g.out.scan().where(want.conditions)
}

// irreversible holds for a call from whose result a row cannot be taken out again. That includes a
// sum of floats, whose rounding depends on the rows' order.
func irreversible(call plan.FuncCall) bool {
	switch name := call.Func.Name; {
	case call.Distinct:
		return true
	case name == "sum" || name == "avg":
		return !call.Args[0].Type().IsInteger() && call.Args[0].Type() != types.Numeric
	default:
		return name != "count"
	}
}

// argumentOf is what a call takes from a row, which is NULL if it passes over the row.
func argumentOf(call plan.FuncCall) plan.Expr {
	var argument plan.Expr = plan.Bool(true)
	if len(call.Args) > 0 {
		argument = call.Args[0]
	}
	if call.Filter == nil {
		return argument
	}
	return &plan.Case{Whens: []plan.When{{If: call.Filter, Then: argument}}, Else: plan.Null(argument.Type())}
}

// take is the Sink for rows of the keys followed by each call's argument.
func (g *groupBy) take(batch *types.Batch) error {
	keys, arguments := batch.Columns[:len(g.keys.Columns)], batch.Columns[len(g.keys.Columns):]
	weights := Weights(batch)
	var key, spelling []byte
	for _, position := range batch.Rows {
		i := int(position)
		key = appendKey(append(key[:0], g.prefix...), keys, i)
		group, err := g.touch(key)
		if err != nil {
			return err
		}
		spelling = row.Append(spelling[:0], g.keys, keys, i)
		group.now.find(rowsSlot, spelling).count += weights[i]
		for c, call := range g.calls {
			if arguments[c].Nulls[i] {
				continue
			}
			if err := group.now.add(c, numberAt(call, arguments[c], i), weights[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func numberAt(call plan.FuncCall, argument *types.Vector, i int) decimal.Decimal {
	switch {
	case call.Func.Name == "count":
		return decimal.Decimal{}
	case argument.Type.Rep == types.RepInt:
		return decimal.FromInt(types.Data[int64](argument)[i])
	}
	return types.Data[decimal.Decimal](argument)[i]
}

func (g *groupBy) touch(key []byte) (*group, error) {
	if known := g.byKey[string(key)]; known != nil {
		return known, nil
	}
	if err := g.memory.Grow(2*len(key) + (2+len(g.calls))*entryOverheadBytes); err != nil {
		return nil, err
	}
	touched := &group{key: string(key)}
	stored, found, err := g.recall(key)
	if found {
		touched.before, err = decodeTallies(stored)
		touched.now = slices.Clone(touched.before)
	}
	if g.byKey == nil {
		g.byKey = map[string]*group{}
	}
	g.touched, g.byKey[touched.key] = append(g.touched, touched), touched
	return touched, err
}

func (g *groupBy) settle() error {
	if g.isGrandTotal() {
		if _, err := g.touch(g.prefix); err != nil {
			return err
		}
	}
	for _, group := range g.touched {
		if err := g.replace(group); err != nil {
			return err
		}
	}
	g.touched, g.byKey = nil, nil
	return g.out.flush()
}

// isGrandTotal holds without a GROUP BY, when there is one group even of no rows.
func (g *groupBy) isGrandTotal() bool { return len(g.keys.Columns) == 0 }

// replace stores a group, and sends on its new row in place of its old one.
func (g *groupBy) replace(group *group) error {
	if group.before != nil {
		if err := g.emit(group.before, -1); err != nil {
			return err
		}
	}
	now := slices.DeleteFunc(group.now, func(t tally) bool { return t.count == 0 })
	if len(now) == 0 && !g.isGrandTotal() {
		return g.env.Txn().Delete(g.state, []byte(group.key))
	}
	if err := g.emit(now, 1); err != nil {
		return err
	}
	return g.env.Txn().Put(g.state, []byte(group.key), now.encode())
}

func (g *groupBy) emit(group tallies, weight int64) error {
	spelling := group.spelling()
	if err := g.decoder.Append(g.out.vectors, []byte(spelling)); err != nil {
		return err
	}
	for c, call := range g.calls {
		count, sum := group.total(c)
		value, err := resultOf(call, count, sum)
		if err != nil {
			return err
		}
		g.out.vectors[len(g.keys.Columns)+c].Append(value)
	}
	return g.out.endRow(weight, len(spelling))
}

func resultOf(call plan.FuncCall, count int64, sum decimal.Decimal) (_ types.Value, err error) {
	switch {
	case call.Func.Name == "count":
		return types.Int(count), nil
	case count == 0:
		return types.Null, nil
	case call.Func.Name == "avg":
		sum, err = sum.Div(decimal.FromInt(count))
	case call.Column.T == types.Numeric:
		sum, err = sum.Checked()
	default:
		whole, fits := sum.Int64()
		if !fits {
			err = pgerr.New(pgerr.NumericValueOutOfRange, "bigint out of range")
		}
		return types.Int(whole), err
	}
	return types.Of(sum), err
}
