package builtin

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin/lookup3"
	"github.com/freshetdb/freshet/sql/types"
)

// These give PostgreSQL's own hashes. Freshet's hash tables do not use them.
func init() {
	register(
		hashes("hashtext", "extended", types.Text, hashText), hashes("hashname", "extended", types.Name, hashText),
		hashes("hashbytea", "extended", types.Bytea, hashText), hashes("uuid_hash", "_extended", types.UUID, hashText),
		hashes("hashbpchar", "extended", types.Bpchar, func(text string, seed uint64) uint64 {
			return hashText(strings.TrimRight(text, " "), seed)
		}),
		hashes("hashint2", "extended", types.Int2, hashInteger), hashes("hashint4", "extended", types.Int4, hashInteger),
		hashes("hashint8", "extended", types.Int8, hashInteger), hashes("hashoid", "extended", types.Oid, hashInteger),
		hashes("hashfloat4", "extended", types.Float4, hashFloat),
		hashes("hashfloat8", "extended", types.Float8, hashFloat),
	)
}

// hashes declares a type's 32-bit hash, and under a longer name the 64-bit one that takes a seed.
func hashes[T types.Native](name, suffix string, t *types.Type, hash func(T, uint64) uint64) []Function {
	short := func(value T) int64 { return int64(int32(hash(value, 0))) }
	long := func(value T, seed int64) int64 { return int64(hash(value, uint64(seed))) }
	return []Function{fn(name, types.Int4, pure(short), t), fn(name+suffix, types.Int8, pure2(long), t, types.Int8)}
}

func hashText(text string, seed uint64) uint64 { return lookup3.Sum([]byte(text), seed) }

// hashInteger folds the high half in so that equal integers of any width hash alike.
func hashInteger(n int64, seed uint64) uint64 {
	folded := uint32(n) ^ uint32(n>>32) ^ uint32(n>>63)
	return lookup3.Sum(binary.LittleEndian.AppendUint32(nil, folded), seed)
}

// hashFloat takes both zeros for one value, and all NaNs for another.
func hashFloat(x float64, seed uint64) uint64 {
	const quietNaN = 0x7ff8 << 48
	bits := math.Float64bits(x)
	switch {
	case x == 0:
		return seed
	case math.IsNaN(x):
		bits = quietNaN
	}
	return lookup3.Sum(binary.LittleEndian.AppendUint64(nil, bits), seed)
}
