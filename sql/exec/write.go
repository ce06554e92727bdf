package exec

import (
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
)

// writing is what the operators that change a table share. They do all their work before they yield
// a row, so that a statement is whole however little of its result is read.
type writing struct {
	run      *run
	input    operator
	writer   *write.Writer
	finish   func() error
	consume  func(*types.Batch) error
	affected *int64

	results *pages // nil without RETURNING
	done    bool
	yielded int
	out     types.Batch
}

func (b builder) writing(target plan.Target, input plan.Node, output []*plan.Column, returning bool) (writing, bool) {
	w := writing{run: b.run, input: b.build(input), affected: b.affected()}
	if returning {
		w.results = b.pages(output)
	}
	var err error
	if w.writer, err = write.New(b.run.session, target.Table); err != nil {
		b.fail(err)
		return w, false
	}
	w.finish = w.writer.Finish
	return w, true
}

func (w *writing) open() error {
	w.done, w.yielded = false, 0
	if w.results != nil {
		w.results.reset()
	}
	w.writer.Reset()
	w.run.atEnd(w.finish)
	return nil
}

func (w *writing) next() (*types.Batch, error) {
	if !w.done {
		w.done = true
		if err := drain(w.input, w.consume); err != nil {
			return nil, err
		}
		if err := w.writer.Flush(); err != nil {
			return nil, err
		}
	}
	if w.results == nil || w.yielded == w.results.len {
		return nil, nil
	}
	w.out = w.results.from(w.yielded)
	w.yielded += len(w.out.Rows)
	return &w.out, nil
}

func (w *writing) close() {}

// wrote counts some rows, and keeps them for RETURNING.
func (w *writing) wrote(batch *types.Batch) error {
	*w.affected += int64(len(batch.Rows))
	if w.results == nil {
		return nil
	}
	return w.results.add(batch)
}

// workRow is one input row beside the newest version of the rows that it names. A write takes its
// rows one at a time, since each may have to wait for a lock and then be judged again.
type workRow struct {
	types.Batch
	columns []*plan.Column
	// sources has, for each column after the targets' own, its position in the input.
	sources []int
}

// newWorkRow makes a row of the targets' columns, held in the given vectors, then the input's others.
func newWorkRow(targets []*plan.Column, vectors []*types.Vector, input []*plan.Column) *workRow {
	w := &workRow{Batch: types.Batch{Columns: slices.Clone(vectors), Rows: types.All(1)}, columns: slices.Clone(targets)}
	for position, column := range input {
		if !slices.Contains(targets, column) {
			w.columns, w.sources = append(w.columns, column), append(w.sources, position)
			w.Columns = append(w.Columns, types.NewVector(column.T))
		}
	}
	return w
}

// load takes the input's columns from the nth live row of a batch.
func (w *workRow) load(input *types.Batch, n int) {
	for i, vector := range w.Columns[len(w.Columns)-len(w.sources):] {
		vector.Reset(0)
		vector.Gather(input.Columns[w.sources[i]], input.Rows[n:n+1])
	}
}

// holds reports whether a condition, which may be nil, is true of the row.
func (w *workRow) holds(condition *eval.Expr) (bool, error) {
	if condition == nil {
		return true, nil
	}
	rows, err := condition.Filter(&w.Batch)
	return len(rows) > 0, err
}

// assignments turn a work row into the target's next row.
type assignments struct {
	positions []int
	values    *eval.List
	width     int
	out       types.Batch
}

func (b builder) assignments(set []plan.Assignment, target plan.Target, work *workRow) *assignments {
	a := &assignments{width: len(target.Row), out: types.Batch{Rows: work.Rows}}
	var exprs []plan.Expr
	for _, assignment := range set {
		a.positions, exprs = append(a.positions, assignment.Position), append(exprs, assignment.Value)
	}
	a.values = b.scope.CompileList(exprs, work.columns)
	return a
}

func (a *assignments) apply(work *workRow) (*types.Batch, error) {
	values, err := a.values.Eval(&work.Batch)
	if err != nil {
		return nil, err
	}
	a.out.Columns = append(a.out.Columns[:0], work.Columns[:a.width]...)
	for i, position := range a.positions {
		a.out.Columns[position] = values[i]
	}
	return &a.out, nil
}
