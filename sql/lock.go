package sql

import (
	"errors"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

// lockTables is LOCK. The grammar numbers the modes as package lock does.
func (s *Session) lockTables(stmt *pg.LockStmt) error {
	if !s.InBlock() {
		return errNeedsBlock("LOCK TABLE")
	}
	for _, node := range stmt.Relations {
		if err := s.lockNamed(bind.RelationName(node.GetRangeVar()), lock.Mode(stmt.Mode), stmt.Nowait); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) lockNamed(name []string, mode lock.Mode, noWait bool) error {
	relation, err := s.Catalog().FindRelation(s.Path(), name)
	if err != nil {
		return err
	}
	if relation != nil {
		if err := s.mayLock(relation, mode); err != nil {
			return err
		}
	}
	if relation != nil && noWait {
		if err := s.tx.storage.Lock(s.Context(), lock.Table(uint64(relation.ID)), mode, lock.NoWait); errors.Is(err, lock.ErrNotAvailable) {
			return pgerr.New(pgerr.LockNotAvailable, `could not obtain lock on relation "%s"`, relation.Name)
		}
	}
	_, err = s.Relation(name, mode, 0)
	return err
}

// mayLock asks for any privilege that would let the role take as strong a lock by other means.
func (s *Session) mayLock(relation *catalog.Relation, mode lock.Mode) error {
	if relation.Kind != catalog.Table && relation.Kind != catalog.View {
		return pgerr.New(pgerr.WrongObjectType, `cannot lock relation "%s"`, relation.Name).
			WithDetail("Only tables and views can be locked.")
	}
	enough := catalog.Update | catalog.Delete | catalog.Truncate | catalog.Maintain
	if mode <= lock.RowExclusive {
		enough |= catalog.Insert
	}
	if mode == lock.AccessShare {
		enough |= catalog.Select
	}
	if s.Catalog().Privileges(s.Role(), relation)&enough != 0 {
		return nil
	}
	return s.Catalog().Authorize(s.Role(), relation, enough)
}
