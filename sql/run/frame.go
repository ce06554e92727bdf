package run

import (
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
)

// maxDepth bounds the statements and function calls that run inside one another.
const maxDepth = 1000

// workspaceBytes covers a large statement's batches, iterators and stack.
const workspaceBytes = 1 << 20

// Frame is one running statement. Whoever works for the statement sees it through a small interface
// of their own, such as bind.Resolver or exec.Env; env.go has the methods for those.
//
// A query's frame is pooled with the operators that were built for it, which keep a pointer to it.
// Other frames must not be kept once their statement has ended, but for the root, which lasts as long
// as its runner.
type Frame struct {
	runner *Runner
	// parent is nil in the root, and depth counts the frames above.
	parent *Frame
	depth  int
	// view is the role, the search path and whatever else gives names and constants their meaning.
	view *viewpoint
	args []types.Value
	// snapshot is nil but in a running query.
	snapshot *storage.Snapshot
	memory   memory.Account
	// tables are those of a started query, and statement is set for one that is no query.
	tables    []plan.TableLock
	statement *Statement
	// results are the rows of the set-returning routines that the statement has called.
	results map[*builtin.Call]*Rows
	// events is nil until the statement writes to a table that has triggers.
	events *write.Events
	// after is the work to do once the statement has given its last row.
	after []func() error
}

func (r *Runner) newFrame() Frame {
	return Frame{runner: r, view: &r.view, memory: memory.Queries.Account()}
}

func (r *Runner) takeFrame() *Frame {
	last := len(r.spareFrames) - 1
	if last < 0 {
		return new(r.newFrame())
	}
	frame := r.spareFrames[last]
	r.spareFrames = r.spareFrames[:last]
	return frame
}

func (r *Runner) returnFrame(frame *Frame) { r.spareFrames = append(r.spareFrames, frame) }

// push starts a statement inside another. The frame keeps args until it is popped.
func (f *Frame) push(parent *Frame, args []types.Value) error {
	if parent.depth >= maxDepth {
		return errTooDeep()
	}
	f.parent, f.depth, f.view, f.args = parent, parent.depth+1, parent.view, args
	return nil
}

func errTooDeep() error {
	return pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded").
		WithDetail("Statements and calls of routines nest %d levels deep at most.", maxDepth)
}

// drain does the work that the statement has put off, and any that this puts off in turn.
func (f *Frame) drain() error {
	for i := 0; i < len(f.after); i++ {
		if err := f.after[i](); err != nil {
			return err
		}
	}
	f.after = slices.Delete(f.after, 0, len(f.after))
	return nil
}

// pop gives back all that the statement holds.
func (f *Frame) pop() {
	if f.snapshot != nil {
		f.snapshot.Release()
	}
	for _, rows := range f.results {
		rows.Release()
	}
	f.events.Discard()
	f.events = nil
	f.memory.Release()
	f.statement, f.results = nil, nil
	f.snapshot, f.args, f.after = nil, nil, slices.Delete(f.after, 0, len(f.after))
}

// Args are the values of the statement's parameters.
func (f *Frame) Args() []types.Value { return f.args }

// Snapshot is the rows that a query reads.
func (f *Frame) Snapshot() *storage.Snapshot { return f.snapshot }

// Memory pays for what the statement holds, and is released at its end.
func (f *Frame) Memory() *memory.Account { return &f.memory }

// ClaimWorkspace implements exec.Env. The wait is a throttle: where it leads nowhere, as behind
// statements that wait for this one's locks, the statement goes ahead on an overdraft.
func (f *Frame) ClaimWorkspace() error {
	r := f.runner
	if r.hasWorkspace {
		return nil
	}
	r.hasWorkspace = true
	bytes := int(min(workspaceBytes, memory.Queries.Limit()/64))
	if err := r.workspace.Queue(f.Context(), bytes); err == nil || f.Context().Err() != nil {
		return err
	}
	return r.parsing.Overdraw(bytes)
}

// After has work done once the statement has given its last row, unless it fails first.
func (f *Frame) After(work func() error) { f.after = append(f.after, work) }

// Runner is whoever runs the statement.
func (f *Frame) Runner() *Runner { return f.runner }
