package partition

import (
	"slices"

	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/sort"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// A join and a Distinct yield rows in their input's order, which partitions would mix up.
// So where that input has an order, its rows are numbered, and the results sorted by their numbers.

// Numbered is a node that appends to each row its place in the input.
type Numbered struct {
	input  plan.Node
	number *plan.Column
}

// Output implements plan.Node.
func (n *Numbered) Output() []*plan.Column { return append(slices.Clip(n.input.Output()), n.number) }

// NumberIfOrdered returns the node to read in place of input, and its number column if it has one.
func NumberIfOrdered(input plan.Node) (plan.Node, *plan.Column) {
	if !hasOrder(input) {
		return input, nil
	}
	number := plan.NewColumn("number", types.Int8)
	return &Numbered{input: input, number: number}, number
}

// hasOrder reports whether a node's rows come from a sort, or from an index that may stand for one.
func hasOrder(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Sort:
		return true
	case *plan.Scan:
		return n.Access != nil
	case *plan.Join:
		return hasOrder(n.Left)
	case *plan.SetOp:
		return n.Kind == plan.Union && hasOrder(n.Inputs[0])
	case *plan.With:
		return hasOrder(n.Input)
	case *plan.Filter, *plan.Barrier, *plan.Project, *plan.Distinct, *plan.Limit, *plan.Expand, *plan.LockRows:
		return hasOrder(plan.Inputs(node)[0])
	}
	return false
}

type numbering struct {
	flow.Operator
	count   int64
	numbers *types.Vector
	out     types.Batch
}

// Numbering makes the operator of a Numbered node.
func Numbering(b flow.Builder, n *Numbered) flow.Operator {
	return &numbering{Operator: b.Build(n.input), numbers: types.NewVector(types.Int8)}
}

func (n *numbering) Next() (*types.Batch, error) {
	batch, err := n.Operator.Next()
	if batch == nil || err != nil {
		return nil, err
	}
	n.numbers.Reset(batch.Rows.Span())
	numbers := types.Data[int64](n.numbers)
	for _, i := range batch.Rows {
		n.count++
		numbers[i] = n.count
	}
	n.out = types.Batch{Columns: append(append(n.out.Columns[:0], batch.Columns...), n.numbers), Rows: batch.Rows}
	return &n.out, nil
}

// reorder drops the numbers again. Rows of the first pass go straight through, since they precede
// all that were spilled; those of the later passes are sorted.
type reorder struct {
	flow.Operator
	partitions *Partitions
	// position is where the number is among the operator's columns.
	position int
	sort     *sort.External
	sorted   bool
	out      types.Batch
}

// InOrder runs an operator in passes, and restores the order of number unless that is nil.
func InOrder(
	b flow.Builder, op flow.Operator, partitions *Partitions, output []*plan.Column, number *plan.Column,
) flow.Operator {
	op = partitions.Drive(op)
	if number == nil {
		return op
	}
	position := slices.Index(output, number)
	payload := slices.Delete(flow.TypesOf(output), position, position+1)
	return &reorder{
		Operator: op, partitions: partitions, position: position,
		sort: sort.NewExternal(b, []plan.SortKey{{Expr: number}}, output, payload),
	}
}

func (r *reorder) Next() (*types.Batch, error) {
	if r.sorted {
		return r.sort.Next()
	}
	batch, err := r.Operator.Next()
	if batch == nil || err != nil {
		return nil, err
	}
	if r.partitions.current == nil {
		return r.withoutNumber(batch), nil
	}
	for batch != nil && err == nil {
		err = r.sort.Add(batch, r.withoutNumber(batch).Columns)
		if err == nil {
			batch, err = r.Operator.Next()
		}
	}
	r.sorted = true
	if err == nil {
		err = r.sort.Finish()
	}
	if err != nil {
		return nil, err
	}
	return r.sort.Next()
}

func (r *reorder) withoutNumber(batch *types.Batch) *types.Batch {
	columns := append(r.out.Columns[:0], batch.Columns[:r.position]...)
	r.out = types.Batch{Columns: append(columns, batch.Columns[r.position+1:]...), Rows: batch.Rows}
	return &r.out
}

func (r *reorder) Close() {
	r.Operator.Close()
	r.sort.Reset()
	r.sorted = false
}
