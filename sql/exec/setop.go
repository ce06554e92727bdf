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
	return &difference{
		left: inputs[0], right: inputs[1], intersect: n.Kind == plan.Intersect, all: n.All,
		keys: b.keyIndex(typesOf(n.Columns)),
	}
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
type difference struct {
	left, right    operator
	intersect, all bool
	keys           *keyIndex
	counts         []int64
	out            types.Batch
}

func (d *difference) open() error {
	d.keys.reset()
	d.counts = d.counts[:0]
	err := drain(d.right, func(batch *types.Batch) error {
		if err := d.add(batch); err != nil {
			return err
		}
		for _, i := range batch.Rows {
			d.counts[d.keys.ids[i]]++
		}
		return nil
	})
	if err != nil {
		return err
	}
	return d.left.open()
}

func (d *difference) add(batch *types.Batch) error {
	fresh, err := d.keys.add(batch.Columns, batch.Rows)
	d.counts = append(d.counts, make([]int64, len(fresh))...)
	return err
}

func (d *difference) next() (*types.Batch, error) {
	for {
		batch, err := d.left.next()
		if batch == nil || err != nil {
			return nil, err
		}
		if d.intersect || d.all {
			d.keys.find(batch.Columns, batch.Rows)
		} else if err := d.add(batch); err != nil {
			return nil, err
		}
		d.out = types.Batch{Columns: batch.Columns, Rows: d.out.Rows[:0]}
		for _, i := range batch.Rows {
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
