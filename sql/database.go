package sql

import (
	"context"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

// doorOf is the lock that a session holds for a moment to enter a database, and that DROP DATABASE
// holds to keep sessions out.
func doorOf(database catalog.OID) lock.Tag { return lock.Name(uint64(database), "door") }

// enterDatabase calls arrive while the database is sure to exist.
func (s *Session) enterDatabase(database *catalog.Database, arrive func() error) error {
	if err := s.locks.AcquireSession(s.Context(), doorOf(database.ID), lock.Share, lock.Block); err != nil {
		return write.Error(err)
	}
	defer s.locks.ReleaseSession(doorOf(database.ID), lock.Share)
	if s.draft.Refresh(); s.Catalog().Database(database.ID) == nil {
		return pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, database.Name)
	}
	return arrive()
}

// use is USE.
func (s *Session) use(name string) error {
	if s.tx.block {
		return pgerr.New(pgerr.ActiveSQLTransaction, "USE cannot run inside a transaction block")
	}
	database, err := connectable(s.Catalog(), s.config.sessionRole, name)
	if err != nil {
		return err
	}
	return s.enterDatabase(database, func() error {
		s.database = database.ID
		s.applySettings()
		return nil
	})
}

// leaveDroppedDatabase returns to the database of the login from one that this session has dropped.
func (s *Session) leaveDroppedDatabase() {
	if s.database != s.loginDatabase && s.Catalog().Database(s.database) == nil {
		s.database = s.loginDatabase
		s.applySettings()
	}
}

// VacateDatabase implements plug.Session.
func (s *Session) VacateDatabase(database catalog.OID, force bool) error {
	if database == s.loginDatabase {
		return pgerr.New(pgerr.ObjectInUse, "cannot drop the currently open database")
	}
	name := s.Catalog().Database(database).Name
	if err := s.tx.storage.Lock(s.Context(), doorOf(database), lock.Exclusive, lock.Block); err != nil {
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
			if err := s.maySignal(others[i], "terminate process"); err != nil {
				return err
			}
			others[i].Terminate(errTerminated)
		}
		if err := sleep(s.Context(), pause); err != nil {
			return err
		}
	}
}

func (s *Session) othersIn(database catalog.OID) []*Session {
	return slices.DeleteFunc(s.engine.clientSessions(), func(other *Session) bool {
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
