package upkeep

import (
	"context"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/delta"
)

// A step reads about this much. It stops at the end of a commit, unless that is as far again.
const maxStepBytes = 4 << 20

// maxStepRows is the same bound in rows. Tests lower it.
var maxStepRows = 8192

// step is one transaction of a Keeper's.
type step struct {
	*Keeper
	*compiled
	progress
	env     Env
	txn     *storage.Txn
	view    *storage.View
	started time.Time

	// edition is the first, and isLast says that it has no successor.
	edition    *edition
	isLast     bool
	exact      bool
	tails      []*tail
	difference *delta.Difference
	// txnID is that of the commit being fed. unsettled says that something has been fed since the last round ended.
	txnID     uint64
	unsettled bool

	batch           Batch
	rows, bytes     int
	began, caughtUp bool
}

func (s *step) run(f *run.Frame) (err error) {
	if err := f.LockTable(s.spec.ID, lock.Exclusive); err != nil {
		return err
	}
	if s.Admit != nil {
		release, err := s.Admit(f.Context())
		if err != nil {
			return err
		}
		defer release()
	}
	s.compiled, s.env, s.txn, s.started = s.Keeper.compiled, f, f.Txn(), s.task.Clock.Now()
	s.txn.BeginStatement()
	s.view, s.running = s.txn.View(), s
	defer s.view.Release()
	if err := s.orient(); err != nil {
		return err
	}
	defer f.Draft().Assume(f.Role(), s.routines)()
	s.difference = delta.NewDifference(s.txn, &s.Pending, f.Memory())
	readClock, err := f.ReadsClock(func() error { return s.perform(f) })
	switch {
	case err != nil:
		return err
	case readClock && s.circuit != nil:
		return errReadsClock
	}
	return s.save()
}

// orient reads where the step starts.
func (s *step) orient() error {
	// This fails if the job has been replaced, which it would have been by the time of s.view.
	later, err := s.task.View()
	if err != nil {
		return err
	}
	later.Release()
	editions, err := readEditions(s.view, s.spec.ID)
	switch {
	case err != nil:
		return err
	case len(editions) == 0 || s.isOutdated(editions[0], s.view.State().(*catalog.Catalog)):
		return errOutdated
	}
	s.edition, s.isLast, s.exact = editions[0], len(editions) == 1, s.target.Exact()
	s.progress, err = readProgress(s.view, s.spec.ID)
	if err == nil && s.Finished && s.isLast && !s.edition.Final {
		return errOutdated
	}
	return err
}

func (s *step) perform(f *run.Frame) error {
	if s.Finished || !s.isLast && !s.exact {
		return s.finish()
	}
	if s.Edition != s.edition.Number {
		if err := s.begin(); err != nil {
			return err
		}
	}
	if s.Circuit != s.shape {
		return errOtherCircuit()
	}
	defer s.closeTails()
	if s.circuit == nil {
		return s.recompute()
	}
	if s.Scan == nil || s.writtenSpace != s.State.Space {
		s.dropFilter()
	}
	s.circuit.Begin(s.txn, &s.State, s.written, f.Memory())
	return s.advance()
}

// begin starts an edition, in the middle of the commit that opened it.
func (s *step) begin() error {
	s.began = true
	s.work = work{
		Edition: s.edition.Number, Commit: s.view.Position(), Unfinished: true, Clock: s.edition.Began, Circuit: s.shape,
	}
	for _, table := range s.edition.Tables {
		cursor, found := s.txn.Store().Cursor(s.edition.cursor(table.ID))
		if !found {
			return changelog.ErrNoCursor
		}
		if s.Commit = cursor.At.Position; s.From != 0 {
			s.Commit, cursor.At = s.From, changelog.After(s.From)
		}
		s.Places = append(s.Places, place{At: cursor.At})
	}
	s.From = 0
	if s.circuit != nil {
		s.State.Space, s.Scan = s.txn.Store().NewSpace(), &scan{}
		s.dropFilter()
		s.written, s.writtenSpace = delta.NewKeyFilter(), s.State.Space
	}
	return nil
}

