package spill

import (
	"unsafe"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// BatchBytes estimates what a copy of some rows would hold, with room to sort or chain them.
func BatchBytes(columns []*types.Vector, rows types.Selection) int {
	const word = 8
	bytes := word * len(rows)
	for _, column := range columns {
		switch column.Type.Rep {
		case types.RepBool, types.RepInt, types.RepFloat:
			bytes += (word + 1) * len(rows)
		case types.RepDecimal, types.RepInterval:
			bytes += int(unsafe.Sizeof(decimal.Decimal{})+1) * len(rows)
		case types.RepText:
			texts := types.Data[string](column)
			for _, i := range rows {
				bytes += 2*word + 1
				if !column.Nulls[i] {
					bytes += len(texts[i])
				}
			}
		default:
			for _, i := range rows {
				bytes += column.Get(int(i)).Bytes()
			}
		}
	}
	return bytes
}
