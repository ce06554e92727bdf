package exec

import (
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/eval/keyset"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// noRow is the position of the missing side of an outer join's row.
const noRow = -1

// join streams its left input past a table of the right's rows. Hash, spatial and nested-loop joins
// differ only in which rows of the table they propose for a left row; the condition then decides.
// If a hash join's table outgrows memory, both inputs are put off and joined part by part.
type join struct {
	run  *run
	kind plan.JoinKind
	left *feed
	// right is nil if the table is another join's.
	right *joinInput
	table *joinTable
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
	leftOut, rightOut *buffer
	out               types.Batch
}

func (b builder) join(n *plan.Join) operator {
	if n.Lateral {
		return b.lateralJoin(n)
	}
	probe, build := splitPairs(n.Keys)
	backlog, shape := b.backlog(slices.Concat(probe, build)), plan.Join{Kind: n.Kind, Left: n.Left, Right: n.Right}
	var number *plan.Column
	if backlog.splittable {
		shape.Left, number = numberIfOrdered(n.Left)
	}
	inLeft, left := b.nested(nil), shape.Left.Output()
	right := b.joinInput(n, inLeft.scope, backlog)
	j := b.newJoin(n, backlog.feed(inLeft.build(shape.Left), typesOf(left)), left, right.table)
	j.right = right
	b.crew.noteJoin(n, j)
	return b.inOrder(j, backlog, shape.Output(), number)
}

// joinShared makes a helper's join, over the table that the leader's has filled.
func (b builder) joinShared(left operator, n *plan.Join, filled *joinTable) operator {
	table := *filled
	if table.keys != nil {
		table.keys = table.keys.Fork()
	}
	return b.newJoin(n, b.backlog(nil).feed(left, nil), n.Left.Output(), &table)
}

func (b builder) newJoin(n *plan.Join, input *feed, left []*plan.Column, table *joinTable) *join {
	probe, _ := splitPairs(n.Keys)
	if isSpatial(n) {
		probe = []plan.Expr{n.Spatial.X, n.Spatial.Y}
	}
	return &join{
		run: b.run, kind: n.Kind, left: input, table: table, leftOut: newBuffer(left), rightOut: newBuffer(n.Right.Output()),
		probe: b.scope.CompileList(probe, left), on: b.pairCondition(n.On, left, n.Right.Output()),
	}
}

func splitPairs(pairs []plan.KeyPair) (left, right []plan.Expr) {
	for _, pair := range pairs {
		left, right = append(left, pair.Left), append(right, pair.Right)
	}
	return left, right
}

func isSpatial(n *plan.Join) bool { return n.Spatial != nil && len(n.Keys) == 0 }

func keepsLeft(kind plan.JoinKind) bool  { return kind == plan.LeftOuter || kind == plan.FullOuter }
func keepsRight(kind plan.JoinKind) bool { return kind == plan.RightOuter || kind == plan.FullOuter }
func onlyTests(kind plan.JoinKind) bool  { return kind == plan.Semi || kind == plan.Anti }

func (j *join) open() error {
	if j.right == nil {
		return j.left.open()
	}
	if err := j.right.refresh(); err != nil {
		return err
	}
	j.batch, j.pending, j.candidates, j.swept = nil, nil, nil, 0
	if keepsRight(j.kind) {
		j.rightMatched = zeroed(j.rightMatched, j.table.rows.len)
	}
	if j.right.overflowed {
		j.leftDone = true
		return drain(j.left, j.putOff)
	}
	if j.leftDone = j.table.rows.len == 0 && !keepsLeft(j.kind) && j.kind != plan.Anti; j.leftDone {
		return nil
	}
	return j.left.open()
}

func (j *join) putOff(batch *types.Batch) error {
	keys, err := j.probe.Eval(batch)
	if err != nil {
		return err
	}
	return j.left.putOff(keys, batch.Columns, batch.Rows)
}

func (j *join) next() (*types.Batch, error) {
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
	return j.unmatchedRight(), j.run.tick(0)
}

func (j *join) close() { j.left.close() }

// load takes the next left batch, and answers for it at once if no pairs need to be tried.
func (j *join) load() (err error) {
	if j.batch, err = j.left.next(); j.batch == nil || err != nil {
		j.leftDone = true
		return err
	}
	if j.values, err = j.probe.Eval(j.batch); err != nil {
		return err
	}
	if j.table.keys != nil {
		j.ids = j.table.keys.Find(j.values, j.batch.Rows, j.ids)
		if j.on == nil && (onlyTests(j.kind) || j.table.isUnique() && !keepsRight(j.kind)) {
			j.lookUp()
			return nil
		}
	}
	j.pending, j.leftMatched = j.batch.Rows, zeroed(j.leftMatched, j.batch.Rows.Span())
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
		if j.rights[i] = noRow; j.ids[i] != keyset.Absent {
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
		if kept[n] = i; (ids[i] != keyset.Absent) == wanted {
			step = 1
		}
		n += step
	}
	return kept[:n]
}

// gatherRights copies the table's rows at the selected rights. Their positions in a small table serve as codes.
func (j *join) gatherRights(rows types.Selection) []*types.Vector {
	for i, column := range j.rightOut.columns {
		column.Reset(rows.Span())
		column.GatherAt(j.table.rows.columns[i], j.rights, rows)
	}
	for i := range j.table.books {
		j.rightOut.columns[i].Book, j.rightOut.columns[i].Codes = &j.table.books[i], j.rights
	}
	return j.rightOut.columns
}

func (j *join) yield(left, right []*types.Vector, rows types.Selection) {
	j.out = types.Batch{Columns: append(append(j.out.Columns[:0], left...), right...), Rows: rows}
}

// pairUp tries one batch of pairs.
func (j *join) pairUp() error {
	j.propose()
	if err := j.run.tick(len(j.lefts)); err != nil {
		return err
	}
	passed, err := j.on.filter(j.batch.Columns, j.table.rows.columns, j.lefts, j.rights)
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
			if j.candidates = j.candidatesFor(j.current); len(j.candidates) == 0 && keepsLeft(j.kind) {
				j.lefts, j.rights = append(j.lefts, j.current), append(j.rights, noRow)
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
		case len(passed) > 0 && int(passed[0]) == i && right != noRow:
			if j.leftMatched[left] = true; keepsRight(j.kind) {
				j.rightMatched[right] = true
			}
		case isLast && keepsLeft(j.kind) && !j.leftMatched[left]:
			right = noRow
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
	j.leftOut.reset()
	j.leftOut.add(left, j.lefts)
	rows := types.All(len(j.lefts))
	j.yield(j.leftOut.columns, j.gatherRights(rows), rows)
}

func (j *join) unmatchedRight() *types.Batch {
	j.lefts, j.rights = j.lefts[:0], j.rights[:0]
	for ; j.swept < len(j.rightMatched) && len(j.rights) < types.BatchSize; j.swept++ {
		if !j.rightMatched[j.swept] {
			j.lefts, j.rights = append(j.lefts, noRow), append(j.rights, int32(j.swept))
		}
	}
	if len(j.rights) == 0 {
		return nil
	}
	j.yieldPairs(j.leftOut.columns)
	return &j.out
}
