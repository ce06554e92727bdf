package safety

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
)

const maxProblemsShown = 100

// Check verifies a stopped store, or the checksums of a backup. It prints each problem, and fails if there is any.
func Check(ctx context.Context, dir string, options storage.Options, out io.Writer) error {
	if storage.IsBackup(dir, options) {
		if err := storage.VerifyBackup(dir, options); err != nil {
			return err
		}
		_, err := fmt.Fprintf(out, "%s is a backup, and its checksums hold.\n", dir)
		return err
	}
	f := &findings{out: out}
	// Opening the store writes to it, as any start does, so damaged files must stop the check before that.
	if err := errors.Join(storage.CheckFiles(ctx, dir, options, f.report), f.verdict(dir)); err != nil {
		return err
	}
	store, err := storage.Open(dir, options)
	if err != nil {
		return err
	}
	if err := errors.Join(f.checkStore(ctx, store), store.Close(), f.verdict(dir)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s is sound: checked %s.\n", dir, f.extent())
	return err
}

// findings is what a check has seen so far.
type findings struct {
	out                    io.Writer
	problems, tables, rows uint64
}

func (f *findings) report(problem error) {
	f.problems++
	if f.problems <= maxProblemsShown {
		_, _ = fmt.Fprintln(f.out, problem) // the verdict still tells
	}
}

func (f *findings) verdict(dir string) error {
	if f.problems == 0 {
		return nil
	}
	return fmt.Errorf("%s is damaged: found %s", dir, plural(f.problems, "problem"))
}

func (f *findings) extent() string { return plural(f.rows, "row") + " in " + plural(f.tables, "table") }

func plural(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// checkStore needs an engine to compute index keys. That has no streams plugged in, so it calls nobody.
func (f *findings) checkStore(ctx context.Context, store *storage.Store) error {
	if err := store.Check(ctx, f.report); err != nil {
		return err
	}
	registry := plug.NewRegistry()
	engine, err := sql.Open(store, registry, sql.Options{Now: time.Now})
	if err != nil {
		f.report(fmt.Errorf("the catalog cannot be read: %w", err))
		return nil
	}
	// The hidden database holds the copies of data streams.
	for _, database := range append(slices.Collect(engine.Catalog().Databases()),
		engine.Catalog().Database(catalog.RelationalAI)) {
		if err := f.checkDatabase(ctx, engine, database); err != nil {
			return err
		}
	}
	return nil
}

func (f *findings) checkDatabase(ctx context.Context, engine *sql.Engine, database *catalog.Database) error {
	worker, err := engine.NewWorker(database.ID, catalog.BootstrapRole, nil)
	if err != nil {
		return err
	}
	defer worker.Close()
	cat := engine.Catalog()
	for schema := range cat.Schemas(database.ID) {
		for table := range cat.Relations(schema.ID) {
			if table.Space() != 0 && table.Kind() != catalog.SequenceKind && ctx.Err() == nil {
				f.checkTable(ctx, worker, table, database.Name+"."+cat.QualifiedName(table))
			}
		}
	}
	return context.Cause(ctx)
}

// checkConstraints reports the first row that breaks a CHECK, and the first that lacks its parent
// under each foreign key. Rows may be older than a constraint that is NOT VALID.
func checkConstraints(frame *run.Frame, table *catalog.Relation, report storage.Report) {
	if err := checkConditions(frame, table); err != nil {
		report(err)
	}
	if table.Partition() != nil && !table.IsPartitioned() {
		if err := write.CheckBounds(frame, table); err != nil {
			report(err)
		}
	}
	for i := range table.ForeignKeys() {
		if key := &table.ForeignKeys()[i]; !key.NotValid {
			if err := write.CheckForeignKey(frame, table, key); err != nil {
				report(fmt.Errorf("foreign key %q does not hold: %s", key.Name,
					cmp.Or(pgerr.From(err).Detail, err.Error())))
			}
		}
	}
}

// checkConditions leaves out each CHECK that reads the clock or a setting, which a sound row may
// have met only when it was written.
func checkConditions(frame *run.Frame, table *catalog.Relation) error {
	rules, err := frame.Rules(table)
	if err != nil {
		return err
	}
	lasting := catalog.Clone(table)
	for i, condition := range rules.Checks {
		if plan.VolatilityOf(condition) != builtin.Immutable {
			lasting.Checks()[i].NotValid = true
		}
	}
	if !slices.ContainsFunc(lasting.Checks(), func(check catalog.Check) bool { return !check.NotValid }) {
		return nil
	}
	return write.CheckRows(frame, lasting)
}

func (f *findings) checkTable(ctx context.Context, worker *run.Runner, table *catalog.Relation, name string) {
	report := func(problem error) { f.report(fmt.Errorf("table %s: %w", name, problem)) }
	before := f.problems
	err := worker.Transact(ctx, storage.RepeatableRead, func(frame *run.Frame) error {
		rows, err := write.Verify(frame, table, report)
		f.tables, f.rows = f.tables+1, f.rows+rows
		if err == nil && f.problems == before {
			checkConstraints(frame, table, report)
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		report(err)
	}
}
