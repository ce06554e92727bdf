package exec

import (
	"slices"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// A join and a Distinct yield rows in their input's order, which a backlog's parts would mix up.
// So where that input has an order, its rows are numbered, and the results sorted by their numbers.

// numbered is a node that appends to each row its place in the input.
type numbered struct {
	input  plan.Node
	number *plan.Column
}

// Output implements plan.Node.
func (n *numbered) Output() []*plan.Column { return append(slices.Clip(n.input.Output()), n.number) }

// numberIfOrdered returns the node to read in place of input, and its number column if it has one.
func numberIfOrdered(input plan.Node) (plan.Node, *plan.Column) {
	if !hasOrder(input) {
		return input, nil
	}
	number := plan.NewColumn("number", types.Int8)
	return &numbered{input: input, number: number}, number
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
	case *plan.With:
		return hasOrder(n.Input)
	case *plan.Filter, *plan.Project, *plan.Distinct, *plan.Limit, *plan.Expand, *plan.LockRows:
		return hasOrder(plan.Inputs(node)[0])
	}
	return false
}

type numbering struct {
	operator
	count   int64
	numbers *types.Vector
	out     types.Batch
}

func (b builder) numbering(n *numbered) operator {
	return &numbering{operator: b.build(n.input), numbers: types.NewVector(types.Int8)}
}

func (n *numbering) next() (*types.Batch, error) {
	batch, err := n.operator.next()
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
// all that were put off; those of the later passes are sorted.
type reorder struct {
	operator
	backlog *backlog
	// position is where the number is among the operator's columns.
	position int
	sort     *externalSort
	sorted   bool
	out      types.Batch
}

// inOrder runs an operator in passes, and restores the order of number unless that is nil.
func (b builder) inOrder(op operator, backlog *backlog, output []*plan.Column, number *plan.Column) operator {
	if op = backlog.drive(op); number == nil {
		return op
	}
	position := slices.Index(output, number)
	payload := slices.Delete(typesOf(output), position, position+1)
	return &reorder{operator: op, backlog: backlog, position: position, sort: b.externalSort([]plan.SortKey{{Expr: number}}, output, payload)}
}

func (r *reorder) next() (*types.Batch, error) {
	if r.sorted {
		return r.sort.next()
	}
	batch, err := r.operator.next()
	if batch == nil || err != nil {
		return nil, err
	}
	if r.backlog.current == nil {
		return r.withoutNumber(batch), nil
	}
	for batch != nil && err == nil {
		if err = r.sort.add(batch, r.withoutNumber(batch).Columns); err == nil {
			batch, err = r.operator.next()
		}
	}
	if r.sorted = true; err == nil {
		err = r.sort.finish()
	}
	if err != nil {
		return nil, err
	}
	return r.sort.next()
}

func (r *reorder) withoutNumber(batch *types.Batch) *types.Batch {
	columns := append(r.out.Columns[:0], batch.Columns[:r.position]...)
	r.out = types.Batch{Columns: append(columns, batch.Columns[r.position+1:]...), Rows: batch.Rows}
	return &r.out
}

func (r *reorder) close() {
	r.operator.close()
	r.sort.reset()
	r.sorted = false
}
