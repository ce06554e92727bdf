// Package join has the hash, spatial, nested-loop and lateral joins.
package join

import (
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/eval/keyset"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/partition"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// join streams its left input past a table of the right's rows. Hash, spatial and nested-loop joins
// differ only in which rows of the table they propose for a left row; the condition then decides.
// If a hash join's table outgrows memory, both inputs are spilled and joined part by part.
type join struct {
	run  *flow.Run
	kind plan.JoinKind
	left *partition.Feed
	// right is nil if the table is another join's.
	right *tableInput
	table *indexedRows
	// probe is the left's keys, or its point in a spatial join, and values is that for batch.
	probe  *eval.List
	values []*types.Vector
	ids    []int32
	on     *pairCondition

	// pending is the rows of batch after current, and candidates is what is left to try for current.
	batch      *types.Batch
	pending    types.Selection
	current    int32
	candidates []int32
	nearby     []int32

	leftDone                  bool
	leftMatched, rightMatched []bool
	// swept counts the table's rows that have been looked at for want of a match.
	swept int

	lefts, rights     []int32
	leftOut, rightOut *flow.Buffer
	out               types.Batch
}

// New makes the operator of a join of any kind.
func New(b flow.Builder, n *plan.Join, lasting *LastingTables) flow.Operator {
	if n.Lateral {
		return newLateral(b, n)
	}
	probe, build := flow.SplitPairs(n.Keys)
	partitions := partition.New(b, slices.Concat(probe, build))
	shape := plan.Join{Kind: n.Kind, Left: n.Left, Right: n.Right}
	var number *plan.Column
	if partitions.Splittable {
		shape.Left, number = partition.NumberIfOrdered(n.Left)
	}
	inLeft, left := b.Nested(nil), shape.Left.Output()
	right := newTableInput(b, n, inLeft.Scope, partitions, lasting)
	j := newJoin(b, n, partitions.Feed(inLeft.Build(shape.Left), flow.TypesOf(left)), left, right.table)
	j.right = right
	if sharing := b.SharingOf(n); sharing != nil {
		sharing.NoteJoin(n, right)
	}
	return partition.InOrder(b, j, partitions, shape.Output(), number)
}

// Spilled implements flow.SharedTable.
func (in *tableInput) Spilled() bool { return in.spilled }

// Join implements flow.SharedTable.
func (in *tableInput) Join(b flow.Builder, left flow.Operator, n *plan.Join) flow.Operator {
	table := *in.table
	if table.keys != nil {
		table.keys = table.keys.Fork()
	}
	return newJoin(b, n, partition.New(b, nil).Feed(left, nil), n.Left.Output(), &table)
}

func newJoin(b flow.Builder, n *plan.Join, input *partition.Feed, left []*plan.Column, table *indexedRows) *join {
	probe, _ := flow.SplitPairs(n.Keys)
	if isSpatial(n) {
		probe = []plan.Expr{n.Spatial.X, n.Spatial.Y}
	}
	return &join{
		run: b.Run, kind: n.Kind, left: input, table: table,
		leftOut: flow.NewBuffer(left), rightOut: flow.NewBuffer(n.Right.Output()),
		probe: b.Scope.CompileList(probe, left), on: newPairCondition(b, n.On, left, n.Right.Output()),
	}
}

func isSpatial(n *plan.Join) bool { return n.Spatial != nil && len(n.Keys) == 0 }

func keepsLeft(kind plan.JoinKind) bool { return kind == plan.LeftOuter || kind == plan.FullOuter }
func onlyTests(kind plan.JoinKind) bool { return kind == plan.Semi || kind == plan.Anti }

func (j *join) Open() error {
	if j.right == nil {
		return j.left.Open()
	}
	if err := j.right.refresh(); err != nil {
		return err
	}
	j.batch, j.pending, j.candidates, j.swept = nil, nil, nil, 0
	if flow.KeepsRight(j.kind) {
		j.rightMatched = flow.Zeroed(j.rightMatched, j.table.rows.Len)
	}
	if j.right.spilled {
		j.leftDone = true
		return flow.Drain(j.left, j.spill)
	}
	j.leftDone = j.table.rows.Len == 0 && !keepsLeft(j.kind) && j.kind != plan.Anti
	if j.leftDone {
		return nil
	}
	return j.left.Open()
}

func (j *join) spill(batch *types.Batch) error {
	keys, err := j.probe.Eval(batch)
	if err != nil {
		return err
	}
	return j.left.Spill(keys, batch.Columns, batch.Rows)
}

func (j *join) Next() (*types.Batch, error) {
	for !j.leftDone {
		step := j.pairUp
		if len(j.pending) == 0 && len(j.candidates) == 0 {
			step = j.load
		}
		j.out.Rows = nil
		if err := step(); err != nil {
			return nil, err
		}
		if len(j.out.Rows) > 0 {
			return &j.out, nil
		}
	}
	return j.unmatchedRight(), j.run.Tick(0)
}

func (j *join) Close() { j.left.Close() }

// load takes the next left batch, and answers for it at once if no pairs need to be tried.
func (j *join) load() (err error) {
	j.batch, err = j.left.Next()
	if j.batch == nil || err != nil {
		j.leftDone = true
		return err
	}
	if j.values, err = j.probe.Eval(j.batch); err != nil {
		return err
	}
	if j.table.keys != nil {
		j.ids = j.table.keys.Find(j.values, j.batch.Rows, j.ids)
		if j.on == nil && (onlyTests(j.kind) || j.table.isUnique() && !flow.KeepsRight(j.kind)) {
			j.lookUp()
			return nil
		}
	}
	j.pending, j.leftMatched = j.batch.Rows, flow.Zeroed(j.leftMatched, j.batch.Rows.Span())
	return nil
}

// lookUp yields each left row at most once, and so can pass the left's vectors on uncopied.
func (j *join) lookUp() {
	rows := j.batch.Rows
	if j.kind != plan.LeftOuter {
		rows = j.matching(rows, j.kind != plan.Anti)
	}
	if onlyTests(j.kind) {
		j.yield(j.batch.Columns, nil, rows)
		return
	}
	j.rights = types.Resized(j.rights, rows.Span())
	for _, i := range rows {
		j.rights[i] = flow.NoRow
		if j.ids[i] != keyset.Absent {
			j.rights[i] = j.table.byKey[j.ids[i]]
		}
	}
	j.yield(j.batch.Columns, j.gatherRights(rows), rows)
}

// matching picks the rows that have a match, or those that have none. It does not branch on the outcome.
func (j *join) matching(rows types.Selection, wanted bool) types.Selection {
	j.lefts = types.Resized(j.lefts, len(rows))
	kept, ids, n := j.lefts, j.ids, 0
	for _, i := range rows {
		step := 0
		kept[n] = i
		if (ids[i] != keyset.Absent) == wanted {
			step = 1
		}
		n += step
	}
	return kept[:n]
}

// gatherRights copies the table's rows at the selected rights. Their positions in a small table serve as codes.
func (j *join) gatherRights(rows types.Selection) []*types.Vector {
	for i, column := range j.rightOut.Columns {
		column.Reset(rows.Span())
		column.GatherAt(j.table.rows.Columns[i], j.rights, rows)
	}
	for i := range j.table.books {
		j.rightOut.Columns[i].Book, j.rightOut.Columns[i].Codes = &j.table.books[i], j.rights
	}
	return j.rightOut.Columns
}

func (j *join) yield(left, right []*types.Vector, rows types.Selection) {
	j.out = types.Batch{Columns: append(append(j.out.Columns[:0], left...), right...), Rows: rows}
}

// pairUp tries one batch of pairs.
func (j *join) pairUp() error {
	j.propose()
	if err := j.run.Tick(len(j.lefts)); err != nil {
		return err
	}
	passed, err := j.on.filter(j.batch.Columns, j.table.rows.Columns, j.lefts, j.rights)
	if err != nil {
		return err
	}
	j.settle(passed)
	switch {
	case !onlyTests(j.kind):
		j.yieldPairs(j.batch.Columns)
	case len(j.pending) == 0 && len(j.candidates) == 0:
		unwanted := func(i int32) bool { return j.leftMatched[i] == (j.kind == plan.Anti) }
		j.lefts = slices.DeleteFunc(append(j.lefts[:0], j.batch.Rows...), unwanted)
		j.yield(j.batch.Columns, nil, j.lefts)
	}
	return nil
}

// propose lists pairs in the left's order. An outer join's row with no candidate gets noRow.
func (j *join) propose() {
	j.lefts, j.rights = j.lefts[:0], j.rights[:0]
	for len(j.lefts) < types.BatchSize && len(j.candidates)+len(j.pending) > 0 {
		if len(j.candidates) == 0 {
			j.current, j.pending = j.pending[0], j.pending[1:]
			j.candidates = j.candidatesFor(j.current)
			if len(j.candidates) == 0 && keepsLeft(j.kind) {
				j.lefts, j.rights = append(j.lefts, j.current), append(j.rights, flow.NoRow)
			}
		}
		n := min(len(j.candidates), types.BatchSize-len(j.lefts))
		for _, candidate := range j.candidates[:n] {
			j.lefts, j.rights = append(j.lefts, j.current), append(j.rights, candidate)
		}
		j.candidates = j.candidates[n:]
	}
}

func (j *join) candidatesFor(row int32) []int32 {
	switch table := j.table; {
	case table.keys != nil:
		if id := j.ids[row]; id != keyset.Absent {
			return table.rowsOf(id)
		}
	case table.shapes != nil:
		if x, y := j.values[0], j.values[1]; !x.Nulls[row] && !y.Nulls[row] {
			j.nearby = table.shapes.Candidates(j.nearby[:0], types.Data[float64](x)[row], types.Data[float64](y)[row])
			return j.nearby
		}
	default:
		return table.byKey
	}
	return nil
}

// settle keeps the pairs that passed. If an outer join's row has had no match by its last pair,
// that pair becomes its padded row, which keeps the left's order.
func (j *join) settle(passed types.Selection) {
	kept := 0
	for i, left := range j.lefts {
		right := j.rights[i]
		isLast := i+1 < len(j.lefts) && j.lefts[i+1] != left || i+1 == len(j.lefts) && len(j.candidates) == 0
		switch {
		case len(passed) > 0 && int(passed[0]) == i && right != flow.NoRow:
			j.leftMatched[left] = true
			if flow.KeepsRight(j.kind) {
				j.rightMatched[right] = true
			}
		case isLast && keepsLeft(j.kind) && !j.leftMatched[left]:
			right = flow.NoRow
		default:
			continue
		}
		if len(passed) > 0 && int(passed[0]) == i {
			passed = passed[1:]
		}
		j.lefts[kept], j.rights[kept] = left, right
		kept++
	}
	j.lefts, j.rights = j.lefts[:kept], j.rights[:kept]
	if onlyTests(j.kind) && j.leftMatched[j.current] {
		j.candidates = nil
	}
}

func (j *join) yieldPairs(left []*types.Vector) {
	j.leftOut.Reset()
	j.leftOut.Add(left, j.lefts)
	rows := types.All(len(j.lefts))
	j.yield(j.leftOut.Columns, j.gatherRights(rows), rows)
}

func (j *join) unmatchedRight() *types.Batch {
	j.lefts, j.rights = j.lefts[:0], j.rights[:0]
	for ; j.swept < len(j.rightMatched) && len(j.rights) < types.BatchSize; j.swept++ {
		if !j.rightMatched[j.swept] {
			j.lefts, j.rights = append(j.lefts, flow.NoRow), append(j.rights, int32(j.swept))
		}
	}
	if len(j.rights) == 0 {
		return nil
	}
	j.yieldPairs(j.leftOut.Columns)
	return &j.out
}