// finish lets go of an edition that has ended. The last one stays, to say so.
func (s *step) finish() error {
	s.difference.Clear()
	s.forget(s.txn)
	s.Edition, s.Finished = s.edition.Number, s.isLast
	if s.isLast {
		s.edition.dropCursors(s.txn)
		return nil
	}
	return s.edition.remove(s.txn)
}

func (s *step) save() error {
	if err := s.difference.Save(); err != nil {
		return err
	}
	for i, p := range s.Places {
		name := s.edition.cursor(s.edition.Tables[i].ID)
		if cursor, _ := s.txn.Store().Cursor(name); cursor.At.Compare(p.At) < 0 {
			s.txn.MoveCursor(name, p.At, nil)
		}
	}
	s.batch.Position = max(s.Commit, s.Shown)
	return writeRecord(s.txn, progressKey(s.spec.ID), s.progress)
}

// spend counts work, and hasSpent reports whether there has been so many times a step's worth.
func (s *step) spend(rows, bytes int) { s.rows, s.bytes = s.rows+rows, s.bytes+bytes }

func (s *step) hasSpent(times int) bool {
	return s.rows >= times*maxStepRows || s.bytes >= times*maxStepBytes
}

// gather adds rows of the result to the difference. Without weights, each counts once.
func (s *step) gather(batch *types.Batch, weights []int64) error {
	columns, change := batch.Columns, delta.Change{Weight: 1}
	if weights != nil {
		columns = columns[:len(columns)-1]
	}
	for _, i := range batch.Rows {
		change.Key, change.Row = s.target.Encode(change.Key[:0], change.Row[:0], columns, int(i))
		if weights != nil {
			change.Weight = weights[i]
		}
		if err := s.difference.Add(change); err != nil {
			return err
		}
	}
	return nil
}

// subtractTarget turns a whole result into its difference from what the target has.
func (s *step) subtractTarget() error {
	return s.target.EachRow(func(key, row []byte) error {
		if ctx := s.env.Context(); ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return s.difference.Add(delta.Change{Key: key, Row: row, Weight: -1})
	})
}

// publish ends a round. With a fault, the target stays as it is and the difference waits.
func (s *step) publish(fault error) (err error) {
	if fault == nil {
		if fault, err = s.apply(); err != nil {
			return err
		}
	}
	s.unsettled, s.txnID = false, 0
	if fault != nil {
		s.Failure = &failure{pgerr.From(fault).Code, pgerr.From(fault).Message}
		s.withhold(s.Clock)
		return nil
	}
	s.difference.Clear()
	s.Failure, s.Initial, s.Published, s.batch.Published = nil, false, s.started, true
	s.Unshown = time.Time{}
	if !s.Unfinished {
		s.Shown = s.Commit
	}
	return nil
}

func (s *step) apply() (fault, err error) {
	if !s.Initial && !s.difference.Has(-1) && !s.difference.Has(1) {
		return nil, nil
	}
	if err := s.difference.Seal(); err != nil {
		return nil, err
	}
	before := s.txn.Savepoint()
	s.txn.BeginStatement()
	err = s.target.Apply(Round{s.Commit, s.Clock, s.txnID, s.Initial}, s.difference)
	came, went := s.difference.Read()
	s.spend(int(came+went), 0)
	if err != nil && delta.IsFault(err) {
		s.txn.RollbackTo(before)
		return err, nil
	}
	s.batch.Inserted, s.batch.Deleted = s.batch.Inserted+came, s.batch.Deleted+went
	return nil, err
}

// now is as far as the edition's clock may go.
func (s *step) now() time.Time {
	if s.edition.isOpen() || s.started.Before(s.edition.Ended) {
		return s.started
	}
	return s.edition.Ended
}

// catchUp notes that the logs have no more for this edition.
func (s *step) catchUp() error {
	s.caughtUp = true
	if !s.edition.isOpen() {
		s.caughtUp = s.isLast
		return s.finish()
	}
	s.Commit = s.view.Position()
	if s.Failure == nil {
		s.Shown, s.Published, s.batch.Published = s.Commit, s.started, true
	}
	return nil
}
