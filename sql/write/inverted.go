package write

import (
	"slices"

	"github.com/freshetdb/freshet/sql/inverted"
)

// gatherTerms takes those of a row of the batch last evaluated.
func (x *index) gatherTerms(terms *inverted.Terms, i int) {
	for n, column := range x.columns {
		if !column.Nulls[i] {
			terms.OfKey(n)
			x.inverters[n].Terms(column.Type, column.Get(i), terms)
		}
	}
}

// eachLooseKey visits the keys of a row's loose entries for some terms.
func (w *Writer) eachLooseKey(terms []string, rowKey []byte, visit func(key []byte) error) error {
	for _, term := range terms {
		w.looseKey = inverted.LooseKey(w.looseKey[:0], term, rowKey)
		if err := visit(w.looseKey); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) addTerms(x *index, terms []string, rowKey []byte) error {
	return w.eachLooseKey(terms, rowKey, func(key []byte) error { return w.txn().Put(x.space, key, nil) })
}

// removeTerms takes the locked row out of the index, but may leave some terms that it is to keep. It returns those.
func (w *Writer) removeTerms(x *index, keep []string) (kept []string, err error) {
	stale, rowKey := x.stale.terms, w.locked.Key
	switch loose, err := inverted.IsLoose(w.txn().Latest(), x.space, rowKey, stale); {
	case err != nil:
		return nil, err
	case !loose:
		return nil, w.txn().Put(x.space, inverted.VoidKey(nil, rowKey), nil)
	}
	return stale, w.eachLooseKey(without(stale, keep), rowKey, func(key []byte) error {
		return w.txn().Delete(x.space, key)
	})
}

// updateTerms replaces the terms of the locked row, whose key may have moved.
func (w *Writer) updateTerms(x *index, rowKey []byte, moved bool) error {
	fresh := x.fresh.terms
	if moved {
		if _, err := w.removeTerms(x, nil); err != nil {
			return err
		}
		return w.addTerms(x, fresh, rowKey)
	}
	if slices.Equal(fresh, x.stale.terms) {
		return nil
	}
	kept, err := w.removeTerms(x, fresh)
	if err != nil {
		return err
	}
	return w.addTerms(x, without(fresh, kept), rowKey)
}

// without gives those of some terms that are not among others, which are in order.
func without(terms, others []string) []string {
	return slices.DeleteFunc(slices.Clone(terms), func(term string) bool {
		_, found := slices.BinarySearch(others, term)
		return found
	})
}

// pack fills the empty space of an inverted index.
func (w *Writer) pack(x *index) error {
	packer := inverted.NewPacker(func(key, value []byte) error { return w.txn().Put(x.space, key, value) })
	defer packer.Close()
	var terms inverted.Terms
	err := w.eachBatch(w.table, indexedColumns(w.table, w.rules, x.ID), func(b *storedBatch) error {
		err := x.evaluate(&b.Batch)
		for n := 0; err == nil && n < len(x.members.Rows); n++ {
			i := int(x.members.Rows[n])
			terms.Reset()
			x.gatherTerms(&terms, i)
			err = packer.Add(b.key(i), &terms)
		}
		return err
	})
	if err != nil {
		return err
	}
	return Error(packer.Finish())
}
