package run

import (
	"cmp"
	"runtime"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

// Activation is the frame in which a routine's statements run. It serves one call at a time, and is kept with the
// routine's plans from one call to the next.
//
// Each statement of a volatile routine sees the newest rows. Those of any other see what the calling statement
// does, and may not write. Either way, the caller goes on seeing what it saw before.
type Activation struct {
	Frame
	// Where describes the place that the call has reached, as a line of an error's CONTEXT.
	Where func() string
	// Atomic counts the reasons why the routine may not end the transaction just now.
	Atomic int

	routine *catalog.Routine
	// caller is the call that this one is inside, and level counts those.
	caller *Activation
	level  int
	// outer is what the caller saw, and sees what a routine that is not volatile does. Both are pinned at need.
	outer, sees *storage.Snapshot
	// overrides and callerDefiner are what Leave restores.
	overrides     []settings.Override
	callerDefiner catalog.OID
}

// NewActivation makes a frame for the calls of a routine.
func (f *Frame) NewActivation(routine *catalog.Routine) *Activation {
	return &Activation{Frame: f.runner.newFrame(), routine: routine}
}

// Enter starts a call. Leave must follow, unless it fails.
func (a *Activation) Enter(caller *Frame) error {
	r := a.runner
	a.caller, a.level, a.Atomic, a.callerDefiner = r.activation, 1, 0, r.definer
	if a.caller != nil {
		a.level += a.caller.level
	}
	if err := cmp.Or(a.push(caller, nil), checkStack(a.level)); err != nil {
		return err
	}
	r.activation = a
	if a.routine.SecurityDefiner || len(a.routine.Settings) > 0 || !a.routine.Procedure || a.routine.Language == "" {
		a.Atomic++
	}
	if !a.routine.SecurityDefiner && len(a.routine.Settings) == 0 {
		return nil
	}
	err := a.takeOwnView()
	if err != nil {
		a.Leave()
	}
	return err
}

// checkStack bounds what frames' depths do not: calls through cursors, which start from the root, and the Go
// stack, of which one level may take much.
func checkStack(level int) error {
	const levelsPerLook, maxStackFrames = 32, 100_000
	if level > maxDepth || level%levelsPerLook == 0 && runtime.Callers(maxStackFrames, make([]uintptr, 1)) > 0 {
		return errTooDeep()
	}
	return nil
}

// takeOwnView puts the routine's role and settings in force.
func (a *Activation) takeOwnView() error {
	r := a.runner
	a.view = &r.view
	if a.routine.SecurityDefiner {
		r.setDefiner(a.routine.Owner)
	}
	defer r.applySettings()
	for _, given := range a.routine.Settings {
		setting, err := r.settings.Declare(given.Name)
		if err != nil {
			return err
		}
		value, err := r.checkSetting(setting, given.Value)
		if err != nil {
			return err
		}
		a.overrides = append(a.overrides, r.settings.Override(setting, value))
	}
	return nil
}

// Leave ends a call, however it went.
func (a *Activation) Leave() {
	r := a.runner
	if a.outer != nil {
		if tx := a.Txn(); tx != nil {
			tx.Revisit(a.outer)
		}
		a.unpin()
	}
	for _, override := range slices.Backward(a.overrides) {
		r.settings.Restore(override)
	}
	a.overrides, r.activation = a.overrides[:0], a.caller
	r.setDefiner(a.callerDefiner)
	a.pop()
}

func (a *Activation) unpin() {
	for _, snapshot := range [...]*storage.Snapshot{a.outer, a.sees} {
		if snapshot != nil {
			snapshot.Release()
		}
	}
	a.outer, a.sees = nil, nil
}

func (a *Activation) isVolatile() bool { return a.routine.Volatility == "volatile" }

// keepOuter comes before anything that may change what the transaction sees.
func (a *Activation) keepOuter() {
	if a.outer == nil {
		a.outer = a.Txn().Pin()
	}
}

// beginStatement fixes the rows that the runner's next statement sees.
func (r *Runner) beginStatement() {
	if r.activation == nil {
		r.tx.BeginStatement()
	} else {
		r.activation.beginStatement()
	}
}

func (a *Activation) beginStatement() {
	a.keepOuter()
	switch {
	case a.isVolatile():
		a.runner.tx.BeginStatement()
		return
	case a.sees != nil:
		a.Txn().Revisit(a.sees)
		return
	case a.parent.snapshot != nil:
		a.Txn().Revisit(a.parent.snapshot)
	case a.caller != nil:
		a.caller.beginStatement()
	}
	a.sees = a.Txn().Pin()
}

// Admit prepares a statement of the routine's, and refuses one that it may not run.
func (a *Activation) Admit(st *Statement) error {
	r := a.runner
	// A loop may parse any number of statements for one message, and keeps none that it does not pay for.
	parsed := r.parsing.Held()
	defer func() { r.parsing.Shrink(r.parsing.Held() - parsed) }()
	if err := a.Prepare(st); err != nil {
		return WithoutPosition(err)
	}
	switch {
	case !a.isVolatile() && (!st.IsQuery() || st.Writes()):
		return pgerr.New(pgerr.FeatureNotSupported, "%s is not allowed in a non-volatile function", st.writingCommand())
	case st.IsQuery():
		return a.checkImmutable(st)
	}
	if st.Node().GetVariableSetStmt() == nil { // SET TRANSACTION must come before any view is taken
		a.keepOuter()
	}
	return checkEmbedded(st)
}

// checkImmutable holds a routine to its word where a stream or a view depends on it, since neither would
// notice a change in what it reads.
func (a *Activation) checkImmutable(st *Statement) error {
	if a.runner.client != nil || a.routine.Volatility != "immutable" {
		return nil
	}
	for _, table := range st.plan.Locks {
		if relation := a.Catalog().Relation(table.Table); relation != nil && relation.Stored() != nil {
			return pgerr.New(pgerr.InvalidObjectDefinition, `function %s is declared IMMUTABLE, but reads table "%s"`,
				a.routine.Name, relation.Name).WithHint("Declare it STABLE.")
		}
	}
	return nil
}

// Callers describes the calls that this one is inside, innermost first.
func (a *Activation) Callers() (lines []string) {
	for caller := a.caller; caller != nil; caller = caller.caller {
		lines = append(lines, caller.Where())
	}
	return lines
}

// Stamp is equal to an earlier one only if the plans that held then still do.
type Stamp struct {
	catalog        *catalog.Catalog
	settings       uint64
	role, database catalog.OID
}

// Stamp is far quicker than preparing a statement again.
func (a *Activation) Stamp() Stamp {
	return Stamp{a.Catalog(), a.runner.applied, a.view.role, a.view.database}
}

// EndTransaction is a procedure's COMMIT or ROLLBACK. The next transaction starts at once.
func (a *Activation) EndTransaction(commit, chain bool) error {
	r := a.runner
	mayEnd := r.client != nil && !r.tx.Shared()
	for call := a; call != nil; call = call.caller {
		mayEnd = mayEnd && call.Atomic == 0
	}
	if !mayEnd {
		return pgerr.New(pgerr.InvalidTransactionTermination, "invalid transaction termination").
			WithHint("A procedure or DO block can commit only outside BEGIN, functions and blocks with EXCEPTION.")
	}
	if err := lists.Each(r.loops, func(hold func() error) error { return hold() }); err != nil {
		return err
	}
	for call := a; call != nil; call = call.caller {
		call.unpin()
	}
	var err error
	modes := r.tx.Modes()
	if commit {
		err = r.tx.Commit()
	} else {
		r.tx.Rollback()
	}
	if !chain {
		modes = r.defaultModes
	}
	r.tx.Begin(modes, r.shared.Now())
	r.tx.Draft().Refresh()
	return err
}

// OpenLoop notes a loop over rows that must outlast the transaction. hold is called before each end of one, until
// CloseLoop.
func (a *Activation) OpenLoop(hold func() error) { a.runner.loops = append(a.runner.loops, hold) }

// CloseLoop forgets the innermost loop.
func (a *Activation) CloseLoop() {
	r := a.runner
	r.loops = slices.Delete(r.loops, len(r.loops)-1, len(r.loops))
}

// Cursors are the session's. A routine shares them with its client.
func (a *Activation) Cursors() (Cursors, error) {
	if a.runner.client == nil {
		return nil, pgerr.Unsupported("a cursor in background work")
	}
	a.keepOuter()
	return a.runner.client, nil
}

// Cursors is what a routine can do with a session's cursors.
type Cursors interface {
	// OpenCursor starts a prepared statement that returns rows. With no name it makes one up.
	OpenCursor(name string, query *Statement, args []types.Value, scroll bool) (string, error)
	HasCursor(name string) bool
	// FetchCursor moves, and shows the rows that it passes to emit, which may be nil.
	FetchCursor(name string, direction pg.FetchDirection, n int64, emit Emitter) ([]*plan.Column, int64, error)
	// HoldCursor lets a cursor outlast the transaction, however that ends.
	HoldCursor(name string) error
	CloseCursor(name string) error
	// CursorPlace is the locator of the table's row that a cursor is on.
	CursorPlace(name string, table *catalog.Relation) (string, error)
}

// Checkpoint is [txn.Transaction.Checkpoint].
func (a *Activation) Checkpoint() txn.Checkpoint { return a.runner.tx.Checkpoint() }

// Undo is [txn.Transaction.Undo].
func (a *Activation) Undo(point txn.Checkpoint) { a.runner.tx.Undo(point) }
