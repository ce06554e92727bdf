package session

import (
	"context"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

// doorOf is the lock that a session holds for a moment to enter a database, and that DROP DATABASE
// holds to keep sessions out.
func doorOf(database catalog.OID) lock.Tag { return lock.Name(uint64(database), "door") }

// enterDatabase calls arrive while the database is sure to exist.
func (s *Session) enterDatabase(database *catalog.Database, arrive func() error) error {
	if err := s.tx.Locks().AcquireSession(s.frame.Context(), doorOf(database.ID), lock.Share, lock.Block); err != nil {
		return write.Error(err)
	}
	defer s.tx.Locks().ReleaseSession(doorOf(database.ID), lock.Share)
	s.tx.Draft().Refresh()
	if s.frame.Catalog().Database(database.ID) == nil {
		return pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, database.Name)
	}
	return arrive()
}

// connectable finds a database that the role may enter.
func connectable(cat *catalog.Catalog, role catalog.OID, name string) (*catalog.Database, error) {
	database := cat.DatabaseNamed(name)
	switch {
	case database == nil:
		return nil, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, name)
	case database.Closed:
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`database "%s" is not currently accepting connections`, name)
	}
	return database, cat.Authorize(role, database, catalog.Connect)
}

func (s *Session) use(_ *run.Frame, st *run.Statement, _ run.Emitter) (run.Outcome, error) {
	if s.tx.IsBlock() {
		return run.Outcome{}, txn.ErrInBlock("USE")
	}
	database, err := connectable(s.frame.Catalog(), s.runner.SessionRole(), run.Syntax[*syntax.Use](st).Database)
	if err != nil {
		return run.Outcome{}, err
	}
	return run.Tagged(st.Command()), s.enterDatabase(database, func() error {
		s.moveTo(database.ID)
		return nil
	})
}

func (s *Session) moveTo(database catalog.OID) {
	s.runner.SetDatabase(database)
	s.counts = s.directory.countsOf(database)
	s.activity.update(func(r *report) { r.database = database })
}

// leaveDroppedDatabase returns to the database of the login from one that this session has dropped.
func (s *Session) leaveDroppedDatabase() {
	if current := s.runner.Database(); current != s.loginDatabase && s.frame.Catalog().Database(current) == nil {
		s.moveTo(s.loginDatabase)
	}
}

// vacate is [run.Frame.VacateDatabase].
func (s *Session) vacate(database catalog.OID, force bool) error {
	if database == s.loginDatabase {
		return pgerr.New(pgerr.ObjectInUse, "cannot drop the currently open database")
	}
	name := s.frame.Catalog().Database(database).Name
	if err := s.tx.Txn().Lock(s.frame.Context(), doorOf(database), lock.Exclusive, lock.Block); err != nil {
		return write.Error(err)
	}
	// A client that has just said goodbye may not be gone yet.
	const attempts, pause = 500, 10 * time.Millisecond
	for attempt := 1; ; attempt++ {
		others := s.othersIn(database)
		if len(others) == 0 {
			return nil
		}
		if attempt == attempts {
			return pgerr.New(pgerr.ObjectInUse, `database "%s" is being accessed by other users`, name).
				WithDetail("Other sessions using the database: %d.", len(others))
		}
		for i := 0; force && i < len(others); i++ {
			if err := maySignal(s.frame, others[i], "terminate process"); err != nil {
				return err
			}
			others[i].Terminate(errTerminated)
		}
		if err := sleep(s.frame.Context(), pause); err != nil {
			return err
		}
	}
}

func (s *Session) othersIn(database catalog.OID) []*Session {
	return slices.DeleteFunc(s.directory.list(), func(other *Session) bool {
		return other == s || other.loginDatabase != database && other.activity.snapshot().database != database
	})
}

func sleep(ctx context.Context, duration time.Duration) error {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
