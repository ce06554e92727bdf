package reduce

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// domain is the distinct values that a lateral join's right side is asked about. Its first column identifies each
// of its rows, and the others match refs.
type domain struct {
	shared
	refs []*plan.Column
}

// decorrelate computes the right side once for the whole domain, and joins each left row with its part of that.
// This is the method of Neumann and Kemper's "Unnesting Arbitrary Queries".
func (r *reducer) decorrelate(n plan.Join, refs []*plan.Column) plan.Node {
	left := share("outer rows", n.Left)
	scan, copies := left.scan()
	values := append([]plan.Expr{identity(refs)}, Values(refs)...)
	d := &domain{share("outer values", substitute(&plan.Aggregate{Input: scan, Keys: Items(values...)}, copies)), refs}
	right, asked := r.ask(n.Right, d)
	return left.around(d.around(&plan.Join{
		Kind: n.Kind, Left: left.scanAs(n.Left.Output()), Right: r.unnest(right),
		On: plan.And(compare(identity(refs), builtin.Equal, asked[0]), n.On),
	}))
}

// identity tells apart any values that a query can, such as 1.0 and 1.00, and those of types with no equality.
func identity(columns []*plan.Column) plan.Expr {
	return Apply("identity", types.Bytea, func(call *builtin.Call, values []types.Value) (types.Value, error) {
		const longest = 16
		var all, one []byte
		for i, value := range values {
			if one = one[:0]; !value.IsNull() {
				one = call.Args[i].AppendStored(append(one, 0), value)
			}
			all = append(binary.AppendUvarint(all, uint64(len(one))), one...)
		}
		if len(all) > longest {
			sum := sha256.Sum256(all)
			all = sum[:longest+1]
		}
		return types.Of(string(all)), nil
	}, Values(columns)...)
}

func (d *domain) concerns(n plan.Node) bool { return plan.OuterRefs(n).Meets(plan.SetOf(d.refs...)) }

// ask gives a tree with no reference to the domain, which has n's rows for each row of it, and that row's columns.
func (r *reducer) ask(n plan.Node, d *domain) (_ plan.Node, asked []*plan.Column) {
	if steady := !varies(n); r.spent() || steady || !d.concerns(n) {
		scan, _ := d.scan()
		right := plan.SubstituteIn(n, pairUp(d.refs, scan.Columns[1:]))
		return &plan.Join{Left: scan, Right: right, Lateral: steady}, scan.Columns
	}
	switch n := n.(type) {
	case *plan.Join:
		return r.askJoin(*n, d)
	case *plan.SetOp:
		return r.askUnion(n, d)
	case *plan.With:
		if d.concerns(n.Body) {
			return r.ask(inlined(n), d)
		}
		input, asked := r.ask(n.Input, d)
		return &plan.With{Shared: n.Shared, Body: n.Body, Input: input}, asked
	}
	input, asked := r.ask(plan.Inputs(n)[0], d)
	n = substitute(over(n, input), pairUp(d.refs, asked[1:]))
	switch n := n.(type) { // n is a copy
	case *plan.Project:
		n.Items = slices.Concat(n.Items, plan.Pass(asked...))
	case *plan.Window:
		n.Partition = append(slices.Clip(n.Partition), asked[0])
	case *plan.Aggregate:
		keys := Items(Values(asked)...)
		n.Keys, asked = slices.Concat(n.Keys, keys), itemColumns(keys)
	}
	return n, asked
}

// askJoin asks one side. If the other is concerned too, it gets the values from that one, laterally.
func (r *reducer) askJoin(n plan.Join, d *domain) (_ plan.Node, asked []*plan.Column) {
	switch {
	case n.Kind == plan.FullOuter:
		return r.ask(r.refuse(&n, "a FULL JOIN is in a correlated subquery"), d)
	case n.Kind == plan.RightOuter:
		n.Kind, n.Left, n.Right = plan.LeftOuter, n.Right, n.Left
	case n.Kind == plan.Inner && !n.Lateral && !d.concerns(n.Left):
		n.Left, n.Right = n.Right, n.Left
	}
	n.Lateral = n.Lateral || d.concerns(n.Right)
	n.Left, asked = r.ask(n.Left, d)
	values := pairUp(d.refs, asked[1:])
	n.Right = plan.SubstituteIn(n.Right, values)
	return substitute(&n, values), asked
}

func (r *reducer) askUnion(n *plan.SetOp, d *domain) (plan.Node, []*plan.Column) {
	asked := copyColumns(d.body.Output())
	union := &plan.SetOp{Kind: plan.Union, All: true, Columns: slices.Concat(n.Columns, asked)}
	for _, input := range n.Inputs {
		rows, own := r.ask(input, d)
		union.Inputs = append(union.Inputs, pin(rows, slices.Concat(input.Output(), own)))
	}
	return union, asked
}

// inlined gives each reader of a WITH query a copy of it.
func inlined(with *plan.With) plan.Node {
	return plan.Transform(with.Input, func(n plan.Node) plan.Node {
		scan, isScan := n.(*plan.SharedScan)
		if !isScan || scan.Shared != with.Shared {
			return n
		}
		copied := &plan.Project{Input: with.Body}
		for i, column := range scan.Columns {
			copied.Items = append(copied.Items, plan.Item{Column: column, Expr: with.Body.Output()[scan.Positions[i]]})
		}
		return copied
	})
}
