package builtin

import (
	"bytes"
	"encoding/binary"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() { register(imageOperators()) }

// imageOperators are *= and its kin, which compare rows by how their fields are held. So they work for types that
// have no equality, and tell 1.0 from 1.00.
func imageOperators() (operators []Function) {
	for op := Equal; op <= GreaterOrEqual; op++ {
		compare := Binary(func(a, b *types.Record) (bool, error) {
			order, err := compareImages(a, b)
			return op.Holds(order), err
		})
		operators = append(operators, fn("*"+op.String(), types.Bool, compare, types.Row, types.Row))
	}
	return operators
}

func compareImages(a, b *types.Record) (int, error) {
	for i := range min(len(a.Fields), len(b.Fields)) {
		t := a.Fields[i].Type
		if other := b.Fields[i].Type; t.OID != other.OID {
			return 0, pgerr.New(pgerr.DatatypeMismatch,
				"cannot compare dissimilar column types %s and %s at record column %d", t, other, i+1)
		}
		if order := bytes.Compare(imageOf(t, a.Values[i]), imageOf(t, b.Values[i])); order != 0 {
			return order, nil
		}
	}
	if len(a.Fields) != len(b.Fields) {
		return 0, pgerr.New(pgerr.DatatypeMismatch, "cannot compare record types with different numbers of columns")
	}
	return 0, nil
}

// imageOf puts NULL last, and orders integers as unsigned, as PostgreSQL does.
func imageOf(t *types.Type, v types.Value) []byte {
	switch {
	case v.IsNull():
		return []byte{1}
	case t.Rep == types.RepInt:
		return binary.BigEndian.AppendUint64([]byte{0}, uint64(v.Int()))
	}
	return t.AppendStored([]byte{0}, v)
}
