// Package types defines SQL's types, single values, and the column vectors that queries run on.
//
// Every type is held as one of a few Go types, its [Rep]. Operators are written once for each Go
// type; what sets apart two SQL types of one Rep (text form, order, range) hangs on the [Type].
package types

import (
	"math"
	"math/big"

	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/sql/types/decimal"
	"github.com/freshetdb/freshet/sql/types/geo"
	"github.com/freshetdb/freshet/sql/types/jsonb"
)

// Native lists the Go types that hold SQL values. All are immutable, so copies may share memory.
type Native interface {
	bool | int64 | float64 | string | decimal.Decimal | calendar.Interval | *Array | *Record | *jsonb.Value | *geo.Shape
}

// Rep names one of the Native types.
type Rep uint8

// The representations. The zero Rep is that of NULL.
const (
	RepBool     Rep = iota + 1
	RepInt          // integers, OIDs, dates, times and timestamps
	RepFloat        // floats, and an enum label's sort order
	RepText         // character strings, bytea, uuid's 16 bytes, json
	RepDecimal      // numeric
	RepInterval     // interval
	RepArray        // arrays
	RepRecord       // row values
	RepJSON         // jsonb
	RepShape        // geometry
)

// Value is one SQL value, for constants, parameters and the inside of arrays. Rows in bulk travel
// in a [Vector]. The zero Value is NULL.
type Value struct {
	rep        Rep
	word, more int64
	text       string
	ref        any // one of the pointer types in Native, or a large decimal
}

// Null is SQL's NULL, of any type.
var Null Value

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.rep == 0 }

// Rep tells how v is held.
func (v Value) Rep() Rep { return v.rep }

// Of wraps a Go value.
func Of[T Native](x T) Value {
	switch p := any(&x).(type) {
	case *bool:
		if *p {
			return Value{rep: RepBool, word: 1}
		}
		return Value{rep: RepBool}
	case *int64:
		return Value{rep: RepInt, word: *p}
	case *float64:
		return Value{rep: RepFloat, word: int64(math.Float64bits(*p))}
	case *string:
		return Value{rep: RepText, text: *p}
	case *decimal.Decimal:
		return Value{rep: RepDecimal, word: p.Coefficient, more: int64(p.Scale), ref: p.Big}
	case *calendar.Interval:
		return Value{rep: RepInterval, word: p.Micros, more: int64(p.Months)<<32 | int64(uint32(p.Days))}
	case **Array:
		return Value{rep: RepArray, ref: *p}
	case **Record:
		return Value{rep: RepRecord, ref: *p}
	case **jsonb.Value:
		return Value{rep: RepJSON, ref: *p}
	case **geo.Shape:
		return Value{rep: RepShape, ref: *p}
	}
	return Null
}

// As unwraps a value of T's representation. NULL gives T's zero value.
func As[T Native](v Value) (x T) {
	switch p := any(&x).(type) {
	case *bool:
		*p = v.Bool()
	case *int64:
		*p = v.Int()
	case *float64:
		*p = v.Float()
	case *string:
		*p = v.Text()
	case *decimal.Decimal:
		large, _ := v.ref.(*big.Int)
		*p = decimal.Decimal{Coefficient: v.word, Scale: int32(v.more), Big: large}
	case *calendar.Interval:
		*p = calendar.Interval{Months: int32(v.more >> 32), Days: int32(v.more), Micros: v.word}
	default:
		x, _ = v.ref.(T)
	}
	return x
}

// Int wraps any Go integer.
func Int[N ~int | ~int16 | ~int32 | ~int64 | ~uint32 | ~uint64](n N) Value {
	return Value{rep: RepInt, word: int64(n)}
}

// Bool is As[bool].
func (v Value) Bool() bool { return v.word != 0 }

// Int is As[int64].
func (v Value) Int() int64 { return v.word }

// Float is As[float64].
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.word)) }

// Text is As[string].
func (v Value) Text() string { return v.text }

// Array is a value of an array type, in row-major order. An empty array has no dimensions.
type Array struct {
	Elem   *Type
	Dims   []Dim
	Values []Value
}

// Dim is the extent of one dimension of an array.
type Dim struct{ Lower, Len int }

// NewArray makes a one-dimensional array whose subscripts start at 1.
func NewArray(elem *Type, values []Value) *Array {
	if len(values) == 0 {
		return &Array{Elem: elem}
	}
	return &Array{Elem: elem, Dims: []Dim{{Lower: 1, Len: len(values)}}, Values: values}
}

// Record is a row value. It describes itself, as all but those of a composite type share the type [Row].
type Record struct {
	Fields []Field
	Values []Value
}

// Field is a named, typed part of a row value or of a function's result.
type Field struct {
	Name string
	Type *Type
}
