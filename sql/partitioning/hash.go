package partitioning

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin/lookup3"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// The hashes decide where rows are stored, so they never change. For the common types they are PostgreSQL's, since its
// dumps load each row straight into the partition that it had there.

const hashSeed = 0x7a5b22367996dcfd

func hashKey(key []plan.Expr, values []types.Value) (hash uint64) {
	const mixer = 0x49a0f4dd15e5a8e3
	for i, value := range values {
		if !value.IsNull() {
			hash ^= hashValue(key[i].Type().Base(), value) + mixer + hash<<54 + hash>>7
		}
	}
	return hash
}

func hashValue(t *types.Type, value types.Value) uint64 {
	switch {
	case t.IsInteger(), t == types.Oid, t == types.Date, t == types.Time, t == types.Timestamp, t == types.Timestamptz:
		return hashInteger(value.Int())
	case t == types.Bool && value.Bool():
		return hashInteger(1)
	case t == types.Bool:
		return hashInteger(0)
	case t == types.Text, t == types.Varchar, t == types.Name, t == types.Bytea, t == types.UUID:
		return lookup3.Sum([]byte(value.Text()), hashSeed)
	case t == types.Bpchar:
		return lookup3.Sum([]byte(strings.TrimRight(value.Text(), " ")), hashSeed)
	case t.IsFloat() && value.Float() == 0:
		return hashSeed
	case t.IsFloat() && !math.IsNaN(value.Float()):
		return lookup3.Sum(binary.LittleEndian.AppendUint64(nil, math.Float64bits(value.Float())), hashSeed)
	case t.IsArray():
		return hashArray(types.As[*types.Array](value))
	case t == types.Numeric:
		return hashNumeric(t.AppendBinary(types.UTC, nil, value))
	}
	return lookup3.Sum(t.AppendKey(nil, value), hashSeed)
}

func hashArray(array *types.Array) uint64 {
	hash := uint64(1)
	for _, element := range array.Values {
		if hash *= 31; !element.IsNull() {
			hash += hashValue(array.Elem.Base(), element)
		}
	}
	return hash
}

// hashInteger folds the high half in so that equal integers of any width hash alike.
func hashInteger(n int64) uint64 {
	return lookup3.Sum(binary.LittleEndian.AppendUint32(nil, uint32(n)^uint32(n>>32)^uint32(n>>63)), hashSeed)
}

// hashNumeric takes the protocol's form: a count, a weight, a sign and a scale, and then digits with no zero at
// either end. The sign has no say.
func hashNumeric(wire []byte) uint64 {
	const specialSigns = 0xc0
	weight, digits := int16(binary.BigEndian.Uint16(wire[2:])), wire[8:]
	switch {
	case wire[4]&specialSigns == specialSigns:
		return hashSeed
	case len(digits) == 0:
		return hashSeed - 1
	}
	for i := 0; i < len(digits); i += 2 {
		digits[i], digits[i+1] = digits[i+1], digits[i]
	}
	return lookup3.Sum(digits, hashSeed) ^ uint64(weight)
}
