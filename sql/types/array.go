package types

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// The limits of an array.
const (
	MaxArrayDims   = 6
	MaxArrayValues = 1<<27 - 1
)

func init() {
	for _, t := range builtins {
		if t.Array != nil {
			Define(t.Array, arrayCodec(t))
		}
	}
	Define(Int2Vector, catalogVectorCodec(Int2))
	Define(OidVector, catalogVectorCodec(Oid))
}

func arrayCodec(elem *Type) Codec[*Array] {
	return Codec[*Array]{
		Parse:        func(env Env, text string) (*Array, error) { return parseArray(env, elem, text) },
		AppendText:   func(env Env, buf []byte, a *Array) []byte { return appendArrayText(env, buf, elem, a) },
		ParseBinary:  func(env Env, data []byte) (*Array, error) { return parseBinaryArray(env, elem, data) },
		AppendBinary: func(env Env, buf []byte, a *Array) []byte { return appendBinaryArray(env, buf, elem, a) },
		AppendStored: func(buf []byte, a *Array) []byte { return appendStoredArray(buf, elem, a) },
		LoadStored:   func(data string) (*Array, error) { return loadStoredArray(elem, data) },
		Compare:      func(a, b *Array) int { return compareArrays(elem, a, b) },
		AppendKey:    func(buf []byte, a *Array) []byte { return appendArrayKey(buf, elem, a) },
		ParseMod:     elem.ParseMod,
		Format:       func(mod Mod) string { return elem.Format(mod) + "[]" },
		Fit: func(a *Array, mod Mod, explicit bool) (*Array, error) {
			fitted := arrayBuilder{Array: &Array{Elem: elem, Dims: a.Dims, Values: make([]Value, 0, len(a.Values))}}
			for _, v := range a.Values {
				if err := fitted.add(elem.Fit(v, mod, explicit)); err != nil {
					return nil, err
				}
			}
			return fitted.Array, nil
		},
	}
}

// arrayBuilder bounds an array as it grows, since a few bytes of input can make a large element.
type arrayBuilder struct {
	*Array
	bytes int
}

// add takes the result of making an element.
func (b *arrayBuilder) add(v Value, err error) error {
	if err != nil {
		return err
	}
	b.Values, b.bytes = append(b.Values, v), b.bytes+v.Bytes()
	return valuesize.Check(b.bytes)
}

// NewCatalogVector makes an int2vector or an oidvector: an array whose subscripts start at 0.
func NewCatalogVector(elem *Type, values []Value) *Array {
	a := NewArray(elem, values)
	if len(values) > 0 {
		a.Dims[0].Lower = 0
	}
	return a
}

func catalogVectorCodec(elem *Type) Codec[*Array] {
	c := arrayCodec(elem)
	c.Parse = func(env Env, text string) (*Array, error) {
		read := arrayBuilder{Array: &Array{}}
		for field := range strings.FieldsSeq(text) {
			if err := read.add(elem.Parse(env, field)); err != nil {
				return nil, err
			}
		}
		return NewCatalogVector(elem, read.Values), nil
	}
	c.AppendText = func(env Env, buf []byte, a *Array) []byte {
		for i, v := range a.Values {
			if i > 0 {
				buf = append(buf, ' ')
			}
			buf = elem.AppendText(env, buf, v)
		}
		return buf
	}
	return c
}

// compareArrays goes by the values, with NULL last, and then by the shape.
func compareArrays(elem *Type, a, b *Array) int {
	if order := slices.CompareFunc(a.Values, b.Values, elem.compareNullable); order != 0 {
		return order
	}
	return cmp.Or(
		cmp.Compare(len(a.Dims), len(b.Dims)),
		slices.CompareFunc(a.Dims, b.Dims, func(x, y Dim) int { return cmp.Compare(x.Len, y.Len) }),
		slices.CompareFunc(a.Dims, b.Dims, func(x, y Dim) int { return cmp.Compare(x.Lower, y.Lower) }),
	)
}

func (t *Type) compareNullable(a, b Value) int {
	if a.IsNull() || b.IsNull() {
		return int(boolByte(a.IsNull())) - int(boolByte(b.IsNull()))
	}
	return t.Compare(a, b)
}

// In the key of an array or a row value, one of these stands before each member or after the last.
const (
	keyEnd = iota
	keyMember
	keyNullMember
)

func (t *Type) appendMemberKey(buf []byte, v Value) []byte {
	if v.IsNull() {
		return append(buf, keyNullMember)
	}
	return t.AppendKey(append(buf, keyMember), v)
}

