package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// orderIndexes gives their keys' Order to the indexes that are new or outdated, or whose columns may have changed.
// One whose order changes is built again.
func (e *Edit) orderIndexes() error {
	for i := range e.Table.Indexes() {
		index, old := &e.Table.Indexes()[i], e.indexBefore(e.Table.Indexes()[i].ID)
		if old != nil && !old.IsOutdated() && len(e.Values) == 0 {
			continue
		}
		if err := e.orderKeys(index); err != nil {
			return err
		}
		if old == nil || !old.IsOutdated() && slices.EqualFunc(index.Keys, old.Keys, sameOrder) {
			continue
		}
		if index.Space == 0 {
			e.rekeyed = true
		} else {
			index.Space = e.Draft().NewSpace()
		}
	}
	return nil
}

func sameOrder(a, b catalog.IndexKey) bool { return collation.Alike(a.Order, b.Order) }

func (e *Edit) indexBefore(id catalog.OID) *catalog.Index {
	if e.Before == nil {
		return nil
	}
	return lists.First(e.Before.Indexes(), func(x catalog.Index) bool { return x.ID == id })
}

func (e *Edit) orderKeys(index *catalog.Index) error {
	index.Keys = slices.Clone(index.Keys)
	for i := range index.Keys {
		key := &index.Keys[i]
		order, err := bind.KeyCollation(e.Env, e.Table, *key)
		if err != nil {
			return err
		}
		byBytes := strings.HasSuffix(key.Class, "_pattern_ops")
		if !order.EqualsByBytes() && (byBytes || key.Operator != "" && key.Operator != "=") {
			return pgerr.Unsupported(`a nondeterministic collation in an index with "%s"`, cmp.Or(key.Class, key.Operator))
		}
		if key.Order = nil; !order.SortsByBytes() && !byBytes && !index.Inverted {
			key.Order = order.Current()
		}
	}
	return nil
}
