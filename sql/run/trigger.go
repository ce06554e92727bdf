package run

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
)

// firings is the triggers that are running in a runner, one inside another.
type firings struct {
	// current is the innermost, or nil. caller is the routine from whose statement that one fired, or nil.
	current *write.Firing
	caller  *Activation
	depth   int
}

// Fire implements [write.Env].
func (f *Frame) Fire(firing *write.Firing) (types.Value, error) {
	r := f.runner
	outer := r.firings
	defer func() { r.firings = outer }()
	r.firings = firings{current: firing, caller: r.activation, depth: outer.depth + 1}
	if firing.Role != 0 && firing.Role != r.view.role {
		defer r.setDefiner(r.definer)
		r.setDefiner(firing.Role)
	}
	return r.shared.Features.Fire(f, firing)
}

// TriggerDepth is pg_trigger_depth.
func (f *Frame) TriggerDepth() int { return f.runner.firings.depth }

// OnReplica implements [write.Env].
func (f *Frame) OnReplica() bool { return f.runner.onReplica }

// Events implements [write.Env].
func (f *Frame) Events() *write.Events {
	if f.events == nil {
		f.events = write.NewEvents(f)
		// Triggers go last, after the foreign keys of writes that may not even have been opened yet.
		f.After(func() error {
			f.After(f.fireEvents)
			return nil
		})
	}
	return f.events
}

func (f *Frame) fireEvents() error {
	events := f.events
	f.events = nil
	return events.Fire()
}

// transitionsInView gives the firing whose transition tables a statement can name now, or nil. Only the
// trigger's own function can, and not the routines that it calls.
func (r *Runner) transitionsInView() *write.Firing {
	firing := r.firings.current
	if firing == nil || firing.NewRows == nil || r.activation == nil || r.activation.caller != r.firings.caller {
		return nil
	}
	return firing
}

// Transition implements bind.Resolver.
func (f *Frame) Transition(name string) (*catalog.Relation, plan.Request) {
	firing := f.runner.transitionsInView()
	if firing == nil || name != firing.Trigger.OldTable && name != firing.Trigger.NewTable {
		return nil, nil
	}
	return f.Catalog().Relation(firing.Table.ID), transitionScan{old: name == firing.Trigger.OldTable}
}

// transitionScan reads a transition table of whichever firing its plan runs in.
type transitionScan struct{ old bool }

func (transitionScan) Estimate() float64 { return types.BatchSize }

func (s transitionScan) Open(f *Frame, scan *plan.Foreign, _ []types.Value) (plan.Batches, error) {
	firing := f.runner.transitionsInView()
	if firing == nil || firing.Table.ID != scan.Table.ID {
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "a transition table can be read only by its trigger")
	}
	ids := make([]catalog.ColumnID, len(scan.Columns))
	for i, column := range scan.Columns {
		ids[i] = column.ID
	}
	if s.old {
		return firing.OldRows.Scan(ids), nil
	}
	return firing.NewRows.Scan(ids), nil
}
