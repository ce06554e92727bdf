package delta

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// maxDifferenceBytes is the most of a difference that is held in memory.
const maxDifferenceBytes = 32 << 20

// Pending is the part of a [Difference] that is in storage. Its owner stores it in the transaction that changed it.
type Pending struct {
	Space kv.SpaceID `json:"space"`
	// Runs counts the times that changes were added. Each run has keys of its own, so adding one reads nothing.
	Runs uint32 `json:"runs"`
}

// Difference gathers changes to a result, however many, and sums them up.
type Difference struct {
	txn     *storage.Txn
	pending *Pending
	memory  *memory.Account
	held    bag[struct{}]
	// came and went sum the weights that All has yielded since it was last called.
	came, went int64
}

// NewDifference goes on from what is pending, and keeps that up to date.
func NewDifference(txn *storage.Txn, pending *Pending, account *memory.Account) *Difference {
	return &Difference{txn: txn, pending: pending, memory: account}
}

// Add copies a change.
func (d *Difference) Add(change Change) error {
	const payEvery = 64 << 10
	d.held.add(change, struct{}{})
	if d.held.bytes-d.held.paid > payEvery && d.held.crowded(d.memory, maxDifferenceBytes) {
		return d.Save()
	}
	return nil
}

// Save moves what is held in memory to storage.
func (d *Difference) Save() error {
	changes := d.sorted()
	d.held.drain(d.memory)
	if len(changes) == 0 {
		return nil
	}
	if d.pending.Space == 0 {
		d.pending.Space = d.txn.Store().NewSpace()
	}
	d.pending.Runs++
	var key []byte
	for _, change := range changes {
		key = binary.BigEndian.AppendUint32(appendTail(append(key[:0], change.Key...), change.Row), d.pending.Runs)
		if err := d.txn.Put(d.pending.Space, key, member{row: change.Row, weight: change.Weight}.encode()); err != nil {
			return err
		}
	}
	return nil
}

func (d *Difference) sorted() []Change {
	changes := make([]Change, 0, len(d.held.entries))
	for _, e := range d.held.entries {
		if e.Weight != 0 {
			changes = append(changes, e.Change)
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return bytes.Compare(a.Key, b.Key) })
	return changes
}

// Has reports whether there may be a change whose weight has a sign.
func (d *Difference) Has(sign int64) bool {
	return d.pending.Space != 0 ||
		slices.ContainsFunc(d.held.entries, func(e entry[struct{}]) bool { return e.Weight*sign > 0 })
}

// Seal readies the difference to be read.
func (d *Difference) Seal() error {
	if d.pending.Space == 0 {
		return nil
	}
	return d.Save()
}

// All yields each row of a sealed difference whose weights do not add up to zero, in the order of their keys. The
// caller may keep the changes, and must not write to them.
func (d *Difference) All() iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		d.came, d.went = 0, 0
		counted := func(change Change, err error) bool {
			d.came, d.went = d.came+max(change.Weight, 0), d.went-min(change.Weight, 0)
			return yield(change, err)
		}
		if d.pending.Space != 0 {
			d.stored(counted)
			return
		}
		for _, change := range d.sorted() {
			if !counted(change, nil) {
				return
			}
		}
	}
}

// Read counts the rows that came and went in the latest reading.
func (d *Difference) Read() (came, went int64) { return d.came, d.went }

func (d *Difference) stored(yield func(Change, error) bool) {
	const runLen = 4
	runs := reader{d.txn.Latest().Scan(d.pending.Space, kv.Span{}, kv.Forward)}
	defer runs.Close()
	sum, more := member{}, true
	give := func() { more = sum.weight == 0 || yield(Change{sum.filed(), sum.row, sum.weight}, nil) }
	err := runs.each(kv.Span{}, func(m member) (bool, error) {
		if key := m.key[:len(m.key)-runLen]; !bytes.Equal(key, sum.key) {
			give()
			both := slices.Concat(key, m.row)
			sum = member{key: both[:len(key)], row: both[len(key):]}
		}
		sum.weight += m.weight
		return more, nil
	})
	switch {
	case err != nil:
		yield(Change{}, err)
	case more:
		give()
	}
}

// Clear forgets all changes.
func (d *Difference) Clear() {
	d.held.drain(d.memory)
	if d.pending.Space != 0 {
		d.txn.RetireSpace(d.pending.Space, 0)
	}
	*d.pending = Pending{}
}
