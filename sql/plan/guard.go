package plan

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// Guard is what the values of a type must meet, because of the domains in it. A nil Guard asks nothing.
type Guard struct {
	Type    *types.Type
	NotNull bool
	// Checks are a domain's, after those of the domains beneath it.
	Checks []DomainCheck
	// Elem guards an array's elements or a range's bounds, and Fields has a guard for each of a row's.
	Elem   *Guard
	Fields []*Guard
	// Volatility is that of the least predictable check, at any depth.
	Volatility builtin.Volatility
}

// DomainCheck is a domain's CHECK constraint, bound over Value.
type DomainCheck struct {
	Name, Schema string
	Value        *Column
	Condition    Expr
}
