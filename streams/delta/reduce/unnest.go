package reduce

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// unnest leaves no expression that varies by itself: each such part becomes a column of its node's input.
func (r *reducer) unnest(n plan.Node) plan.Node {
	if r.spent() || !varies(n) {
		return &Constant{n}
	}
	switch n := n.(type) {
	case *plan.Scan, *plan.SharedScan:
		return n
	case *plan.Join:
		return r.unnestJoin(*n)
	case *plan.SetOp, *plan.With:
		return plan.MapNode(n, r.unnest, nil)
	case *plan.Filter:
		return r.unnestFilter(n)
	case *plan.Expand:
		if n.Calls[0].Func == repeating {
			return &Repeat{r.unnest(n.Input), n.Calls[0].Args[0]}
		}
	}
	h := &hoister{r, r.unnest(plan.Inputs(n)[0])}
	n = plan.MapNode(n, nil, h.hoist)
	return over(n, h.input)
}

// unnestFilter applies each condition before it works on the next, and the steady ones first.
func (r *reducer) unnestFilter(n *plan.Filter) plan.Node {
	conditions := plan.Conjuncts(n.Condition)
	h := &hoister{r, plan.Where(r.unnest(n.Input), slices.DeleteFunc(slices.Clone(conditions), exprVaries)...)}
	for _, condition := range conditions {
		if exprVaries(condition) {
			condition = h.hoist(condition)
			h.input = plan.Where(h.input, condition)
		}
	}
	return h.input
}

func (r *reducer) unnestJoin(n plan.Join) plan.Node {
	if n.Kind == plan.RightOuter {
		n.Kind, n.Left, n.Right = plan.LeftOuter, n.Right, n.Left
	}
	if on := n.On; exprVaries(on) {
		n.On = nil
		switch n.Kind {
		case plan.Inner:
			return r.unnest(plan.Where(&n, on))
		case plan.FullOuter:
			return r.refuse(&n, "the condition of a FULL JOIN has a subquery or reads the clock")
		}
		n.Right, n.Lateral = plan.Where(n.Right, on), true
	}
	n.Left = r.unnest(n.Left)
	return r.joinRight(n)
}

// joinRight unnests a join whose left side has been unnested.
func (r *reducer) joinRight(n plan.Join) plan.Node {
	var refs []*plan.Column
	if n.Lateral {
		refs = Among(n.Left.Output(), plan.OuterRefs(n.Right))
	}
	switch {
	case n.Lateral && !varies(n.Right):
		return &n
	case len(refs) > 0:
		return r.decorrelate(n, refs)
	}
	n.Right, n.Lateral = r.unnest(n.Right), false
	return &n
}

// hoister adds to an input that has been unnested the columns that expressions over it need.
type hoister struct {
	*reducer
	input plan.Node
}

func (h *hoister) hoist(e plan.Expr) plan.Expr {
	if h.spent() || !exprVaries(e) {
		return e
	}
	if crossing := findCrossing(e); crossing != nil {
		return h.cross(crossing)
	}
	switch e := e.(type) {
	case *plan.Subquery:
		return h.subquery(e)
	case *plan.Let:
		return h.hoist(plan.Substitute(e.Body, meanings{e.Column: e.Value}))
	}
	if isNow(e) {
		h.refuse(h.input, "the query uses the clock other than by comparing it with a row's values")
	}
	return plan.MapOperands(e, h.hoist)
}

// attach joins each row with the one row that a tree gives for it.
func (h *hoister) attach(oneRow plan.Node) {
	h.input = h.joinRight(plan.Join{Left: h.input, Right: oneRow, Lateral: true})
}

func (h *hoister) total(rows plan.Node, calls ...plan.FuncCall) plan.Node {
	return plainAggregate(plan.Aggregate{Input: rows, Calls: calls})
}

func (h *hoister) subquery(e *plan.Subquery) plan.Expr {
	switch e.Kind {
	case plan.Exists:
		count := h.count()
		found := Items(compare(count.Column, builtin.Greater, bigint(0)))
		h.attach(&plan.Project{Input: h.total(e.Plan, count), Items: found})
		return found[0].Column
	case plan.OneValue:
		return h.oneValue(e.Plan, e.Plan.Output()[0])
	}
	return h.hoist(anyAsExists(e))
}

// oneValue leaves what can fail to the outer expression, which may not ask for it.
func (h *hoister) oneValue(rows plan.Node, value plan.Expr) plan.Expr {
	if total, result := asTotal(rows, value); total != nil {
		h.attach(total)
		return h.hoist(result)
	}
	count, picked := h.count(), h.builtIn("any_value", value.Type(), []*types.Type{types.AnyElement}, value)
	h.attach(h.total(rows, count, picked))
	return Apply("only", value.Type(), onlyValue, count.Column, picked.Column)
}

// asTotal finds the aggregate with no keys that is all there is beneath a value's projections, or gives nil.
func asTotal(rows plan.Node, value plan.Expr) (total plan.Node, result plan.Expr) {
	switch n := rows.(type) {
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			return n, value
		}
	case *plan.Project:
		values := meanings{}
		for _, item := range n.Items {
			values[item.Column] = item.Expr
		}
		return asTotal(n.Input, plan.Substitute(value, values))
	}
	return nil, nil
}

func onlyValue(_ *builtin.Call, args []types.Value) (types.Value, error) {
	if args[0].Int() > 1 {
		return types.Null, pgerr.New(pgerr.CardinalityViolation,
			"more than one row returned by a subquery used as an expression")
	}
	return args[1], nil
}

// anyAsExists restates ANY: it is true if the test is for some row, and else NULL if the test is for some row.
func anyAsExists(e *plan.Subquery) plan.Expr {
	exists := func(conditions ...plan.Expr) plan.Expr {
		return &plan.Subquery{Kind: plan.Exists, Plan: plan.Where(e.Plan, conditions...), T: types.Bool}
	}
	isNull := func(e plan.Expr) plan.Expr { return &plan.Test{Arg: e} }
	unknown, inner := exists(isNull(e.Test)), plan.SetOf(e.Plan.Output()...)
	for _, c := range plan.Comparisons(e.Test) {
		if !c.List && !plan.Uses(c.Subject).Meets(inner) && Within(c.Value, inner) {
			// A comparison is NULL just when a side is, which spares pairing every row with every row.
			unknown = &plan.Logic{Or: true, Args: []plan.Expr{
				exists(isNull(c.Value)), plan.And(isNull(c.Subject), exists()),
			}}
			break
		}
	}
	return &plan.Case{
		Whens: []plan.When{{If: exists(e.Test), Then: plan.Bool(true)}, {If: unknown, Then: plan.Null(types.Bool)}},
		Else:  plan.Bool(false),
	}
}

// Within reports whether an expression uses no columns but these.
func Within(e plan.Expr, columns plan.ColumnSet) bool {
	for column := range plan.Uses(e) {
		if !columns[column] {
			return false
		}
	}
	return true
}
