package bind

import (
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
)

var verbCommands = map[plan.Verb]catalog.Privilege{
	plan.DoInsert: catalog.Insert, plan.DoUpdate: catalog.Update, plan.DoDelete: catalog.Delete,
}

// The errors for a row that fails a policy, given that policy's name and the table's.
const (
	newRowFails      = `new row violates row-level security policy%s for table "%s"`
	conflictingFails = `new row violates row-level security policy%s (USING expression) for table "%s"`
	targetRowFails   = `target row violates row-level security policy%s (USING expression) for table "%s"`
)

// policyChecks holds a verb's rows to its own policies, and with mustSee to those for SELECT too.
func (t *writeTarget) policyChecks(
	verb plan.Verb, moment plan.CheckMoment, mustSee bool, format string,
) (checks []plan.RowCheck) {
	var demands []demand
	if moment != plan.OnMet {
		demands = t.layers[0].demands(t.table, t.row, verbCommands[verb], moment == plan.OnProposed)
	}
	if mustSee {
		demands = append(demands, t.layers[0].demands(t.table, t.row, catalog.Select, false)...)
	}
	for _, d := range demands {
		var name string
		if d.policy != "" {
			name = ` "` + d.policy + `"`
		}
		message := fmt.Sprintf(format, name, t.table.Name)
		checks = append(checks, plan.RowCheck{Verb: verb, Moment: moment, Condition: d.condition, Message: message})
	}
	return checks
}

// insertPolicies make it an error for ON CONFLICT to meet a row that may not be updated, since to pass over that
// would lose the proposed one.
func (t *writeTarget) insertPolicies(n *plan.Insert) []plan.RowCheck {
	if t.barrier == nil {
		return nil
	}
	checks := t.policyChecks(plan.DoInsert, plan.OnProposed, t.reads(), newRowFails)
	if n.Conflict == nil || n.Conflict.Set == nil {
		return checks
	}
	return slices.Concat(checks,
		t.policyChecks(plan.DoInsert, plan.OnMet, t.reads(), conflictingFails),
		t.policyChecks(plan.DoUpdate, plan.OnExisting, false, conflictingFails),
		t.policyChecks(plan.DoUpdate, plan.OnProposed, t.reads(), newRowFails))
}

// applyPolicies narrows the rows that a write finds, and gives the checks on those that it changes. A MERGE
// finds all that it may read, and fails on one that it may not change.
func (t *writeTarget) applyPolicies(n *plan.Modify) (checks []plan.RowCheck) {
	if t.barrier == nil {
		return nil
	}
	var found plan.Expr
	if !n.Merge {
		found = t.layers[0].visibleRows(t.table, t.row, verbCommands[n.Actions[0].Do])
	}
	if t.reads() {
		found = plan.And(found, t.layers[0].visibleRows(t.table, t.row, catalog.Select))
	}
	t.barrier.Input, n.Recheck = plan.Where(t.barrier.Input, found), plan.And(found, n.Recheck)
	for _, verb := range []plan.Verb{plan.DoInsert, plan.DoUpdate, plan.DoDelete} {
		if !slices.ContainsFunc(n.Actions, func(a plan.Action) bool { return a.Do == verb }) {
			continue
		}
		if n.Merge && verb != plan.DoInsert {
			checks = append(checks, t.policyChecks(verb, plan.OnExisting, false, targetRowFails)...)
		}
		if verb != plan.DoDelete {
			mustSee := t.reads() && (verb == plan.DoUpdate || n.Returning)
			checks = append(checks, t.policyChecks(verb, plan.OnProposed, mustSee, newRowFails)...)
		}
	}
	return checks
}
