// Package modify has the operators that change or lock a table's rows: INSERT, UPDATE, DELETE, MERGE and FOR UPDATE.
// They choose the rows and compute their values. Package write checks and stores them.
package modify

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/exec/spill"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
)

// writing is what the operators that change a table share. They do all their work before they yield
// a row, so that a statement is whole however little of its result is read.
type writing struct {
	run      *flow.Run
	input    flow.Operator
	writer   *write.Writer
	finish   func() error
	consume  func(*types.Batch) error
	affected *int64
	// events are the kinds of write that the statement may do, and assigned the positions that its updates set.
	events   []catalog.Event
	assigned []int

	checks  *rowChecks
	results *spill.Rows // nil without RETURNING
	reader  *spill.Reader
	done    bool
	yielded int
	out     types.Batch
}

func newWriting(
	b flow.Builder, target plan.Target, input plan.Node, output []*plan.Column, returning bool,
) (writing, bool) {
	w := writing{run: b.Run, input: b.Build(input), affected: counter(b)}
	if returning {
		w.results = b.Rows(flow.TypesOf(output))
		w.reader = w.results.NewReader()
	}
	var err error
	if w.writer, err = write.New(b.Run.Env, target.Table); err != nil {
		b.Fail(err)
		return w, false
	}
	w.finish, w.checks = w.writer.Finish, newRowChecks(b, target, w.writer)
	return w, true
}

func (w *writing) Open() error {
	w.done, w.yielded = false, 0
	if w.results != nil {
		w.results.Reset()
	}
	w.writer.Reset()
	w.run.Env.After(w.finish)
	return nil
}

func (w *writing) Next() (*types.Batch, error) {
	if !w.done {
		w.done = true
		if err := w.writeAll(); err != nil {
			return nil, err
		}
	}
	if w.results == nil || w.yielded == w.results.Len() {
		return nil, nil
	}
	var err error
	if w.out, err = w.reader.From(w.yielded); err != nil {
		return nil, err
	}
	w.yielded += len(w.out.Rows)
	return &w.out, w.run.Tick(0)
}

func (w *writing) writeAll() error {
	for _, event := range w.events {
		if err := w.writer.Begin(event, w.assigned); err != nil {
			return err
		}
	}
	w.writer.Watch()
	defer w.writer.Unwatch()
	if err := flow.Drain(w.input, w.consume); err != nil {
		return err
	}
	if err := w.writer.Flush(); err != nil {
		return err
	}
	return w.writer.End()
}

// mayUpdate notes that the statement has an update with these assignments.
func (w *writing) mayUpdate(set []plan.Assignment) {
	if !slices.Contains(w.events, catalog.OnUpdate) {
		w.events = append(w.events, catalog.OnUpdate)
	}
	for _, assignment := range set {
		w.assigned = append(w.assigned, assignment.Position)
	}
}

func (w *writing) Close() {}

// wrote counts some rows, and keeps them for RETURNING.
func (w *writing) wrote(batch *types.Batch) error {
	if err := w.checks.judge(plan.OnWritten, w.writer.Written()); err != nil {
		return err
	}
	*w.affected += int64(len(batch.Rows))
	if w.results == nil || len(batch.Rows) == 0 {
		return nil
	}
	return w.results.Append(batch.Columns, batch.Rows)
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
	w := &workRow{
		Batch: types.Batch{Columns: slices.Clone(vectors), Rows: types.All(1)}, columns: slices.Clone(targets),
	}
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

func newAssignments(b flow.Builder, set []plan.Assignment, target plan.Target, work *workRow) *assignments {
	a := &assignments{width: len(target.Row), out: types.Batch{Rows: work.Rows}}
	var exprs []plan.Expr
	for _, assignment := range set {
		a.positions, exprs = append(a.positions, assignment.Position), append(exprs, assignment.Value)
	}
	a.values = b.Scope.CompileList(exprs, work.columns)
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

// counter is where a write counts its rows.
func counter(b flow.Builder) *int64 {
	if b.Outermost {
		return &b.Run.Affected
	}
	return new(int64)
}
