package object

import (
	"time"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// TimeOrNull is a timestamptz value that is NULL when zero.
func TimeOrNull(t time.Time) types.Value {
	if t.IsZero() {
		return types.Null
	}
	return types.Int(calendar.FromTime(t))
}
