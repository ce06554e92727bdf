package write

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// The referential actions, as the catalog spells them.
const (
	noAction   = 'a'
	restrict   = 'r'
	cascade    = 'c'
	setNull    = 'n'
	setDefault = 'd'
)

func changesChildren(action byte) bool { return action != noAction && action != restrict }

// maxSeenBytes bounds the keys that are remembered in order to drop their repeats, which only saves time.
const maxSeenBytes = 256 << 10

// settleKeys applies one foreign key's action to the children of all of a group's keys.
func (s *settlement) settleKeys(r *reference, tasks *taskList, g keyGroup) error {
	mode := lock.RowShare
	if g.writes {
		mode = lock.RowExclusive
	}
	if err := r.lockTable(r.child.ID, mode); err != nil {
		return err
	}
	keys, err := s.withoutParents(r, tasks, g)
	defer keys.discard()
	if err != nil || keys.len == 0 {
		return err
	}
	w, err := s.writer(r.child)
	if err != nil {
		return err
	}
	defer w.Reset()
	if err := r.beginActions(w, &keys); err != nil {
		return err
	}
	if err := s.actOnAll(r, w, &keys, mode); err != nil {
		return err
	}
	if err := cmp.Or(w.End(), w.Flush(), w.collectPending()); err != nil {
		return err
	}
	return s.queue.takeAll(w.txn(), &w.pending)
}

func (s *settlement) actOnAll(r *reference, w *Writer, keys *taskList, mode lock.Mode) error {
	searches, err := r.openAllChildren(w, keys, mode)
	for _, c := range searches {
		if err == nil {
			err = s.each(keys, func(t *task) error {
				return c.each(t, func(child *kv.Record) error { return r.actOn(w, c.child.ID, child, t) })
			})
		}
		c.close()
	}
	return err
}

// beginActions fires the child's BEFORE STATEMENT triggers for what the keys' actions do to it.
func (r *reference) beginActions(w *Writer, keys *taskList) error {
	if w.triggers == nil && w.router == nil {
		return nil
	}
	return keys.each(func(t *task) error {
		switch {
		case !changesChildren(t.action):
			return nil
		case t.deletesChildren():
			return w.Begin(catalog.OnDelete, nil)
		}
		return w.Begin(catalog.OnUpdate, r.childColumns)
	})
}

func (t *task) deletesChildren() bool { return t.action == cascade && t.replacement == "" }

// withoutParents drops repeated keys, and those for which it is enough that a parent has them now.
func (s *settlement) withoutParents(r *reference, tasks *taskList, g keyGroup) (kept taskList, err error) {
	seen, seenBytes := map[string]bool{}, 0
	err = s.each(tasks, func(t *task) error {
		if !g.has(t) || seen[t.key] {
			return nil
		}
		if seenBytes > maxSeenBytes {
			clear(seen)
			seenBytes = 0
		}
		seen[t.key] = true
		seenBytes += t.size()
		if g.isCheck {
			holder, err := r.holderOfTask(t)
			if err != nil {
				return err
			}
			if found, err := r.lockParent(holder, []byte(t.key)); found || err != nil {
				return err
			}
		}
		return kept.add(s.env.Txn(), t)
	})
	return kept, err
}

func (r *reference) actOn(w *Writer, table catalog.OID, child *kv.Record, t *task) error {
	if err := w.interrupted(); err != nil {
		return err
	}
	mode := lock.ForKeyShare
	if changesChildren(t.action) {
		mode = lock.ForNoKeyUpdate
	}
	status, err := w.lockIn(table, lock.RowShare, func(holder *Writer) (storage.RowStatus, error) {
		return holder.lockNewest(child, mode)
	})
	if err != nil || Gone(status) {
		return err
	}
	r.values = pick(r.values[:0], w.Locked(), r.childColumns, 0)
	if key, err := r.childKey(r.values); err != nil || string(key) != t.key {
		return err
	}
	switch {
	case !changesChildren(t.action):
		return r.errViolated(t)
	case t.deletesChildren():
		return w.delete()
	}
	return r.updateChild(w, t)
}

// errViolated reports a child of a task's key. If it lacks a parent that the transaction's view still shows, then the
// transaction has lost a race, and may try again.
func (r *reference) errViolated(t *task) error {
	values, err := r.valuesOf(nil, t)
	if err != nil {
		return err
	}
	if t.kind == lostParent {
		return r.errStillReferenced(values, t.action)
	}
	in, err := r.holderOfTask(t)
	if err != nil {
		return err
	}
	if txn := r.env.Txn(); txn.Isolation() != storage.ReadCommitted && in.table != nil {
		if _, seen, err := findHolder(txn, in.table, in.index, []byte(t.key)); seen || err != nil {
			return cmp.Or(err, storage.ErrConcurrentUpdate)
		}
	}
	return r.errNoParent(values)
}

// updateChild gives the locked child the values that the action calls for.
func (r *reference) updateChild(w *Writer, t *task) (err error) {
	var replacement []types.Value
	if t.action == cascade {
		if replacement, err = unpackValues(nil, r.parent, r.parentColumns, t.replacement); err != nil {
			return err
		}
	}
	updated := types.Batch{Columns: slices.Clone(w.Locked().Columns), Rows: types.All(1)}
	for n, p := range r.childColumns {
		if t.replacement == "" && r.Cleared != nil && !slices.Contains(r.Cleared, r.Columns[n]) {
			continue
		}
		value := types.Null
		switch {
		case t.action == cascade && !replacement[n].IsNull():
			value, err = r.toChild[n](replacement[n])
		case t.action == setDefault && w.rules.Defaults[p] != nil:
			value, err = eval.Constant(r.env, w.rules.Defaults[p])
		}
		if err == nil {
			err = r.env.Conform(r.child.Columns[p].Type, value)
		}
		if err != nil {
			return err
		}
		updated.Columns[p] = types.NewVector(r.child.Columns[p].Type)
		updated.Columns[p].Fill(1, value)
	}
	if t.action == setDefault { // the default may be the very key that has gone
		check := task{taskHeader: r.taskHeader(lostParent, noAction), key: t.key, values: t.values}
		if err := w.pending.add(w.txn(), &check); err != nil {
			return err
		}
	}
	return w.update(&updated)
}
