package exec

import (
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/eval/keyset"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// keyIndex numbers distinct keys, within the memory budget.
type keyIndex struct {
	set    *keyset.Set
	memory *account
	// ids has the number of each row last added or found, at the row's position.
	ids   []int32
	fresh types.Selection
}

func (b builder) keyIndex(keyTypes []*types.Type) *keyIndex {
	return &keyIndex{set: keyset.New(keyTypes...), memory: b.account()}
}

func (k *keyIndex) reset() {
	k.set.Reset()
	k.memory.reset()
}

// add returns the rows in which a key appears for the first time.
func (k *keyIndex) add(keys []*types.Vector, rows types.Selection) (types.Selection, error) {
	next := int32(k.set.Len())
	k.ids, k.fresh = k.set.Add(keys, rows, k.ids), k.fresh[:0]
	if int(next) == k.set.Len() {
		return nil, nil
	}
	for _, i := range rows {
		if k.ids[i] == next {
			k.fresh = append(k.fresh, i)
			next++
		}
	}
	return k.fresh, k.memory.resize(k.set.Bytes())
}

func (k *keyIndex) find(keys []*types.Vector, rows types.Selection) {
	k.ids = k.set.Find(keys, rows, k.ids)
}

type distinct struct {
	operator
	keys *eval.List
	seen *keyIndex
	out  types.Batch
}

func (b builder) distinct(n *plan.Distinct) operator {
	return &distinct{operator: b.build(n.Input), keys: b.scope.CompileList(n.Keys, n.Output()), seen: b.keyIndex(typesOf(n.Keys))}
}

func (d *distinct) open() error {
	d.seen.reset()
	return d.operator.open()
}

func (d *distinct) next() (*types.Batch, error) {
	for {
		batch, err := d.operator.next()
		if batch == nil || err != nil {
			return nil, err
		}
		keys, err := d.keys.Eval(batch)
		if err != nil {
			return nil, err
		}
		fresh, err := d.seen.add(keys, batch.Rows)
		if err != nil {
			return nil, err
		}
		if len(fresh) > 0 {
			d.out = types.Batch{Columns: batch.Columns, Rows: fresh}
			return &d.out, nil
		}
	}
}
