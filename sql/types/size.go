package types

import (
	"unsafe"

	"github.com/freshetdb/freshet/sql/types/decimal"
	"github.com/freshetdb/freshet/sql/types/geo"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// BoxBytes is the size of a [Value] itself, and so the least that an element of an array takes.
const BoxBytes = int(unsafe.Sizeof(Value{}))

// Bytes estimates the memory that a value takes. A part that occurs twice counts twice, as it
// would in a copy or in the value's text.
func (v Value) Bytes() int {
	var parts []Value
	switch v.rep {
	case RepDecimal:
		return BoxBytes + As[decimal.Decimal](v).ExcessBytes()
	case RepArray:
		parts = As[*Array](v).Values
	case RepRecord:
		parts = As[*Record](v).Values
	case RepJSON:
		return BoxBytes + As[*jsonb.Value](v).Bytes()
	case RepShape:
		return BoxBytes + As[*geo.Shape](v).Bytes()
	}
	bytes := BoxBytes + len(v.text)
	for _, part := range parts {
		bytes += part.Bytes()
	}
	return bytes
}

// CanBeLarge reports whether a value of the type may take far more than its place in a vector.
// A number, which has some tens of kilobytes at most, does not count.
func (t *Type) CanBeLarge() bool { return t.Rep == RepText || t.Rep >= RepArray }
