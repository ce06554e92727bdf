// Package decimal is PostgreSQL's numeric: exact, with a display scale, NaN and the infinities.
package decimal

import "github.com/cockroachdb/apd/v3"

// Decimal is immutable. It is Coefficient × 10^-Scale while that fits, and Big otherwise.
type Decimal struct {
	Coefficient int64
	Scale       int32
	Big         *apd.Decimal
}
