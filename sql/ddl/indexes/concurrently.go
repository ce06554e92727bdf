package indexes

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

// CONCURRENTLY never takes a lock that a reader or a writer of the table would wait for. It goes in steps, each a
// transaction, and between them waits for those who may not have seen the last.
//
// An index is first built as usual from one snapshot, and committed as invalid. It lacks what was written meanwhile,
// so it is then compared with the table and mended, until a comparison finds nothing. From that snapshot on every
// writer has kept it up, so it is valid.

// maxRounds bounds the comparisons. A round's repairs take no locks, so a writer may spoil one, but each round is left
// with only the rows that were written in the moments that the last one's repairs took.
const maxRounds = 32

// nextStep commits, waits for those whose locks on a table now conflict with a mode, and finds the index again.
func nextStep(c command.Command, id catalog.OID, conflicting lock.Mode) (*catalog.Relation, *catalog.Index, error) {
	table, _ := c.Catalog().Index(id)
	err := c.CommitSoFar()
	if err == nil {
		err = c.Txn().Owner().Outlast(c.Context(), lock.Table(uint64(table.ID)), conflicting)
	}
	if err != nil {
		return nil, nil, write.Error(err)
	}
	return lockIndex(c, table.ID, id)
}

// lockIndex keeps other DDL from an index that may have gone since it was last seen.
func lockIndex(c command.Command, tableID, id catalog.OID) (*catalog.Relation, *catalog.Index, error) {
	if err := c.LockTable(tableID, lock.ShareUpdateExclusive); err != nil {
		return nil, nil, err
	}
	table, index := c.Catalog().Index(id)
	if index == nil {
		return nil, nil, pgerr.New(pgerr.UndefinedObject, "index %d was concurrently dropped", id)
	}
	return table, index, nil
}

func editIndex(c command.Command, id catalog.OID, change func(*rewrite.Edit, *catalog.Index)) error {
	table, _ := c.Catalog().Index(id)
	return rewrite.Table(c, table.ID, func(e *rewrite.Edit) error {
		change(e, command.PartOf(table.ID, command.IndexPart, id).Index(e.Table))
		return nil
	})
}

func setState(c command.Command, id catalog.OID, state catalog.IndexState) error {
	return editIndex(c, id, func(_ *rewrite.Edit, index *catalog.Index) { index.State = state })
}

// catchUp mends an invalid index that has just been built, until it agrees with its table.
func catchUp(c command.Command, id catalog.OID) error {
	for range maxRounds {
		table, index, err := nextStep(c, id, lock.Share)
		if err != nil {
			return err
		}
		if index.State == catalog.Dead {
			return pgerr.New(pgerr.UndefinedObject, `index "%s" is being dropped`, index.Name)
		}
		var sound bool
		err = c.AsOwner(table, func() (err error) {
			sound, err = write.Mend(c.Env, table, index)
			return err
		})
		if sound || err != nil {
			c.Txn().MarkRebuilt(index.Space)
			return err
		}
	}
	return pgerr.New(pgerr.ObjectInUse, "the index could not catch up with the writes to its table").
		WithHint("It is invalid. REINDEX it, or drop it and try again.")
}

func createConcurrently(c command.Command, table catalog.OID, stmt *pg.IndexStmt) error {
	var id catalog.OID
	err := build(c, table, func(e *rewrite.Edit) error {
		if err := DefineIndex(e, stmt); err != nil {
			return err
		}
		index := &e.Table.Indexes()[len(e.Table.Indexes())-1]
		id, index.State = index.ID, catalog.Invalid
		return nil
	})
	if err == nil {
		err = catchUp(c, id)
	}
	if err != nil {
		return err
	}
	return setState(c, id, catalog.Valid)
}

// reindexConcurrently builds a twin, gives the index the twin's entries, and drops the twin with the old ones.
func reindexConcurrently(c command.Command, tableID, id catalog.OID) error {
	table, index, err := lockIndex(c, tableID, id)
	if err != nil {
		return err
	}
	twin := *index
	twin.ID, twin.Constraint, twin.Inherits, twin.Comment, twin.ConstraintComment = 0, 0, 0, "", ""
	twin.Name, twin.State = c.RelationName(table, nil, "ccnew"), catalog.Invalid
	err = c.AsOwner(table, func() error {
		return rewrite.Table(c, table.ID, func(e *rewrite.Edit) error {
			err := AddIndex(e, twin, nil, false)
			twin = lists.Last(e.Table.Indexes())
			return err
		})
	})
	if err == nil {
		err = catchUp(c, twin.ID)
	}
	if err == nil {
		err = editIndex(c, twin.ID, func(e *rewrite.Edit, twin *catalog.Index) {
			if index := command.PartOf(table.ID, command.IndexPart, id).Index(e.Table); index != nil {
				index.Space, twin.Space, index.State = twin.Space, index.Space, catalog.Valid
			}
		})
	}
	if err != nil {
		return err
	}
	return retire(c, twin.ID)
}

// retire drops an invalid index, once its last readers and then its last writers are gone.
func retire(c command.Command, id catalog.OID) error {
	_, _, err := nextStep(c, id, lock.AccessExclusive)
	if err == nil {
		err = setState(c, id, catalog.Dead)
	}
	if err == nil {
		_, _, err = nextStep(c, id, lock.Share)
	}
	if err != nil {
		return err
	}
	return editIndex(c, id, func(e *rewrite.Edit, _ *catalog.Index) {
		e.Table.Stored().Indexes = slices.DeleteFunc(e.Table.Indexes(), func(x catalog.Index) bool { return x.ID == id })
	})
}

// Drop is every DROP statement. It takes on DROP INDEX CONCURRENTLY, unless that is bound to fail.
func Drop(c command.Command, stmt *pg.DropStmt) error {
	if !stmt.Concurrent {
		return depend.DropNamed(c, stmt)
	}
	switch err := c.RequireNoBlock("DROP INDEX CONCURRENTLY"); {
	case err != nil:
		return err
	case len(stmt.Objects) > 1:
		return pgerr.New(pgerr.FeatureNotSupported, "DROP INDEX CONCURRENTLY does not support dropping multiple objects")
	case stmt.Behavior == pg.DropBehavior_DROP_CASCADE:
		return pgerr.New(pgerr.FeatureNotSupported, "DROP INDEX CONCURRENTLY does not support CASCADE")
	}
	found, err := c.LockOwned(pg.ObjectType_OBJECT_INDEX, clause.NameOf(stmt.Objects[0]), lock.ShareUpdateExclusive)
	if err != nil {
		return depend.DropNamed(c, stmt)
	}
	table, index := c.Catalog().Index(found.Sub)
	if index != nil && table.IsPartitioned() {
		return pgerr.New(pgerr.FeatureNotSupported, `cannot drop partitioned index "%s" concurrently`, index.Name)
	}
	if index == nil || table.Temporary || index.Space == 0 || index.Constraint != 0 || index.Inherits != 0 ||
		len(depend.Dependents(c, found)) > 0 {
		return depend.DropNamed(c, stmt)
	}
	if index.State == catalog.Valid {
		if err := setState(c, index.ID, catalog.Invalid); err != nil {
			return err
		}
	}
	return retire(c, index.ID)
}
