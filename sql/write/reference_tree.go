package write

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// A foreign key of a partitioned table is checked by each leaf's part of it, and acted on as a whole. One that points
// at a partitioned table is looked up in one leaf, since the referenced columns include the partition key.

// keyHolder is a table with rows of its own, and its part of the index that a foreign key points at.
type keyHolder struct {
	table *catalog.Relation
	index *catalog.Index
}

// holderOf locks and gives the table in which the parent of some values would be. They are the child's, or else the
// parent's. The zero holder says that no partition takes them.
func (r *reference) holderOf(values []types.Value, areChilds bool) (_ keyHolder, err error) {
	if r.parentLock == 0 {
		if err := r.lockTable(r.parent.ID, lock.RowShare); err != nil {
			return keyHolder{}, err
		}
		r.parentLock = lock.RowShare
	}
	if !r.parent.IsPartitioned() {
		return keyHolder{r.parent, r.index}, nil
	}
	id, err := r.findLeaf(values, areChilds)
	if err != nil || r.env.Catalog().Relation(id).IsPartitioned() {
		return keyHolder{}, err
	}
	if err := r.env.LockTable(id, r.parentLock); err != nil {
		return keyHolder{}, err
	}
	leaf := r.env.Catalog().Relation(id)
	return keyHolder{leaf, r.env.Catalog().IndexIn(leaf, r.Index)}, nil
}

func (r *reference) findLeaf(values []types.Value, areChilds bool) (_ catalog.OID, err error) {
	if r.finder == nil {
		rules, err := r.env.Rules(r.parent)
		if err != nil {
			return 0, err
		}
		r.finder, r.sought = &finder{env: r.env, rules: rules, mode: lock.RowShare}, emptyRow(r.parent, 1)
	}
	for n, value := range values {
		if areChilds && !r.sameKeys(n) {
			if value, err = r.toParent[n](value); err != nil {
				return 0, err
			}
		}
		r.sought.Columns[r.parentColumns[n]].Set(0, value)
	}
	holders, err := r.finder.find(&r.sought)
	if err != nil {
		return 0, err
	}
	return catalog.OID(holders[0]), nil
}

// holderOfTask is holderOf for a task's key.
func (r *reference) holderOfTask(t *task) (keyHolder, error) {
	var values []types.Value
	var err error
	if r.parent.IsPartitioned() {
		values, err = r.valuesOf(nil, t)
	}
	if err != nil {
		return keyHolder{}, err
	}
	return r.holderOf(values, t.kind == missingParent)
}

// openAllChildren opens a search in each table that holds the child's rows, before an action can move a row from one
// to another.
func (r *reference) openAllChildren(w *Writer, keys *taskList, mode lock.Mode) (all []*children, err error) {
	if err := LockPartitions(r.env, r.child, mode); err != nil {
		return nil, err
	}
	for _, leaf := range r.env.Catalog().Leaves(r.child) {
		part := r
		if leaf != r.child {
			part = newReference(r.env, leaf, r.env.Catalog().ForeignKeyIn(leaf, r.ID))
		}
		c, err := part.openChildren(w, keys)
		if err != nil {
			return all, err
		}
		all = append(all, c)
	}
	return all, nil
}

// Locker takes table locks.
type Locker interface {
	Catalog() *catalog.Catalog
	LockTable(table catalog.OID, mode lock.Mode) error
}

// LockPartitions locks all that is beneath a locked table, from the top down.
func LockPartitions(env Locker, table *catalog.Relation, mode lock.Mode) error {
	for _, part := range env.Catalog().Partitions(table) {
		if err := env.LockTable(part.ID, mode); err != nil {
			return err
		}
		if err := LockPartitions(env, part, mode); err != nil {
			return err
		}
	}
	return nil
}

// CheckUnreferenced checks that no foreign key to a table above a partition points at one of its rows.
func CheckUnreferenced(env Env, partition *catalog.Relation) error {
	for _, declared := range env.Catalog().ReferencesTo(env.Catalog().PartitionedAbove(partition)) {
		if err := env.LockTable(declared.From.ID, lock.Share); err != nil {
			return err
		}
		if err := LockPartitions(env, declared.From, lock.Share); err != nil {
			return err
		}
		for _, child := range env.Catalog().Leaves(env.Catalog().Relation(declared.From.ID)) {
			r := newReference(env, child, env.Catalog().ForeignKeyIn(child, declared.ID))
			if err := r.checkNoneIn(partition); err != nil {
				return Error(err)
			}
		}
	}
	return nil
}

func (r *reference) checkNoneIn(partition *catalog.Relation) error {
	decoder := row.NewDecoder(r.child, r.Columns)
	var values []types.Value
	return (&Writer{env: r.env}).eachRecord(r.child.Space(), func(rec *kv.Record) (err error) {
		if values, err = decoder.Values(values, rec.Value); err != nil || countNulls(values) > 0 {
			return err
		}
		id, err := r.findLeaf(values, true)
		if err != nil || id != partition.ID && !r.env.Catalog().IsBeneath(r.env.Catalog().Relation(id), partition.ID) {
			return err
		}
		refusal := r.errChild().WithDetail(`%s is still referenced from table "%s".`,
			r.describe(r.child, r.childColumns, values), r.child.Name)
		refusal.Message = `removing partition "` + partition.Name + `" violates foreign key constraint "` + r.Name + `"`
		return refusal
	})
}
