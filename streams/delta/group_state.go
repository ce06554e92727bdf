package delta

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/format"
)

// group is what a groupBy remembers of one group.
type group struct {
	key []byte
	// stored is what the state has, which is nil for a new group.
	stored []byte
	// spellings is empty for a group with no rows. The first is the one that is shown.
	spellings []spelling
	calls     []callState
}

// spelling counts the rows that have the group's keys in one way, as in 1.0 and 1.00.
type spelling struct {
	keys []byte
	rows int64
}

// callState is a tally, or else the value that a call has picked and the key under which that is filed.
type callState struct {
	tally        builtin.Tally
	rank, choice []byte
	// contested says that the choice must be made again, among the values from rank on.
	contested bool
}

func (g *group) count(keys []byte, weight int64) {
	i := slices.IndexFunc(g.spellings, func(s spelling) bool { return bytes.Equal(s.keys, keys) })
	if i < 0 {
		i, g.spellings = len(g.spellings), append(g.spellings, spelling{keys: slices.Clone(keys)})
	}
	g.spellings[i].rows += weight
	if g.spellings[i].rows == 0 {
		g.spellings = slices.Delete(g.spellings, i, i+1)
	}
}

func (s callState) result(call plan.FuncCall) (types.Value, error) {
	switch {
	case call.Func.Inverse != nil:
		return call.Func.Inverse.Result(s.tally)
	case s.rank == nil:
		return types.Null, nil
	}
	return call.Column.T.LoadStored(string(s.choice))
}

// encode gives nil for a group with no rows.
func (g *group) encode() []byte {
	if len(g.spellings) == 0 {
		return nil
	}
	value := binary.AppendUvarint(make([]byte, 0, len(g.stored)+16), uint64(len(g.spellings)))
	for _, s := range g.spellings {
		value = format.AppendBytes(binary.AppendUvarint(value, uint64(s.rows)), s.keys)
	}
	var scratch [64]byte
	for _, call := range g.calls {
		value = format.AppendBytes(format.AppendBytes(value, call.rank), call.tally.AppendStored(append(scratch[:0], call.choice...)))
	}
	return value
}

func loadGroup(key, stored []byte, calls []plan.FuncCall) (*group, error) {
	g := &group{key: key, stored: stored, calls: make([]callState, len(calls))}
	if stored == nil {
		return g, nil
	}
	d := format.Decoder{Rest: stored}
	for n := d.Uvarint(); n > 0 && d.Err == nil; n-- {
		rows := int64(d.Uvarint())
		g.spellings = append(g.spellings, spelling{d.Bytes(), rows})
	}
	for c, call := range calls {
		rank, value, sound := d.Bytes(), d.Bytes(), true
		switch {
		case call.Func.Inverse != nil:
			g.calls[c].tally, sound = builtin.LoadTally(value)
		case len(rank) > 0:
			g.calls[c] = callState{rank: rank, choice: value}
		}
		if !sound || d.Err != nil {
			return nil, errCorruptState()
		}
	}
	return g, d.Err
}
