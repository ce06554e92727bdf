package modify

import (
	"slices"

	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/exec/flow"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
)

// rowChecks holds a write to its policies, and to the CHECK OPTION of its views.
type rowChecks struct {
	writer *write.Writer
	checks []rowCheck
	// verb is what is being done to the present rows.
	verb plan.Verb
}

type rowCheck struct {
	plan.RowCheck
	condition *eval.Expr
}

func newRowChecks(b flow.Builder, target plan.Target, writer *write.Writer) *rowChecks {
	r := &rowChecks{writer: writer, verb: plan.DoInsert}
	for _, check := range target.Checks {
		r.checks = append(r.checks, rowCheck{check, b.Scope.Compile(check.Condition, target.Row)})
	}
	if r.checks != nil {
		writer.Screen = func(rows *types.Batch) error { return r.judge(plan.OnProposed, rows) }
	}
	return r
}

// begin is told what is about to be done to an existing row.
func (r *rowChecks) begin(verb plan.Verb, existing *types.Batch) error {
	r.verb = verb
	return r.judge(plan.OnExisting, existing)
}

// judge takes rows whose leading columns are the target's.
func (r *rowChecks) judge(moment plan.CheckMoment, rows *types.Batch) error {
	for i := range r.checks {
		check := &r.checks[i]
		if check.Verb != r.verb || check.Moment != moment || len(rows.Rows) == 0 {
			continue
		}
		switch passed, err := check.condition.Filter(rows); {
		case err != nil:
			return err
		case len(passed) == len(rows.Rows):
		case moment == plan.OnWritten:
			failed := slices.IndexFunc(rows.Rows, func(row int32) bool { return !slices.Contains(passed, row) })
			detail := r.writer.DescribeFailing(rows, int(rows.Rows[failed]))
			return &pgerr.Error{Code: pgerr.WithCheckOptionViolation, Message: check.Message, Detail: detail}
		default:
			return &pgerr.Error{Code: pgerr.InsufficientPrivilege, Message: check.Message}
		}
	}
	return nil
}
