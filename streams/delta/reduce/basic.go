package reduce

import (
	"math"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// ordered is a tree with no Sort, and the order in which the query had its rows. A circuit's rows have no order, so
// it is handed up to whatever depends on it. The tree may have more columns than the query had.
type ordered struct {
	plan.Node
	order []plan.SortKey
}

// unordered is basic for whoever takes a tree's columns by position, and its rows in any order.
func (r *reducer) unordered(n plan.Node) plan.Node { return pin(r.basic(n).Node, n.Output()) }

// basic restates a tree in the basic forms.
func (r *reducer) basic(n plan.Node) ordered {
	if r.spent() || !varies(n) {
		return ordered{Node: n}
	}
	n = plan.MapNode(n, nil, func(e plan.Expr) plan.Expr { return plan.Rewrite(e, r.basicSubquery) })
	switch n := n.(type) {
	case *plan.Scan, *plan.SharedScan:
		return ordered{Node: n}
	case *plan.Join:
		return r.basicJoin(*n)
	case *plan.Values:
		return ordered{Node: valuesAsUnion(n)}
	case *plan.SetOp:
		return ordered{Node: r.setOp(plan.MapNode(n, r.unordered, nil).(*plan.SetOp))}
	case *plan.With:
		input := r.basic(n.Input)
		return ordered{&plan.With{Shared: n.Shared, Body: r.unordered(n.Body), Input: input.Node}, input.order}
	case *plan.Filter, *plan.Barrier, *plan.Project, *plan.Sort, *plan.Expand, *plan.Limit, *plan.Distinct,
		*plan.Aggregate, *plan.Window:
		return r.basicOver(n, r.basic(plan.Inputs(n)[0]))
	case *plan.Recursive:
		return ordered{Node: r.refuse(n, "the query is recursive")}
	case *plan.LockRows:
		return ordered{Node: r.refuse(n, "the query locks rows")}
	}
	return ordered{Node: r.refuse(n, "the query reads rows that are in no table")}
}

// basicJoin keeps the order of a set-returning function's rows beside each left row.
func (r *reducer) basicJoin(n plan.Join) ordered {
	left, right := r.basic(n.Left), r.basic(n.Right)
	if !n.Lateral || varies(n.Right) || n.Kind == plan.Semi || n.Kind == plan.Anti {
		n.Left, n.Right = left.Node, right.Node
		return ordered{Node: &n}
	}
	right = r.generated(n.Right)
	n.Left, n.Right = left.Node, right.Node
	return ordered{&n, slices.Concat(left.order, right.order)}
}

func (r *reducer) generated(n plan.Node) ordered {
	switch n.(type) {
	case *plan.Project, *plan.Expand:
		return r.basicOver(n, r.generated(plan.Inputs(n)[0]))
	}
	return ordered{Node: n}
}

func (r *reducer) basicOver(n plan.Node, input ordered) ordered {
	switch n := n.(type) {
	case *plan.Project:
		return project(n.Items, input)
	case *plan.Sort:
		return ordered{input.Node, n.Keys}
	case *plan.Expand:
		expand := &plan.Expand{Input: input.Node, Calls: n.Calls, Ordinality: n.Ordinality}
		if expand.Ordinality == nil {
			expand.Ordinality = plan.NewColumn("ordinality", types.Int8)
		}
		return ordered{expand, append(slices.Clip(input.order), plan.SortKey{Expr: expand.Ordinality})}
	case *plan.Limit:
		return ordered{r.limit(n, input), input.order}
	case *plan.Distinct:
		return ordered{r.distinct(n, input), input.order}
	case *plan.Aggregate:
		return ordered{Node: r.aggregate(*n, input)}
	case *plan.Window:
		window := *n
		window.Input = input.Node
		if len(n.Order) == 0 && !slices.ContainsFunc(n.Calls, heedsPeers) {
			window.Order = input.order
		}
		return ordered{Node: &window}
	}
	return ordered{over(n, input.Node), input.order}
}

func heedsPeers(call plan.FuncCall) bool {
	return !slices.Contains([]string{"row_number", "lag", "lead", "ntile"}, call.Func.Name)
}

// project passes the order's keys on beside the items.
func project(items []plan.Item, input ordered) ordered {
	projection, order := &plan.Project{Input: input.Node, Items: slices.Clip(items)}, slices.Clone(input.order)
	for i, key := range order {
		item := Items(key.Expr)[0]
		projection.Items, order[i].Expr = append(projection.Items, item), item.Column
	}
	return ordered{projection, order}
}

// basicSubquery also makes ARRAY(query) an aggregate.
func (r *reducer) basicSubquery(e plan.Expr) plan.Expr {
	subquery, isSubquery := e.(*plan.Subquery)
	switch {
	case !isSubquery || !varies(subquery.Plan):
		return e
	case subquery.Kind != plan.AllValues:
		return subquery.WithPlan(r.unordered(subquery.Plan))
	}
	value, declared := subquery.Plan.Output()[0], types.AnyNonArray
	if value.T.Elem != nil {
		declared = types.AnyArray
	}
	gather := r.builtIn("array_agg", subquery.T, []*types.Type{declared}, value)
	gathered := r.aggregate(plan.Aggregate{Calls: []plan.FuncCall{gather}}, r.basic(subquery.Plan))
	return &plan.Coalesce{Args: []plan.Expr{
		&plan.Subquery{Kind: plan.OneValue, Plan: pin(gathered, []*plan.Column{gather.Column}), T: subquery.T},
		&plan.MakeArray{T: subquery.T},
	}}
}

func valuesAsUnion(n *plan.Values) plan.Node {
	branches := make([]branch, len(n.Rows))
	for i, row := range n.Rows {
		branches[i] = branch{plan.OneRow(), meanings{}}
		for c, column := range n.Columns {
			branches[i].values[column] = row[c]
		}
	}
	return unionOf(n.Columns, branches)
}

// limit numbers the rows, and keeps some of the numbers.
func (r *reducer) limit(n *plan.Limit, input ordered) plan.Node {
	offset, isOffsetFixed := r.rowCount(n.Offset, 0)
	count, isCountFixed := r.rowCount(n.Count, math.MaxInt64)
	switch {
	case !isOffsetFixed || !isCountFixed:
		return r.refuse(input, "a LIMIT or an OFFSET is not a constant")
	case offset == 0 && count == math.MaxInt64:
		return input.Node
	}
	window, number := r.numbered(input, nil)
	last := number
	if len(n.Ties) > 0 {
		rank := r.builtIn("rank", types.Int8, nil)
		window.Calls, last = append(window.Calls, rank), rank.Column
	}
	conditions := []plan.Expr{compare(number, builtin.Greater, bigint(offset))}
	if count < math.MaxInt64-offset {
		conditions = append(conditions, compare(last, builtin.LessOrEqual, bigint(offset+count)))
	}
	return plan.Where(window, conditions...)
}

func (r *reducer) rowCount(e plan.Expr, absent int64) (count int64, isFixed bool) {
	if e == nil {
		return absent, true
	}
	if len(plan.Uses(e)) > 0 || plan.VolatilityOf(e) != builtin.Immutable {
		return 0, false
	}
	value, err := r.env.Formula(e)()
	if err != nil || value.IsNull() {
		return absent, err == nil
	}
	return value.Int(), value.Int() >= 0
}

func (r *reducer) numbered(input ordered, partition []plan.Expr) (*plan.Window, *plan.Column) {
	number, order := r.builtIn("row_number", types.Int8, nil), input.order
	if len(order) == 0 {
		order = []plan.SortKey{{Expr: plan.Bool(true)}}
	}
	return &plan.Window{
		Input: input.Node, Partition: partition, Order: order, Calls: []plan.FuncCall{number},
		Frame: plan.Frame{Unit: plan.Rows, Start: plan.FrameBound{Unbounded: true}},
	}, number.Column
}

// distinct is a GROUP BY if every column is a key, and else keeps the first row of each group.
func (r *reducer) distinct(n *plan.Distinct, input ordered) plan.Node {
	columns := input.Output()
	if slices.ContainsFunc(columns, func(column *plan.Column) bool { return !slices.Contains(n.Keys, plan.Expr(column)) }) {
		window, number := r.numbered(input, n.Keys)
		return plan.Where(window, compare(number, builtin.LessOrEqual, bigint(1)))
	}
	if len(columns) == 0 {
		return r.limit(&plan.Limit{Count: bigint(1)}, input)
	}
	return grouped(input.Node, columns, nil)
}

// grouped groups rows by some of their columns, which keep their identity above the groups.
func grouped(input plan.Node, keys []*plan.Column, calls []plan.FuncCall) plan.Node {
	groups := &plan.Aggregate{Input: input, Keys: Items(Values(keys)...), Calls: calls}
	projection := &plan.Project{Input: groups}
	for i, key := range groups.Keys {
		projection.Items = append(projection.Items, plan.Item{Column: keys[i], Expr: key.Column})
	}
	for _, call := range calls {
		projection.Items = append(projection.Items, plan.Pass(call.Column)...)
	}
	return projection
}

// setOp counts each row on both sides of an INTERSECT or an EXCEPT.
func (r *reducer) setOp(n *plan.SetOp) plan.Node {
	if n.Kind == plan.Union {
		return n
	}
	var sides []*plan.Column
	var branches []branch
	var counts []plan.FuncCall
	for _, input := range n.Inputs {
		side, count := plan.NewColumn("side", types.Bool), r.count()
		values := pairUp(n.Columns, input.Output())
		values[side], count.Filter = plan.Bool(true), side
		sides, branches, counts = append(sides, side), append(branches, branch{input, values}), append(counts, count)
	}
	groups := grouped(unionOf(slices.Concat(n.Columns, sides), branches), n.Columns, counts)
	times := Apply("copies", types.Int8, func(_ *builtin.Call, args []types.Value) (types.Value, error) {
		left, right := args[0].Int(), args[1].Int()
		if !n.All {
			left, right = min(left, 1), min(right, 1)
		}
		if n.Kind == plan.Intersect {
			return types.Int(min(left, right)), nil
		}
		return types.Int(max(left-right, 0)), nil
	}, counts[0].Column, counts[1].Column)
	return &plan.Expand{Input: groups, Calls: []plan.SetCall{{Func: repeating, Args: []plan.Expr{times}}}}
}

// repeating stands for a [Repeat] until the last pass, since the optimiser knows no such node.
var repeating = &builtin.Function{Name: "repeat", Args: []*types.Type{types.Int8}}
