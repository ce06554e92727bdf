package write

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// rowRules are the rules that concern one row alone: generated columns, NOT NULL and CHECK.
type rowRules struct {
	table     *catalog.Relation
	generated []generatedColumn
	checks    []check // by name, the order in which PostgreSQL tries them
}

type generatedColumn struct {
	position int
	formula  *eval.Expr
}

type check struct {
	*catalog.Check
	condition *eval.Expr
	results   *types.Vector
}

func compileRowRules(scope *eval.Scope, table *catalog.Relation, rules *plan.Rules) rowRules {
	r := rowRules{table: table}
	for i := range table.Columns {
		if table.Columns[i].Generated {
			r.generated = append(r.generated, generatedColumn{i, scope.Compile(rules.Defaults[i], rules.Row)})
		}
	}
	for i := range table.Checks() {
		r.checks = append(r.checks,
			check{Check: &table.Checks()[i], condition: scope.Compile(rules.Checks[i], rules.Row)})
	}
	slices.SortFunc(r.checks, func(a, b check) int { return cmp.Compare(a.Name, b.Name) })
	return r
}

// evaluate replaces the batch's generated columns, and computes the checks for violation to judge.
func (r *rowRules) evaluate(batch *types.Batch) error {
	for _, g := range r.generated {
		values, err := g.formula.Eval(batch)
		if err != nil {
			return err
		}
		batch.Columns[g.position] = values
	}
	// A rule may count on those before it, so it sees no row that has broken one.
	for i := 0; i < len(r.checks) && len(batch.Rows) > 0; i++ {
		c := &r.checks[i]
		var err error
		if c.results, err = c.condition.Eval(batch); err != nil {
			return err
		}
		if i+1 < len(r.checks) && slices.ContainsFunc(batch.Rows, c.isBroken) {
			batch = &types.Batch{Columns: batch.Columns, Rows: slices.DeleteFunc(slices.Clone(batch.Rows), c.isBroken)}
		}
	}
	return nil
}

func (c *check) isBroken(i int32) bool { return !c.results.Nulls[i] && !types.Data[bool](c.results)[i] }

// violation returns the first rule that a row of the evaluated batch breaks, if any.
func (r *rowRules) violation(batch *types.Batch, i int) (*catalog.Column, *catalog.Check) {
	for n := range r.table.Columns {
		if column := &r.table.Columns[n]; column.NotNull && batch.Columns[n].Nulls[i] {
			return column, nil
		}
	}
	for _, c := range r.checks {
		if c.isBroken(int32(i)) {
			return nil, c.Check
		}
	}
	return nil, nil
}

// checkRow checks a prepared row that a statement is about to write.
func (w *Writer) checkRow(i int) error {
	var err *pgerr.Error
	switch column, failed := w.rowRules.violation(&w.written, i); {
	case column != nil:
		err = pgerr.New(pgerr.NotNullViolation,
			"null value in column \"%s\" of relation \"%s\" violates not-null constraint", column.Name, w.table.Name)
		err.Column = column.Name
	case failed != nil:
		err = pgerr.New(pgerr.CheckViolation, "new row for relation \"%s\" violates check constraint \"%s\"",
			w.table.Name, failed.Name)
		err.Constraint = failed.Name
	default:
		return nil
	}
	err.Detail = w.DescribeFailing(&w.written, i)
	return about(err, w.env, w.table)
}

// checkExistingRow checks a prepared row against rules that are newer than it.
func (w *Writer) checkExistingRow(i int) error {
	var err *pgerr.Error
	switch column, failed := w.rowRules.violation(&w.written, i); {
	case column != nil:
		err = pgerr.New(pgerr.NotNullViolation, "column \"%s\" of relation \"%s\" contains null values", column.Name,
			w.table.Name)
		err.Column = column.Name
	case failed != nil:
		err = pgerr.New(pgerr.CheckViolation, "check constraint \"%s\" of relation \"%s\" is violated by some row",
			failed.Name, w.table.Name)
		err.Constraint = failed.Name
	default:
		return nil
	}
	return about(err, w.env, w.table)
}

// skipUnvalidatedChecks leaves out the checks that older rows are allowed to break.
func (r *rowRules) skipUnvalidatedChecks() {
	r.checks = slices.DeleteFunc(r.checks, func(c check) bool { return c.NotValid })
}
