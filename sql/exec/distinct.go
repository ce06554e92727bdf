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

	// full is set by an operator that will put off the rows of any further key.
	full           bool
	known, unknown types.Selection
}

func (b builder) keyIndex(keyTypes []*types.Type) *keyIndex {
	return &keyIndex{set: keyset.New(keyTypes...), memory: b.account()}
}

func (k *keyIndex) reset() {
	k.set.Reset()
	k.memory.reset()
	k.full = false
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

// sift is find that also parts the rows by whether their keys were found.
func (k *keyIndex) sift(keys []*types.Vector, rows types.Selection) (known, unknown types.Selection) {
	k.find(keys, rows)
	k.known, k.unknown = k.known[:0], k.unknown[:0]
	for _, i := range rows {
		if k.ids[i] == keyset.Absent {
			k.unknown = append(k.unknown, i)
		} else {
			k.known = append(k.known, i)
		}
	}
	return k.known, k.unknown
}

// firsts returns the rows in which a key appears for the first time. Once the index is full it
// returns none, and puts off the columns of those rows whose keys it does not know.
func (k *keyIndex) firsts(keys, columns []*types.Vector, rows types.Selection, overflow *feed) (types.Selection, error) {
	if k.full {
		_, unknown := k.sift(keys, rows)
		return nil, overflow.putOff(keys, columns, unknown)
	}
	fresh, err := k.add(keys, rows)
	k.full = overflow.backlog.relieves(k.memory.bytes)
	return fresh, err
}

type distinct struct {
	*feed
	keys *eval.List
	seen *keyIndex
	out  types.Batch
}

func (b builder) distinct(n *plan.Distinct) operator {
	input, number := numberIfOrdered(n.Input)
	columns, backlog := input.Output(), b.backlog(n.Keys)
	d := &distinct{feed: backlog.feed(b.build(input), typesOf(columns)), keys: b.scope.CompileList(n.Keys, columns), seen: b.keyIndex(typesOf(n.Keys))}
	return b.inOrder(d, backlog, columns, number)
}

func (d *distinct) open() error {
	d.seen.reset()
	return d.feed.open()
}

func (d *distinct) next() (*types.Batch, error) {
	for {
		batch, err := d.feed.next()
		if batch == nil || err != nil {
			return nil, err
		}
		keys, err := d.keys.Eval(batch)
		if err != nil {
			return nil, err
		}
		fresh, err := d.seen.firsts(keys, batch.Columns, batch.Rows, d.feed)
		if err != nil {
			return nil, err
		}
		if len(fresh) > 0 {
			d.out = types.Batch{Columns: batch.Columns, Rows: fresh}
			return &d.out, nil
		}
	}
}
