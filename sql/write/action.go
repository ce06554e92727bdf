package write

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// The referential actions, as the catalog spells them.
const (
	noAction   = "a"
	restrict   = "r"
	cascade    = "c"
	setNull    = "n"
	setDefault = "d"
)

// looseKey is a key that children may have and no parent: one that a child took and that was not
// found, or one that a parent gave up. It names values and not rows, so it stays true to check
// whatever happens to those rows later, rollbacks included.
type looseKey struct {
	*reference
	key         string
	values      []types.Value // the parent's if ofParent, else the child's
	ofParent    bool
	action      string
	replacement []types.Value // the parent's new values, after an update
}

func (k *looseKey) constraint() (catalog.OID, catalog.Deferral) {
	if k.action != noAction {
		return k.ID, catalog.Deferral{} // the actions never wait
	}
	return k.ID, k.Deferral
}

func (k *looseKey) written(*catalog.Catalog) catalog.OID {
	if k.ofParent {
		return k.parent.ID
	}
	return k.child.ID
}

// child is a row that has a loose key.
type child struct {
	storage.Record
	loose *looseKey
}

// settleKeys applies one foreign key's action to the children of all the keys. Taking the keys
// together needs one scan of a child table that has no index, and changes each child once.
func (s *settlement) settleKeys(r *reference, keys []*looseKey) error {
	mode := lock.RowShare
	if slices.ContainsFunc(keys, func(k *looseKey) bool { return k.action != noAction && k.action != restrict }) {
		mode = lock.RowExclusive
	}
	if err := r.lockTable(r.child.ID, mode); err != nil {
		return err
	}
	keys, err := r.withoutParents(keys)
	if err != nil || len(keys) == 0 {
		return err
	}
	w, err := s.writer(r.child)
	if err != nil {
		return err
	}
	children, err := r.findChildren(w, keys)
	for i := 0; err == nil && i < len(children); i++ {
		err = r.actOn(w, &children[i])
	}
	s.collect(w)
	return err
}

// withoutParents drops repeated keys, and those for which it is enough that a parent has them now.
func (r *reference) withoutParents(keys []*looseKey) (kept []*looseKey, err error) {
	seen := make(map[string]bool, len(keys))
	for _, k := range keys {
		found := seen[k.key]
		if seen[k.key] = true; !found && k.action == noAction {
			if found, err = r.lockParent([]byte(k.key)); err != nil {
				return nil, err
			}
		}
		if !found {
			kept = append(kept, k)
		}
	}
	return kept, nil
}

// findChildren returns the newest rows that have any of the keys, in the order of the keys.
func (r *reference) findChildren(w *Writer, keys []*looseKey) (children []child, err error) {
	if index, order := r.childIndex(); index != nil {
		return r.seekChildren(w, index, order, keys)
	}
	places := make(map[string]int, len(keys))
	for i, k := range keys {
		places[k.key] = i
	}
	decoder := row.NewDecoder(r.child, r.Columns)
	var values []types.Value
	err = w.eachRecord(r.child.Space, func(rec *storage.Record) (err error) {
		if values, err = decoder.Values(values, rec.Value); err != nil {
			return err
		}
		key, err := r.childKey(values)
		if i, found := places[string(key)]; found && err == nil {
			children = append(children, child{storage.Record{Key: slices.Clone(rec.Key), RowID: rec.RowID}, keys[i]})
		}
		return err
	})
	slices.SortStableFunc(children, func(a, b child) int { return places[a.loose.key] - places[b.loose.key] })
	return children, err
}

// childIndex finds an index of the child that starts with the foreign key's columns, and for each
// of those its place in the foreign key.
func (r *reference) childIndex() (*catalog.Index, []int) {
	for i := range r.child.Indexes {
		index := &r.child.Indexes[i]
		var order []int
		for _, key := range index.Keys {
			n := slices.Index(r.Columns, key.Column)
			if n < 0 || !r.sameKeys(n) || slices.Contains(order, n) {
				break
			}
			order = append(order, n)
		}
		if index.Predicate == nil && len(order) == len(r.Columns) {
			return index, order
		}
	}
	return nil, nil
}

func (r *reference) seekChildren(w *Writer, index *catalog.Index, order []int, keys []*looseKey) (children []child, err error) {
	latest := w.txn().Latest()
	entries := latest.Scan(row.IndexSpace(r.child, index), storage.Span{End: []byte{}}, storage.Forward)
	defer entries.Close()
	var prefix []byte
	for _, k := range keys {
		prefix = prefix[:0]
		for at, n := range order {
			prefix = row.AppendKey(prefix, index.Keys[at], r.parent.Columns[r.parentColumns[n]].Type, k.values[n])
		}
		for entries.Reset(storage.PrefixSpan(prefix)); entries.Next(); {
			holder := holderOf(index, *entries.Record())
			children = append(children, child{storage.Record{Key: slices.Clone(holder.Key), RowID: holder.RowID}, k})
		}
		if err := cmp.Or(entries.Err(), w.interrupted()); err != nil {
			return nil, err
		}
	}
	return children, nil
}

func (r *reference) actOn(w *Writer, c *child) error {
	k, mode := c.loose, lock.ForNoKeyUpdate
	if k.action == noAction || k.action == restrict {
		mode = lock.ForKeyShare
	}
	if status, err := w.lockNewest(&c.Record, mode); err != nil || Gone(status) {
		return err
	}
	if key, err := r.childKey(pick(nil, w.Locked(), r.childColumns, 0)); err != nil || string(key) != k.key {
		return err
	}
	switch {
	case !k.ofParent:
		return r.errOrphan(k)
	case mode == lock.ForKeyShare:
		return r.errStillReferenced(k.values, k.action)
	case k.action == cascade && k.replacement == nil:
		return w.delete()
	}
	return r.updateChild(w, k)
}

// errOrphan reports a child's key that no parent has. If the transaction's view still shows a
// parent, then it has lost a race, and may try again.
func (r *reference) errOrphan(k *looseKey) error {
	if txn := r.session.Txn(); txn.Isolation() != storage.ReadCommitted {
		if _, seen, err := findHolder(txn, r.parent, r.index, []byte(k.key)); seen || err != nil {
			return cmp.Or(err, storage.ErrConcurrentUpdate)
		}
	}
	return r.errNoParent(k.values)
}

// updateChild gives the locked child the values that the action calls for.
func (r *reference) updateChild(w *Writer, k *looseKey) (err error) {
	updated := types.Batch{Columns: slices.Clone(w.Locked().Columns), Rows: types.All(1)}
	for n, p := range r.childColumns {
		value := types.Null
		switch {
		case k.action == cascade && !k.replacement[n].IsNull():
			value, err = r.toChild[n](k.replacement[n])
		case k.action == setDefault && w.rules.Defaults[p] != nil:
			value, err = eval.Constant(r.session, w.rules.Defaults[p])
		}
		if err != nil {
			return err
		}
		updated.Columns[p] = types.NewVector(r.child.Columns[p].Type)
		updated.Columns[p].Fill(1, value)
	}
	if k.action == setDefault { // the default may be the very key that has gone
		w.pending = append(w.pending, &looseKey{reference: r, key: k.key, values: k.values, ofParent: true, action: noAction})
	}
	return w.update(&updated)
}
