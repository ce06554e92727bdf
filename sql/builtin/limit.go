package builtin

import (
	"math"

	"github.com/freshetdb/freshet/sql/types"
)

// RowsRead adds a LIMIT's count to its offset. It cannot fail: a sum too large is as good as no limit,
// and the LIMIT itself refuses a negative term before it reads anything.
var RowsRead = new(fn("+", types.Int8, Binary(func(count, offset int64) (int64, error) {
	count, offset = max(count, 0), max(offset, 0)
	return offset + min(count, math.MaxInt64-offset), nil
}), types.Int8, types.Int8))
