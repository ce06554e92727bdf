package delta

import (
	"encoding/binary"
	"slices"

	"github.com/freshetdb/freshet/sql/types/decimal"
)

// tally counts one class of what a group has seen. Classes are kept apart so that the last value of
// one leaves no trace: a sum has as many decimals as its longest term, and NaN cannot be subtracted.
type tally struct {
	// slot is the position of an aggregate call, whose values are classed by scale, with a class for
	// each value that is not finite. Or it is rowsSlot.
	slot  int
	class string
	count int64
	sum   decimal.Decimal
}

// rowsSlot counts a group's rows. They are classed by how they spell its key, as in 1.0 and 1.00.
const rowsSlot = -1

type tallies []tally

func (ts *tallies) find(slot int, class []byte) *tally {
	for i := range *ts {
		if t := &(*ts)[i]; t.slot == slot && t.class == string(class) {
			return t
		}
	}
	*ts = append(*ts, tally{slot: slot, class: string(class)})
	return &(*ts)[len(*ts)-1]
}

func (ts *tallies) add(slot int, value decimal.Decimal, weight int64) error {
	if !value.IsFinite() {
		t := ts.find(slot, value.AppendStored([]byte{'!'}))
		t.count, t.sum = t.count+weight, value
		return nil
	}
	t := ts.find(slot, []byte{'.', byte(value.Scale >> 8), byte(value.Scale)})
	term, err := value.Mul(decimal.FromInt(weight))
	t.count, t.sum = t.count+weight, t.sum.Add(term)
	return err
}

func (ts tallies) total(slot int) (count int64, sum decimal.Decimal) {
	for _, t := range ts {
		if t.slot == slot {
			count, sum = count+t.count, sum.Add(t.sum)
		}
	}
	return count, sum
}

// spelling is the stored form of the group's key, as one of its rows has it.
func (ts tallies) spelling() string {
	if i := slices.IndexFunc(ts, func(t tally) bool { return t.slot == rowsSlot }); i >= 0 {
		return ts[i].class
	}
	return ""
}

// encode writes, for each tally, four varints and then the class and the sum, whose lengths are two of them.
func (ts tallies) encode() (stored []byte) {
	for _, t := range ts {
		sum := t.sum.AppendStored(nil)
		for _, n := range []int64{int64(t.slot), t.count, int64(len(t.class)), int64(len(sum))} {
			stored = binary.AppendVarint(stored, n)
		}
		stored = append(append(stored, t.class...), sum...)
	}
	return stored
}

// decodeTallies never returns nil without an error.
func decodeTallies(stored []byte) (tallies, error) {
	ts := tallies{}
	for len(stored) > 0 {
		var header [4]int64
		for i := range header {
			var n int
			header[i], n = binary.Varint(stored)
			if n <= 0 {
				return nil, errCorruptState()
			}
			stored = stored[n:]
		}
		classEnd, sumEnd := header[2], header[2]+header[3]
		if classEnd < 0 || sumEnd < classEnd || sumEnd > int64(len(stored)) {
			return nil, errCorruptState()
		}
		sum, err := decimal.LoadStored(string(stored[classEnd:sumEnd]))
		if err != nil {
			return nil, err
		}
		ts = append(ts, tally{slot: int(header[0]), class: string(stored[:classEnd]), count: header[1], sum: sum})
		stored = stored[sumEnd:]
	}
	return ts, nil
}
