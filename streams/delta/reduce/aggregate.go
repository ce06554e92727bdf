package reduce

import (
	"maps"
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Adjustable reports whether a call's result can be adjusted for one row, without reading its group.
func Adjustable(call plan.FuncCall) bool { return call.Func.Inverse != nil || call.Func.Picks != 0 }

// aggregate restates n over another input, with no grouping sets, and with no DISTINCT in an Adjustable call.
func (r *reducer) aggregate(n plan.Aggregate, input ordered) plan.Node {
	n.Input, n.Calls = input.Node, slices.Clone(n.Calls)
	for i := range n.Calls {
		switch call := &n.Calls[i]; {
		case Adjustable(*call) && call.Func.Name != "any_value":
			call.Order, call.Distinct = nil, call.Distinct && call.Func.Picks == 0
		case len(call.Order) == 0 && !call.Distinct && !Adjustable(*call):
			call.Order = input.order
		}
	}
	if n.Sets == nil {
		return plainAggregate(n)
	}
	rows := share("grouped rows", n.Input)
	var branches []branch
	for index, set := range n.Sets {
		scan, columns := rows.scan()
		one, values := plan.Aggregate{Input: scan, Calls: slices.Clone(n.Calls)}, meanings{}
		for position, key := range n.Keys {
			values[key.Column] = plan.Null(key.Column.T)
			if slices.Contains(set, position) {
				item := Items(key.Expr)[0]
				one.Keys, values[key.Column] = append(one.Keys, item), item.Column
			}
		}
		one = *substitute(&one, columns).(*plan.Aggregate)
		one = *substitute(&one, values).(*plan.Aggregate) // for the direct arguments of WITHIN GROUP
		for i, call := range n.Calls {
			one.Calls[i].Column = columnFor(call.Column)
			values[call.Column] = one.Calls[i].Column
		}
		values[n.SetIndex] = &plan.Const{Value: types.Int(index), T: types.Int4}
		branches = append(branches, branch{plainAggregate(one), values})
	}
	return rows.around(unionOf(n.Output(), branches))
}

// plainAggregate adds rows to n's input that its calls pass over: one that keeps a grand total alive while there
// are no others, and for each DISTINCT call one for each distinct value, which only that call sees.
func plainAggregate(n plan.Aggregate) plan.Node {
	splits := func(call plan.FuncCall) bool { return call.Distinct && call.Func.Inverse != nil }
	if len(n.Keys) > 0 && !slices.ContainsFunc(n.Calls, splits) {
		return &n
	}
	rows := share("grouped rows", n.Input)
	scan, own := rows.scan()
	used := Among(n.Input.Output(), plan.Uses(plan.Exprs(&plan.Aggregate{Calls: n.Calls})...))
	isOwn, carried, keys := plan.NewColumn("own", types.Bool), copyColumns(used), Items(keyExprs(n.Keys)...)

	main := branch{scan, meanings{isOwn: plan.Bool(true)}}
	for i, column := range used {
		main.values[carried[i]] = own[column]
	}
	outer := &plan.Aggregate{}
	for i, key := range keys {
		main.values[key.Column] = plan.Substitute(key.Expr, own)
		outer.Keys = append(outer.Keys, plan.Item{Column: n.Keys[i].Column, Expr: key.Column})
	}
	branches, columns := []branch{main}, slices.Concat([]*plan.Column{isOwn}, carried, itemColumns(keys))
	for _, call := range n.Calls {
		if splits(call) {
			value := columnFor(call.Args[0])
			branches, columns = append(branches, distinctValues(rows, keys, call, value)), append(columns, value)
			call.Args, call.Distinct, call.Filter = []plan.Expr{value}, false, nil
		} else {
			call.Filter = plan.And(isOwn, call.Filter)
		}
		outer.Calls = append(outer.Calls, call)
	}
	if len(keys) == 0 {
		branches = append(branches, branch{rows: plan.OneRow()})
	}
	outer = substitute(outer, pairUp(used, carried)).(*plan.Aggregate)
	if !slices.ContainsFunc(n.Calls, splits) {
		// With one reader there is nothing to share, and the optimiser can see through.
		branches[0] = unshared(main, rows, scan)
		outer.Input = unionOf(columns, branches)
		return outer
	}
	outer.Input = rows.around(unionOf(columns, branches))
	return outer
}

func unshared(b branch, rows shared, scan *plan.SharedScan) branch {
	originals, values := pairUp(scan.Columns, rows.body.Output()), maps.Clone(b.values)
	for column, value := range values {
		values[column] = plan.Substitute(value, originals)
	}
	return branch{rows.body, values}
}

// distinctValues has a row for each distinct argument of a call in each group.
func distinctValues(rows shared, keys []plan.Item, call plan.FuncCall, value *plan.Column) branch {
	scan, own := rows.scan()
	distinct := &plan.Aggregate{Input: plan.Where(scan, call.Filter), Keys: Items(append(keyExprs(keys), call.Args[0])...)}
	return branch{
		plan.SubstituteIn(distinct, own), pairUp(append(itemColumns(keys), value), itemColumns(distinct.Keys)),
	}
}

func keyExprs(items []plan.Item) []plan.Expr { return plan.Exprs(&plan.Project{Items: items}) }

func itemColumns(items []plan.Item) []*plan.Column { return (&plan.Project{Items: items}).Output() }
