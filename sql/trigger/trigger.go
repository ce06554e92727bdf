// Package trigger runs the functions of triggers. Package write decides when they fire, and package
// ddl/triggers defines them.
package trigger

import (
	"bytes"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/routine"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
)

// Register plugs triggers' functions into SQL.
func Register(r *plug.Registry) {
	r.Fire = fire
	r.AddFunctions(run.Function{
		Function: builtin.Function{Name: "pg_trigger_depth", Result: types.Int4, Volatility: builtin.Volatile},
		ScalarIn: run.OnValues(func(f *run.Frame, _ []types.Value) (types.Value, error) {
			return types.Int(f.TriggerDepth()), nil
		}),
	})
}

func fire(f *run.Frame, firing *write.Firing) (types.Value, error) {
	t, level := firing.Trigger, "STATEMENT"
	switch t.Function {
	case catalog.SuppressRedundantUpdates:
		return suppressRedundantUpdate(firing)
	case catalog.UpdateVector, catalog.UpdateVectorByColumn:
		return updateVector(f, firing)
	}
	if t.ForRow {
		level = "ROW"
	}
	return routine.Fire(f, &routine.Firing{
		Function: t.Function, Trigger: t.ID, Name: t.Name, When: string(t.Timing), Level: level,
		Op: firing.Event.String(), Args: t.Args, Table: firing.Table, Old: firing.Old, New: firing.New,
	})
}

// suppressRedundantUpdate calls off an update that would store the very same row.
func suppressRedundantUpdate(firing *write.Firing) (types.Value, error) {
	if t := firing.Trigger; firing.Event != catalog.OnUpdate || t.Timing != catalog.Before || !t.ForRow {
		return types.Null, pgerr.New(pgerr.TriggerProtocolViolated, "%s: must be called before update, for each row",
			catalog.BuiltInTriggers[t.Function])
	}
	old, fresh := types.As[*types.Record](firing.Old).Values, types.As[*types.Record](firing.New).Values
	for i, column := range firing.Table.Columns {
		if !column.Generated && !sameStoredForm(column.Type, old[i], fresh[i]) {
			return firing.New, nil
		}
	}
	return types.Null, nil
}

func sameStoredForm(t *types.Type, a, b types.Value) bool {
	if a.IsNull() || b.IsNull() {
		return a.IsNull() == b.IsNull()
	}
	return bytes.Equal(t.AppendStored(nil, a), t.AppendStored(nil, b))
}