func appendArrayKey(buf []byte, elem *Type, a *Array) []byte {
	for _, v := range a.Values {
		buf = elem.appendMemberKey(buf, v)
	}
	buf = append(buf, keyEnd, byte(len(a.Dims)))
	for _, dim := range a.Dims {
		buf = AppendIntKey(buf, int64(dim.Len))
	}
	for _, dim := range a.Dims {
		buf = AppendIntKey(buf, int64(dim.Lower))
	}
	return buf
}

// appendStoredArray writes varints for the count of dimensions and for each one's lower bound and
// length, then the members.
func appendStoredArray(buf []byte, elem *Type, a *Array) []byte {
	buf = binary.AppendVarint(buf, int64(len(a.Dims)))
	for _, dim := range a.Dims {
		buf = binary.AppendVarint(binary.AppendVarint(buf, int64(dim.Lower)), int64(dim.Len))
	}
	for _, v := range a.Values {
		buf = elem.appendStoredMember(buf, v)
	}
	return buf
}

func loadStoredArray(elem *Type, data string) (*Array, error) {
	both := new(struct { // one allocation serves the usual array
		Array
		first [1]Dim
	})
	r, a := storedReader{data: data}, &both.Array
	if dims := min(r.int(), MaxArrayDims); dims > 0 {
		for a.Dims = both.first[:0]; len(a.Dims) < dims; {
			a.Dims = append(a.Dims, Dim{Lower: r.int(), Len: r.int()})
		}
	}
	count, err := countValues(a.Dims)
	a.Elem, a.Values = elem, slices.Grow(a.Values, min(count, len(data)))
	for r.more() {
		a.Values = append(a.Values, r.member(elem))
	}
	if r.err == nil && (err != nil || count != len(a.Values)) {
		return nil, errStoredFormat("array")
	}
	return a, r.err
}

// countValues checks an array's dimensions and gives the number of values in it.
func countValues(dims []Dim) (int, error) {
	count := min(len(dims), 1)
	for _, dim := range dims {
		count *= dim.Len
		if dim.Len < 0 || count > MaxArrayValues {
			return 0, pgerr.New(pgerr.ProgramLimitExceeded,
				"array size exceeds the maximum allowed (%d)", MaxArrayValues)
		}
		if dim.Lower+dim.Len > math.MaxInt32 {
			return 0, pgerr.New(pgerr.ProgramLimitExceeded, "array lower bound is too large: %d", dim.Lower)
		}
	}
	return count, nil
}

func errTooManyDims() error {
	return pgerr.New(pgerr.ProgramLimitExceeded,
		"number of array dimensions exceeds the maximum allowed (%d)", MaxArrayDims)
}

func appendBinaryArray(env Env, buf []byte, elem *Type, a *Array) []byte {
	buf = appendInt32(buf, len(a.Dims))
	buf = appendInt32(buf, int(boolByte(slices.ContainsFunc(a.Values, Value.IsNull))))
	buf = appendInt32(buf, int(elem.OID))
	for _, dim := range a.Dims {
		buf = appendInt32(appendInt32(buf, dim.Len), dim.Lower)
	}
	for _, v := range a.Values {
		buf = elem.appendBinaryMember(env, buf, v)
	}
	return buf
}

func parseBinaryArray(env Env, elem *Type, data []byte) (*Array, error) {
	r, a := binaryReader{data: data}, &Array{Elem: elem}
	dims, flags, oid := r.int(), r.int(), OID(r.int())
	switch {
	case r.err != nil:
		return nil, r.err
	case dims > MaxArrayDims:
		return nil, errTooManyDims()
	case dims < 0 || flags != 0 && flags != 1:
		return nil, ErrBinaryFormat()
	case oid != elem.OID && ByOID(oid) != nil:
		return nil, pgerr.New(pgerr.DatatypeMismatch,
			"binary data has array element type %d (%s) instead of expected %d (%s)",
			oid, ByOID(oid), elem.OID, elem)
	}
	for range dims {
		a.Dims = append(a.Dims, Dim{Len: r.int(), Lower: r.int()})
	}
	count, err := countValues(a.Dims)
	if err != nil {
		return nil, err
	}
	if count == 0 {
		a.Dims = nil
	}
	for read := (arrayBuilder{Array: a}); len(a.Values) < count && r.err == nil; {
		if err := read.add(r.member(env, elem), nil); err != nil {
			return nil, err
		}
	}
	return a, r.finish()
}
