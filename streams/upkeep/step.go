package upkeep

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/follow"
)

// step is one transaction of a Keeper's.
type step struct {
	*Keeper
	env  Env
	txn  *storage.Txn
	view *storage.View
	progress
	batch Batch
	// incremental and loading say what the step set out to do.
	incremental, loading bool
	// scanned counts the rows of a load that it has read.
	scanned int64
}

func (s *step) run(f *run.Frame) (err error) {
	id, started := s.spec.Target.ID, s.task.Clock.Now()
	if err := f.LockTable(id, lock.Exclusive); err != nil {
		return err
	}
	defer s.target.memory.Release()
	s.env, s.txn = f, f.Txn()
	s.txn.BeginStatement()
	s.view = s.txn.View()
	defer s.view.Release()
	// This fails unless the descriptors that were compiled still hold, and so held in s.view.
	later, err := s.task.View()
	if err != nil {
		return err
	}
	later.Release()

	if s.progress, err = readProgress(s.view, id); err != nil {
		return err
	}
	if err := s.work(); err != nil {
		return err
	}
	s.batch.Position = s.Position
	if s.batch.Published {
		s.Published = started
	}
	return s.save(s.txn, id)
}

func (s *step) work() error {
	whole := s.circuit == nil || s.recompute
	switch {
	case s.Signature != s.spec.signature() || s.reload || !whole && s.State == 0:
		s.startOver(whole)
		return nil
	case whole:
		return s.computeWhole()
	}
	s.incremental, s.loading = true, s.Load != nil
	return s.advance()
}

// startOver is a step of its own, since a log may be off until the commit that gives it a cursor.
func (s *step) startOver(whole bool) {
	s.follow(s.txn, s.spec.Target.ID, s.spec.Logs())
	s.forget(s.txn)
	s.Signature, s.Position = s.spec.signature(), 0
	if !whole {
		s.State, s.Load = s.txn.Store().NewSpace(), &load{Staged: s.txn.Store().NewSpace()}
	}
}

func (s *step) computeWhole() error {
	s.forget(s.txn)
	s.Position = s.view.Position()
	shown := longwork.On(s.spec.Target, longwork.Refresh)
	defer s.env.Track(shown)()
	err := follow.Run(s.env, s.whole, nil, func(batch *types.Batch) error {
		shown.Rows.Add(int64(len(batch.Rows)))
		return s.target.takeOnce(batch)
	})
	if err != nil {
		return err
	}
	if err := s.target.subtractRows(); err != nil {
		return err
	}
	return s.publish()
}

func (s *step) publish() (err error) {
	s.batch.Published = true
	s.batch.Inserted, s.batch.Deleted, err = s.target.apply()
	return err
}

// advance passes the next commits, and the next rows of a load, through the circuit.
func (s *step) advance() (err error) {
	s.circuit.Begin(s.State, s.target.memory)
	if s.Position == 0 {
		s.Position = s.view.Position()
	} else if err := s.feedCommits(); err != nil {
		return err
	}
	scanned := false
	if s.Load != nil && s.Position == s.view.Position() {
		if scanned, err = s.feedRows(); err != nil {
			return err
		}
	}
	if err := s.circuit.Settle(); err != nil {
		return err
	}
	if s.Load == nil {
		return s.publish()
	}
	if err := s.target.stage(s.Load); err != nil || !scanned {
		return err
	}
	return s.finishLoad()
}

// feedCommits moves Position on, as far as a step may.
func (s *step) feedCommits() (err error) {
	until, tables := s.view.Position(), s.spec.tables()
	for _, table := range tables {
		if until, err = s.reach(follow.LogOf(table.ID), until); err != nil {
			return err
		}
	}
	for i, table := range tables {
		err := s.eachChange(follow.LogOf(table.ID), until, func(change *changelog.Change) (bool, error) {
			return true, s.feedChange(i, table, change)
		})
		if err != nil {
			return err
		}
	}
	s.Position = until
	return nil
}

// reach lowers until to the commit at which a log has filled the step.
func (s *step) reach(log kv.LogID, until kv.Position) (kv.Position, error) {
	backlog, err := s.view.Backlog(log, changelog.After(s.Position))
	if err != nil || backlog.Changes <= uint64(maxStepRows) && backlog.Bytes <= maxStepBytes {
		return until, err
	}
	rows, size := 0, 0
	err = s.eachChange(log, until, func(change *changelog.Change) (bool, error) {
		rows, size = rows+1, size+len(change.Before)+len(change.After)
		if rows < maxStepRows && size < maxStepBytes {
			return true, nil
		}
		until = change.Position
		return false, nil
	})
	return until, err
}

func (s *step) eachChange(log kv.LogID, until kv.Position, visit func(*changelog.Change) (more bool, err error)) error {
	changes, err := s.view.ReadLog(log, changelog.After(s.Position))
	if err != nil {
		return err
	}
	defer changes.Close()
	for changes.Next() && changes.Change().Position <= until {
		if more, err := visit(changes.Change()); !more || err != nil {
			return err
		}
	}
	return changes.Err()
}

// feedChange never meets a TRUNCATE, which changes the signature.
func (s *step) feedChange(i int, table *catalog.Relation, change *changelog.Change) error {
	s.batch.Read++
	oldKey := change.Key
	if change.OldKey != nil {
		oldKey = change.OldKey
	}
	if change.Op != changelog.OpInsert && s.hasScanned(i, oldKey) {
		if err := s.circuit.Feed(table.ID, change.Before, -1); err != nil {
			return err
		}
	}
	if change.Op != changelog.OpDelete && s.hasScanned(i, change.Key) {
		return s.circuit.Feed(table.ID, change.After, 1)
	}
	return nil
}
