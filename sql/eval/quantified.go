package eval

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/eval/keyset"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// quantified is x op ANY (array), which is an OR over the elements, or ALL, which is an AND.
type quantified struct {
	left, array Node
	op          function
	decisive    bool
	elements    *types.Vector
	args        [2]*types.Vector
	undecided   types.Selection
	out         *types.Vector

	// hashable is set for IN and NOT IN over an array that all rows share.
	hashable bool
	hashed   *types.Array
	members  *keyset.Set
	hasNull  bool
	found    []int32
}

// minRowsToHash is the smallest batch that repays hashing an array.
const minRowsToHash = 4

func (c *compiler) quantified(e *plan.Quantified) Node {
	left, element := e.Left.Type(), e.Array.Type().Elem
	q := &quantified{
		left: c.compile(e.Left), array: c.compile(e.Array), decisive: !e.All,
		op:       c.function(e.Op, []*types.Type{left, element}, types.Bool),
		elements: types.NewVector(element), out: types.NewVector(types.Bool),
	}
	_, shared := q.array.(*uniform)
	membership := !e.All && e.Op.Comparison == builtin.Equal || e.All && e.Op.Comparison == builtin.NotEqual
	q.hashable = shared && membership && types.SameKeys(left, element)
	return q
}

func (q *quantified) Eval(input []*types.Vector, rows types.Selection) (*types.Vector, error) {
	left, err := q.left.Eval(input, rows)
	if err != nil {
		return nil, err
	}
	arrays, err := q.array.Eval(input, rows)
	if err != nil {
		return nil, err
	}
	q.out.Fill(rows.Span(), types.Of(!q.decisive))
	if q.hashable && !arrays.Nulls[rows[0]] {
		array := types.Data[*types.Array](arrays)[rows[0]]
		// A long array is hashed even for few rows, as more batches may follow.
		if n := len(array.Values); n > 0 && (len(rows) >= minRowsToHash || n > types.BatchSize || array == q.hashed) {
			q.lookUp(left, array, rows)
			return q.out, nil
		}
	}
	return q.out, q.compareEach(left, arrays, rows)
}

// compareEach tries the first element of every row's array, then the second, and so on.
func (q *quantified) compareEach(left, arrays *types.Vector, rows types.Selection) error {
	q.elements.Reset(rows.Span())
	q.args = [2]*types.Vector{left, q.elements}
	data := types.Data[*types.Array](arrays)
	for n := 0; ; n++ {
		live := room(&q.undecided, len(rows))[:0]
		for _, i := range rows {
			if arrays.Nulls[i] {
				q.out.Nulls[i] = true
			} else if n < len(data[i].Values) {
				q.elements.Set(int(i), data[i].Values[n])
				live = append(live, i)
			}
		}
		if len(live) == 0 {
			return nil
		}
		results, err := q.op.apply(q.args[:], live)
		if err != nil {
			return err
		}
		rows = fold(q.out, results, q.decisive, live, &q.undecided)
	}
}

func (q *quantified) lookUp(left *types.Vector, array *types.Array, rows types.Selection) {
	if array != q.hashed {
		q.hash(array)
	}
	q.args[0] = left
	q.found = q.members.Find(q.args[:1], rows, q.found)
	result := types.Data[bool](q.out)
	for _, i := range rows {
		found := q.found[i] != keyset.Absent
		q.out.Nulls[i], result[i] = left.Nulls[i] || !found && q.hasNull, found == q.decisive
	}
}

func (q *quantified) hash(array *types.Array) {
	if q.members == nil {
		q.members = keyset.New(q.elements.Type)
	}
	q.members.Reset()
	q.hashed, q.hasNull = array, slices.ContainsFunc(array.Values, types.Value.IsNull)
	q.args[0] = q.elements
	for values := range slices.Chunk(array.Values, types.BatchSize) {
		q.elements.Reset(len(values))
		for i, value := range values {
			q.elements.Set(i, value)
		}
		q.found = q.members.Add(q.args[:1], types.All(len(values)), q.found)
	}
}
