package builtin

import (
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

var floorOfQuotient = numericFn2("/", Binary(decimal.Decimal.DivFloor))

// Fused is a function of inner's arguments that gives what outer makes of inner's result, and more
// quickly. It is nil if there is none.
func Fused(outer, inner *Function) *Function {
	if outer.Name == "floor" && outer.ID == 0 && inner.Name == "/" && inner.ID == 0 && inner.Result == types.Numeric {
		return &floorOfQuotient
	}
	return nil
}
