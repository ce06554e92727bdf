package run

import (
	"errors"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

// lockTables is LOCK. The grammar numbers the modes as package lock does.
func (f *Frame) lockTables(stmt *pg.LockStmt) (tag string, err error) {
	const command = "LOCK TABLE"
	if !f.InBlock() {
		return "", txn.ErrNeedsBlock(command)
	}
	for _, node := range stmt.Relations {
		if err := f.lockNamed(node.GetRangeVar(), lock.Mode(stmt.Mode), stmt.Nowait); err != nil {
			return "", err
		}
	}
	return command, nil
}

func (f *Frame) lockNamed(written *pg.RangeVar, mode lock.Mode, noWait bool) error {
	name, withPartitions := bind.RelationName(written), written.Inh
	relation, err := f.Catalog().FindRelation(f.Path(), name)
	if err != nil {
		return err
	}
	if relation != nil {
		if err := f.mayLock(relation, mode); err != nil {
			return err
		}
	}
	if relation != nil && noWait {
		if err := f.tryLock(relation, mode); err != nil {
			return err
		}
	}
	if relation, err = f.Relation(name, mode, 0); err != nil || !withPartitions {
		return err
	}
	if !noWait {
		return write.LockPartitions(f, relation, mode)
	}
	for _, part := range f.Catalog().Tree(relation)[1:] {
		if err := f.tryLock(part, mode); err != nil {
			return err
		}
	}
	return nil
}

func (f *Frame) tryLock(relation *catalog.Relation, mode lock.Mode) error {
	err := f.Txn().Lock(f.Context(), lock.Table(uint64(relation.ID)), mode, lock.NoWait)
	if errors.Is(err, lock.ErrNotAvailable) {
		return pgerr.New(pgerr.LockNotAvailable, `could not obtain lock on relation "%s"`, relation.Name)
	}
	return write.Error(err)
}

// mayLock asks for any privilege that would let the role take as strong a lock by other means.
func (f *Frame) mayLock(relation *catalog.Relation, mode lock.Mode) error {
	if relation.Kind() != catalog.TableKind && relation.Kind() != catalog.ViewKind {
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
	if f.Catalog().Privileges(f.Role(), relation)&enough != 0 {
		return nil
	}
	return f.Catalog().Authorize(f.Role(), relation, enough)
}
