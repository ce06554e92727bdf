package write

import (
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// children finds the rows that have a foreign key's values. It shows the newest rows as of when it was opened, so
// that an action changes each child once.
type children struct {
	*reference
	entries kv.Iterator
	// index is the child's, and order has the place in the foreign key of each of its first columns. Without one,
	// entries come from an index that was built for the purpose.
	index  *catalog.Index
	order  []int
	built  *storage.Scratch
	prefix []byte
	values []types.Value
}

// openChildren needs one scan of a child table that has no index, for all the keys together.
func (r *reference) openChildren(w *Writer, keys *taskList) (*children, error) {
	c, nothing := &children{reference: r}, kv.Span{End: []byte{}}
	c.index, c.order = r.childIndex()
	if c.index != nil {
		c.entries = w.txn().Latest().Scan(row.IndexSpace(r.child, c.index), nothing, kv.Forward)
		return c, nil
	}
	c.built = w.txn().NewScratch()
	if err := c.buildIndex(w, keys); err != nil {
		c.built.Discard()
		return nil, err
	}
	c.entries = c.built.Scan(nothing)
	return c, nil
}

func (c *children) close() {
	c.entries.Close()
	c.built.Discard()
}

// childIndex finds an index of the child that starts with the foreign key's columns, and for each
// of those its place in the foreign key.
func (r *reference) childIndex() (*catalog.Index, []int) {
	for i := range r.child.Indexes() {
		index := &r.child.Indexes()[i]
		var order []int
		for _, key := range index.Keys {
			n := slices.Index(r.Columns, key.Column)
			if n < 0 || !r.sameKeys(n) || !r.equatesAlike(key, n) || slices.Contains(order, n) {
				break
			}
			order = append(order, n)
		}
		if index.Ordered() && index.Predicate == nil && len(order) == len(r.Columns) {
			return index, order
		}
	}
	return nil, nil
}

// equatesAlike reports whether a key of the child's index takes the same values for equal as the parent's does.
func (r *reference) equatesAlike(key catalog.IndexKey, n int) bool {
	parents := r.index.Keys[slices.Index(r.keyOrder, n)].Order
	return key.Order.EqualsByBytes() && parents.EqualsByBytes() || collation.Alike(key.Order, parents)
}

// buildIndex takes in the rows that have one of the keys, or if those do not fit in memory, all rows.
func (c *children) buildIndex(w *Writer, keys *taskList) error {
	account := memory.Transactions.Account()
	defer account.Release()
	wanted, err := keySet(keys, &account)
	if err != nil {
		return err
	}
	decoder := row.NewDecoder(c.child, c.Columns)
	return w.eachRecord(c.child.Space(), func(rec *kv.Record) (err error) {
		if c.values, err = decoder.Values(c.values, rec.Value); err != nil || countNulls(c.values) > 0 {
			return err
		}
		key, err := c.childKey(c.values)
		if err != nil || wanted != nil && !wanted[string(key)] {
			return err
		}
		c.prefix = append(append(c.prefix[:0], key...), rec.Key...)
		return c.built.Put(c.prefix, rec.RowID, rec.Key)
	})
}

// keySet gives nil for keys that would take more than a fair share of memory.
func keySet(keys *taskList, account *memory.Account) (map[string]bool, error) {
	const bytesPerKey = 64
	set, share := map[string]bool{}, max(int(memory.Transactions.Free()/4), maxHeadBytes)
	err := keys.each(func(t *task) error {
		if set != nil && account.Held() < share && account.Grow(bytesPerKey+t.size()) == nil {
			set[t.key] = true
		} else {
			set = nil
			account.Release()
		}
		return nil
	})
	return set, err
}

// each visits the key and id of the rows that have a task's key.
func (c *children) each(t *task, visit func(*kv.Record) error) error {
	if err := c.setPrefix(t); err != nil {
		return err
	}
	for c.entries.Reset(kv.PrefixSpan(c.prefix)); c.entries.Next(); {
		entry := c.entries.Record()
		child := kv.Record{Key: entry.Value, RowID: entry.RowID}
		if c.index != nil {
			child.Key = holderOf(c.index, *entry).Key
		}
		if err := visit(&child); err != nil {
			return err
		}
	}
	return c.entries.Err()
}

func (c *children) setPrefix(t *task) (err error) {
	if c.index == nil {
		c.prefix = append(c.prefix[:0], t.key...)
		return nil
	}
	if c.values, err = c.valuesOf(c.values[:0], t); err != nil {
		return err
	}
	c.prefix = c.prefix[:0]
	for at, n := range c.order {
		c.prefix = row.AppendKey(c.prefix, c.index.Keys[at], c.parent.Columns[c.parentColumns[n]].Type, c.values[n])
	}
	return nil
}
