package exec

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// lateralJoin runs its right input, with the join's condition as a filter, for each left row.
type lateralJoin struct {
	run         *run
	kind        plan.JoinKind
	left, right operator
	scope       *eval.Scope
	sizer       batchSizer

	// pending is the rows of batch that are not finished. The right is running for the first, if
	// running is set, and found is its rows that have not been yielded.
	batch            *types.Batch
	pending          types.Selection
	running, matched bool
	found            types.Batch

	lefts             []int32
	leftOut, rightOut *buffer
	out               types.Batch
}

func (b builder) lateralJoin(n *plan.Join) operator {
	if keepsRight(n.Kind) {
		b.fail(pgerr.Unsupported("a lateral RIGHT or FULL join"))
	}
	left, right := n.Left.Output(), n.Right.Output()
	inRight := b.nested(left)
	j := &lateralJoin{
		run: b.run, kind: n.Kind, scope: inRight.scope,
		left: b.build(n.Left), right: inRight.filter(inRight.build(n.Right), n.On, right),
		leftOut: newBuffer(left), rightOut: newBuffer(n.Output()[len(left):]),
	}
	j.out.Columns = append(append(j.out.Columns, j.leftOut.columns...), j.rightOut.columns...)
	return j
}

func (j *lateralJoin) open() error {
	j.pending, j.running, j.found = nil, false, types.Batch{}
	j.sizer.reset()
	return j.left.open()
}

func (j *lateralJoin) next() (*types.Batch, error) {
	j.lefts = j.lefts[:0]
	j.rightOut.reset()
	for size := j.sizer.next(); len(j.lefts) < size; {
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
	j.leftOut.reset()
	j.leftOut.add(j.batch.Columns, j.lefts)
	j.out.Rows = types.All(len(j.lefts))
	return &j.out, nil
}

func (j *lateralJoin) load() (more bool, err error) {
	if j.batch, err = j.left.next(); j.batch == nil || err != nil {
		return false, err
	}
	j.pending = j.batch.Rows
	err = j.scope.Load(j.batch.Columns, j.batch.Rows)
	return err == nil, err
}

// step yields up to limit rows for the first pending row.
func (j *lateralJoin) step(limit int) error {
	row := j.pending[0]
	if !j.running {
		j.scope.Bind(row)
		j.running, j.matched = true, false
		if err := j.right.open(); err != nil {
			return err
		}
	}
	if len(j.found.Rows) == 0 {
		batch, err := j.right.next()
		if err != nil {
			return err
		}
		if j.matched = j.matched || batch != nil; batch == nil || onlyTests(j.kind) {
			j.finish(row)
			return j.run.tick(1)
		}
		j.found = *batch
	}
	n := min(limit, len(j.found.Rows))
	j.rightOut.add(j.found.Columns, j.found.Rows[:n])
	j.found.Rows = j.found.Rows[n:]
	for range n {
		j.lefts = append(j.lefts, row)
	}
	return nil
}

func (j *lateralJoin) finish(row int32) {
	j.right.close()
	j.pending, j.running = j.pending[1:], false
	if j.kind != plan.Inner && j.matched == (j.kind == plan.Semi) {
		j.lefts = append(j.lefts, row)
		j.rightOut.add(j.rightOut.columns, []int32{noRow})
	}
}

func (j *lateralJoin) close() {
	j.right.close()
	j.left.close()
}
