package join

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// lateral runs its right input, with the join's condition as a filter, for each left row.
type lateral struct {
	run         *flow.Run
	kind        plan.JoinKind
	left, right flow.Operator
	scope       *eval.Scope
	sizer       flow.BatchSizer

	// pending is the rows of batch that are not finished. The right is running for the first, if
	// running is set, and found is its rows that have not been yielded.
	batch            *types.Batch
	pending          types.Selection
	running, matched bool
	found            types.Batch

	lefts             []int32
	leftOut, rightOut *flow.Buffer
	out               types.Batch
}

func newLateral(b flow.Builder, n *plan.Join) flow.Operator {
	if flow.KeepsRight(n.Kind) {
		b.Fail(pgerr.Unsupported("a lateral RIGHT or FULL join"))
	}
	left, right := n.Left.Output(), n.Right.Output()
	inRight := b.Nested(left)
	j := &lateral{
		run: b.Run, kind: n.Kind, scope: inRight.Scope,
		left: b.Build(n.Left), right: inRight.Filter(inRight.Build(n.Right), n.On, right),
		leftOut: flow.NewBuffer(left), rightOut: flow.NewBuffer(n.Output()[len(left):]),
	}
	j.out.Columns = append(append(j.out.Columns, j.leftOut.Columns...), j.rightOut.Columns...)
	return j
}

func (j *lateral) Open() error {
	j.pending, j.running, j.found = nil, false, types.Batch{}
	j.sizer.Reset()
	return j.left.Open()
}

func (j *lateral) Next() (*types.Batch, error) {
	j.lefts = j.lefts[:0]
	j.rightOut.Reset()
	for size := j.sizer.Next(); len(j.lefts) < size; {
		if len(j.pending) == 0 {
			if len(j.lefts) > 0 {
				break
			}
			if more, err := j.load(); !more {
				return nil, err
			}
		}
		if err := j.step(size - len(j.lefts)); err != nil {
			return nil, err
		}
	}
	j.leftOut.Reset()
	j.leftOut.Add(j.batch.Columns, j.lefts)
	j.out.Rows = types.All(len(j.lefts))
	return &j.out, nil
}

func (j *lateral) load() (more bool, err error) {
	j.batch, err = j.left.Next()
	if j.batch == nil || err != nil {
		return false, err
	}
	j.pending = j.batch.Rows
	err = j.scope.Load(j.batch.Columns, j.batch.Rows)
	return err == nil, err
}

// step yields up to limit rows for the first pending row.
func (j *lateral) step(limit int) error {
	row := j.pending[0]
	if !j.running {
		j.scope.Bind(row)
		j.running, j.matched = true, false
		if err := j.right.Open(); err != nil {
			return err
		}
	}
	if len(j.found.Rows) == 0 {
		batch, err := j.right.Next()
		if err != nil {
			return err
		}
		j.matched = j.matched || batch != nil
		if batch == nil || onlyTests(j.kind) {
			j.finish(row)
			return j.run.Tick(1)
		}
		j.found = *batch
	}
	n := min(limit, len(j.found.Rows))
	j.rightOut.Add(j.found.Columns, j.found.Rows[:n])
	j.found.Rows = j.found.Rows[n:]
	for range n {
		j.lefts = append(j.lefts, row)
	}
	return nil
}

func (j *lateral) finish(row int32) {
	j.right.Close()
	j.pending, j.running = j.pending[1:], false
	if j.kind != plan.Inner && j.matched == (j.kind == plan.Semi) {
		j.lefts = append(j.lefts, row)
		j.rightOut.Add(j.rightOut.Columns, []int32{flow.NoRow})
	}
}

func (j *lateral) Close() {
	j.right.Close()
	j.left.Close()
}
