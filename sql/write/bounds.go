package write

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/partitioning"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// joinTree gives the writer of a partition its duties to the tables above: their bounds, and their combined copies.
func (w *Writer) joinTree() error {
	constraint, err := partitioning.Constraint(w.env, w.table, w.rules.Row)
	if constraint == nil {
		return err
	}
	w.outside = eval.NewIndexScope(w.env).Compile(&plan.Not{Arg: constraint}, w.rules.Row)
	w.ancestors = w.env.Catalog().Ancestors(w.table)
	w.copies = copiesIn(w.table, w.ancestors)
	return nil
}

// firstMisfit gives the position of the first row that does not belong in the table, or -1.
func (w *Writer) firstMisfit(batch *types.Batch) (int, error) {
	if w.outside == nil {
		return -1, nil
	}
	rows, err := w.outside.Filter(batch)
	if len(rows) == 0 {
		return -1, err
	}
	return int(rows[0]), err
}

// firstStray is firstMisfit for new rows, which need no look if they have come from the router as they are.
func (w *Writer) firstStray(batch *types.Batch) (int, error) {
	if w.routed != nil && !w.triggers.intercepts(catalog.OnInsert) {
		return -1, nil
	}
	return w.firstMisfit(batch)
}

// checkNewRow is checkRow of a row that may be the stray one.
func (w *Writer) checkNewRow(i, stray int) error {
	inherited := func(t catalog.TableTrigger) bool { return t.Inherits != 0 && t.Timing == catalog.Before }
	if i == stray && w.routed != nil && slices.ContainsFunc(w.table.Triggers, inherited) {
		return pgerr.New(pgerr.FeatureNotSupported,
			"moving row to another partition during a BEFORE FOR EACH ROW trigger is not supported").
			WithDetail(`Before executing the trigger, the row was to be in partition "%s".`, w.table.Name)
	}
	if err := w.checkRow(i); err != nil || i != stray {
		return err
	}
	return w.errOutsideBounds(&w.written, i)
}

func (w *Writer) errOutsideBounds(batch *types.Batch, i int) error {
	err := pgerr.New(pgerr.CheckViolation, `new row for relation "%s" violates partition constraint`, w.table.Name)
	err.Detail = w.DescribeFailing(batch, i)
	return about(err, w.env, w.table)
}

// CheckBounds checks that all the rows beneath a locked partition belong where they are.
func CheckBounds(env Env, partition *catalog.Relation) error {
	for _, table := range env.Catalog().Leaves(partition) {
		if err := checkLeafBounds(env, table); err != nil {
			return err
		}
	}
	return nil
}

func checkLeafBounds(env Env, table *catalog.Relation) error {
	w, err := newUnreferenced(env, table)
	if err == nil {
		err = w.joinTree()
	}
	if err != nil {
		return err
	}
	defer w.track(longwork.CheckConstraint, table, table.Name)()
	return w.eachBatch(table, nil, func(b *storedBatch) error {
		if misfit, err := w.firstMisfit(&b.Batch); misfit < 0 {
			return err
		}
		return about(pgerr.New(pgerr.CheckViolation,
			`partition constraint of relation "%s" is violated by some row`, table.Name), env, table)
	})
}
