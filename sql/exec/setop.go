package exec

import (
	"github.com/freshetdb/freshet/sql/eval/keyset"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

func (b builder) setOp(n *plan.SetOp) operator {
	inputs := make([]operator, len(n.Inputs))
	for i, input := range n.Inputs {
		inputs[i] = b.build(input)
	}
	if n.Kind == plan.Union {
		return &union{inputs: inputs}
	}
	keys := make([]plan.Expr, len(n.Columns))
	for i, column := range n.Columns {
		keys[i] = column
	}
	backlog, columns := b.backlog(keys), typesOf(keys)
	return backlog.drive(&difference{
		left: backlog.feed(inputs[0], columns), right: backlog.feed(inputs[1], columns),
		intersect: n.Kind == plan.Intersect, all: n.All, keys: b.keyIndex(columns),
	})
}

// union opens each input only when the one before has ended.
type union struct {
	inputs  []operator
	current int
}

func (u *union) open() error {
	u.current = 0
	return u.inputs[0].open()
}

func (u *union) next() (*types.Batch, error) {
	for {
		batch, err := u.inputs[u.current].next()
		if batch != nil || err != nil || u.current == len(u.inputs)-1 {
			return batch, err
		}
		u.close()
		u.current++
		if err := u.inputs[u.current].open(); err != nil {
			return nil, err
		}
	}
}

func (u *union) close() { u.inputs[u.current].close() }

// difference is INTERSECT or EXCEPT. It counts the right's rows, which the left's then use up.
// Once its index is full, it puts off the rows of either side whose keys are not in it.
type difference struct {
	left, right    *feed
	intersect, all bool
	keys           *keyIndex
	counts         []int64
	out            types.Batch
}

func (d *difference) open() error {
	d.keys.reset()
	d.counts = d.counts[:0]
	err := drain(d.right, func(batch *types.Batch) error {
		rows, err := d.number(batch, d.right, true)
		if err != nil {
			return err
		}
		for _, i := range rows {
			d.counts[d.keys.ids[i]]++
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.left.open()
}

// number finds or adds the keys of a batch, and returns the rows that are for this pass.
func (d *difference) number(batch *types.Batch, from *feed, add bool) (types.Selection, error) {
	switch {
	case d.keys.full:
		known, unknown := d.keys.sift(batch.Columns, batch.Rows)
		return known, from.putOff(batch.Columns, batch.Columns, unknown)
	case !add:
		d.keys.find(batch.Columns, batch.Rows)
		return batch.Rows, nil
	}
	fresh, err := d.keys.add(batch.Columns, batch.Rows)
	d.counts = append(d.counts, make([]int64, len(fresh))...)
	d.keys.full = from.backlog.relieves(d.keys.memory.bytes)
	return batch.Rows, err
}

func (d *difference) next() (*types.Batch, error) {
	for {
		batch, err := d.left.next()
		if batch == nil || err != nil {
			return nil, err
		}
		rows, err := d.number(batch, d.left, !d.intersect && !d.all)
		if err != nil {
			return nil, err
		}
		d.out = types.Batch{Columns: batch.Columns, Rows: d.out.Rows[:0]}
		for _, i := range rows {
			if d.keeps(d.keys.ids[i]) {
				d.out.Rows = append(d.out.Rows, i)
			}
		}
		if len(d.out.Rows) > 0 {
			return &d.out, nil
		}
	}
}

// keeps decides on a left row, and leaves its key's count ready for the next such row.
func (d *difference) keeps(id int32) bool {
	if id == keyset.Absent {
		return !d.intersect
	}
	matched := d.counts[id] > 0
	switch {
	case d.all:
		d.counts[id]--
	case d.intersect:
		d.counts[id] = 0
	default:
		d.counts[id] = 1
	}
	return matched == d.intersect
}

func (d *difference) close() { d.left.close() }
