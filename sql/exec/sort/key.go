package sort

import (
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// AppendKey appends bytes that sort as the key asks, and are no prefix of another value's.
func AppendKey(data []byte, values *types.Vector, row int32, key plan.SortKey) []byte {
	const nullFirst, present, nullLast = 0, 1, 2
	if values.Nulls[row] {
		if key.NullsFirst {
			return append(data, nullFirst)
		}
		return append(data, nullLast)
	}
	start := len(data) + 1
	data = values.AppendKey(append(data, present), int(row))
	if key.Descending {
		for i := start; i < len(data); i++ {
			data[i] = ^data[i]
		}
	}
	return data
}

// AppendKeys is AppendKey for several columns, all ascending.
func AppendKeys(data []byte, keys []*types.Vector, row int32) []byte {
	for _, key := range keys {
		data = AppendKey(data, key, row, plan.SortKey{})
	}
	return data
}
