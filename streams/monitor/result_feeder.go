package monitor

import (
	"errors"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// resultFeeder feeds a journal with the changes of a query's result.
type resultFeeder struct {
	*runner
	keeper *upkeep.Keeper
	// status is as of the last step, and loaded counts the rows of the first result.
	status upkeep.Status
	loaded uint64
	// retracted is a key before which no row is left.
	retracted []byte
}

func newResultFeeder(r *runner) (feeder, error) {
	f := &resultFeeder{runner: r}
	spec := r.stage.spec(r.task.Engine.Catalog(), r.stream)
	spec.Skips = r.progress.Omissions
	spec.NewTarget = func(frame *run.Frame, _ *plan.Statement) (upkeep.Target, error) { return f.target(frame), nil }
	var err error
	if f.keeper, err = upkeep.NewKeeper(r.task, spec); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *resultFeeder) target(env Env) *keptRows {
	return &keptRows{
		journal: f.stage.Journal, env: env, key: keyPositions(f.stage.Journal.Rows), logs: f.publishes,
		loading: f.cursor + loadingSuffix, loaded: &f.loaded,
	}
}

// publishes leaves out what SKIP ALL has given up, and the first result, which is for an initial scan or a
// migration to read. But if the query failed on that, a later commit brings it, mixed with the changes since.
func (f *resultFeeder) publishes(round upkeep.Round) bool {
	skip := f.stream.Def.Skip
	switch {
	case round.Position <= skip.AllThrough && (round.TxnID != 0 || !round.Time.After(skip.AllAt)):
		return false
	case !round.Initial || f.stage.Succeeds:
		return true
	}
	levels := f.stage.Migration != nil && f.stage.Migration.Level
	return round.TxnID != 0 && !levels && !f.progress.Next.scanning()
}

func (f *resultFeeder) feed() (worked bool, err error) {
	switch f.status, err = f.keeper.Status(); {
	case err != nil:
		return false, err
	case f.status.Finished && f.stage.Retracts:
		return f.retract()
	case !f.status.IsDue(f.task.Clock.Now()):
		return false, nil
	}
	batch, err := f.keeper.Step()
	if f.progress.Next.scanning() {
		f.progress.ScanRows = max(f.progress.ScanRows, f.loaded)
	}
	switch {
	case err == nil || batch.Published:
		return true, nil // a failure comes again once the events before it are out
	case batch.Position != 0:
		return false, stuckResult{err}
	}
	return false, err
}

// retract deletes some more of the rows, as if in the commit that began the next stage.
func (f *resultFeeder) retract() (worked bool, _ error) {
	next := f.stream.Def.Stages[1]
	start, _ := f.store.Cursor(next.deliveryCursor(f.stream.ID))
	round, reached := upkeep.Round{Position: start.At.Position, Time: next.Opened}, f.retracted
	err := f.transact(func(frame *run.Frame) (err error) {
		reached, err = f.target(frame).deleteFrom(round, reached)
		return err
	})
	if err != nil || reached == nil {
		return false, err
	}
	f.retracted = reached
	return true, nil
}

func (f *resultFeeder) await() error {
	_, err := f.keeper.Await()
	return err
}

func (f *resultFeeder) through() kv.Position { return f.status.Position }
func (f *resultFeeder) finished() bool       { return f.status.Finished }
func (f *resultFeeder) close()               { f.keeper.Close() }

func (f *resultFeeder) skip(failure error, next *progress) (string, error) {
	if _, stuck := errors.AsType[stuckResult](failure); !stuck {
		return "", nil
	}
	next.Omissions++
	return "the rows that the query fails on", nil
}
