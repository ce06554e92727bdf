// Package jsonb is parsed JSON with PostgreSQL's key order and exact numbers.
//
// The type json is text, kept as written. [ParseVerbatim] gives it the same tree, with its members
// in their order and each value's own text, so that one implementation serves both types.
package jsonb

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/freshetdb/freshet/internal/nesting"
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// MaxDepth is how deep arrays and objects may nest. It bounds every recursion over a Value.
const MaxDepth = nesting.Ceiling

// Kind is the type of a JSON value.
type Kind uint8

// The kinds, in sort order.
const (
	Null Kind = iota
	String
	Number
	Boolean
	Array
	Object
)

// String is the kind's name in jsonb_typeof.
func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// Value is an immutable JSON document.
type Value struct {
	kind Kind
	// depth counts the levels of arrays and objects.
	depth   int32
	boolean bool
	text    string
	number  decimal.Decimal
	// members are an array's elements, which have no keys, or an object's members. Unless the value
	// is verbatim, those are sorted by compareKeys and no key repeats.
	members []Member
	// source is the text of a verbatim value, or of a reopened one, which has unread in place of members and depth.
	source string
	unread *unread
	// memberBytes is the sum of the members' sizes.
	memberBytes int
}

// nodeBytes is what a value takes with its place among the members of another.
const nodeBytes = int(unsafe.Sizeof(Value{}) + unsafe.Sizeof(Member{}))

// Bytes estimates the memory of the document, and is no less than about its text.
func (v *Value) Bytes() int {
	return nodeBytes + len(v.text) + v.memberBytes + v.number.ExcessBytes()
}

// Member is an object's key and value, or an array's element.
type Member struct {
	Key   string
	Value *Value
}

var null, yes, no = &Value{}, &Value{kind: Boolean, boolean: true}, &Value{kind: Boolean}

// NewNull is JSON's null.
func NewNull() *Value { return null }

// NewString makes a string.
func NewString(text string) *Value { return &Value{kind: String, text: text} }

// NewNumber makes a number, which must be finite.
func NewNumber(number decimal.Decimal) *Value { return &Value{kind: Number, number: number} }

// NewBool is true or false.
func NewBool(truth bool) *Value {
	if truth {
		return yes
	}
	return no
}

// NewArray makes an array, and keeps elements.
func NewArray(elements []Member) (*Value, error) { return newContainer(Array, elements).checked() }

// NewObject makes an object, and keeps members. Of members with one key, the last stays.
func NewObject(members []Member) (*Value, error) {
	return newContainer(Object, sortMembers(members)).checked()
}

func newContainer(kind Kind, members []Member) *Value {
	v := &Value{kind: kind, members: members, depth: 1}
	for _, member := range members {
		v.depth = max(v.depth, member.Value.tree().depth+1)
		v.memberBytes += len(member.Key) + member.Value.Bytes()
	}
	return v
}

func (v *Value) checked() (*Value, error) {
	if v.depth > MaxDepth {
		return nil, tooDeep()
	}
	return v, valuesize.Check(v.Bytes())
}

func tooDeep() error {
	return nesting.TooDeep("JSON", MaxDepth)
}

// compareKeys puts shorter keys first.
func compareKeys(a, b string) int {
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

func sortMembers(members []Member) []Member {
	slices.SortStableFunc(members, func(a, b Member) int { return compareKeys(a.Key, b.Key) })
	kept := members[:0]
	for i, member := range members {
		if i+1 == len(members) || members[i+1].Key != member.Key {
			kept = append(kept, member)
		}
	}
	return kept
}

// Kind is the value's type.
func (v *Value) Kind() Kind { return v.kind }

// IsScalar reports whether v is neither an array nor an object.
func (v *Value) IsScalar() bool { return v.kind < Array }

// Bool is a boolean's value.
func (v *Value) Bool() bool { return v.boolean }

// Number is a number's value, unless it is verbatim.
func (v *Value) Number() decimal.Decimal { return v.number }

// Members lists an object's members or an array's elements. The caller must not change them.
func (v *Value) Members() []Member { return v.tree().members }

// Field is an object's member, or nil.
func (v *Value) Field(key string) *Value {
	if v.kind != Object {
		return nil
	}
	if v.searchable() {
		if text := printedField(v.source, key); text != "" {
			return Reopen(text)
		}
	} else if v = v.tree(); v.source != "" {
		for _, member := range slices.Backward(v.Members()) {
			if member.Key == key {
				return member.Value
			}
		}
	} else if i, found := v.search(key); found {
		return v.Members()[i].Value
	}
	return nil
}

func (v *Value) search(key string) (int, bool) {
	return slices.BinarySearchFunc(v.Members(), key, func(m Member, key string) int { return compareKeys(m.Key, key) })
}

// Element is an array's element, counted from zero, or from -1 at the end; or nil.
func (v *Value) Element(index int64) *Value {
	if i := v.position(index); v.kind == Array && i >= 0 && i < len(v.Members()) {
		return v.Members()[i].Value
	}
	return nil
}

func (v *Value) position(index int64) int {
	if index < 0 {
		return len(v.Members()) + int(index)
	}
	return int(index)
}

// At follows a path of keys and indexes, and gives nil if it leads nowhere.
func (v *Value) At(path []string) *Value {
	for _, step := range path {
		if index, ok := parseIndex(step); ok && v.kind == Array {
			v = v.Element(index)
		} else {
			v = v.Field(step)
		}
		if v == nil {
			break
		}
	}
	return v
}

// HasUniqueKeys reports whether no object in a verbatim document repeats a key.
func (v *Value) HasUniqueKeys() bool {
	if v.kind == Object && len(sortMembers(slices.Clone(v.Members()))) < len(v.Members()) {
		return false
	}
	return !slices.ContainsFunc(v.Members(), func(m Member) bool { return !m.Value.HasUniqueKeys() })
}

// Has reports whether text is a key of an object, a string in an array, or the string itself.
func (v *Value) Has(text string) bool {
	switch v.kind {
	case Object:
		return v.Field(text) != nil
	case Array:
		return slices.ContainsFunc(v.Members(), func(m Member) bool { return m.Value.isString(text) })
	default:
		return v.isString(text)
	}
}

func (v *Value) isString(text string) bool { return v.kind == String && v.text == text }

// Contains is the operator @>. At the top only, an array contains a scalar that it holds.
// The work may be that of each member against each, so it gives up once stop returns an error.
func (v *Value) Contains(other *Value, stop func() error) bool {
	if v.kind == Array && other.IsScalar() {
		return v.anyContains(other, stop)
	}
	return v.contains(other, stop)
}

func (v *Value) contains(other *Value, stop func() error) bool {
	if v.kind != other.kind || v.IsScalar() {
		return v.compare(other) == 0
	}
	for _, wanted := range other.Members() {
		if v.kind == Array && !v.anyContains(wanted.Value, stop) {
			return false
		}
		if v.kind == Object && !v.fieldContains(wanted, stop) {
			return false
		}
	}
	return true
}

func (v *Value) fieldContains(wanted Member, stop func() error) bool {
	if v.unread != nil && wanted.Value.kind == String {
		text, kind := v.FieldText(wanted.Key)
		return kind == String && text == wanted.Value.text
	}
	field := v.Field(wanted.Key)
	return field != nil && field.contains(wanted.Value, stop)
}

func (v *Value) anyContains(other *Value, stop func() error) bool {
	return stop() == nil && slices.ContainsFunc(v.Members(), func(m Member) bool {
		return m.Value.contains(other, stop)
	})
}

// Compare orders documents as PostgreSQL does: by kind, then by size, then member by member. It
// keeps PostgreSQL's quirk that an empty array at the top comes before everything.
func (v *Value) Compare(other *Value) int {
	if v.IsEmptyArray() != other.IsEmptyArray() {
		return compareBools(other.IsEmptyArray(), v.IsEmptyArray())
	}
	return v.compare(other)
}

// IsEmptyArray reports whether v is [].
func (v *Value) IsEmptyArray() bool { return v.kind == Array && len(v.Members()) == 0 }

func (v *Value) compare(other *Value) int {
	if order := cmp.Or(cmp.Compare(v.kind, other.kind),
		cmp.Compare(len(v.Members()), len(other.Members()))); order != 0 {
		return order
	}
	switch v.kind {
	case String:
		return strings.Compare(v.text, other.text)
	case Number:
		return v.number.Cmp(other.number)
	case Boolean:
		return compareBools(v.boolean, other.boolean)
	}
	return slices.CompareFunc(v.Members(), other.Members(), func(a, b Member) int {
		if a.Key != b.Key {
			return strings.Compare(a.Key, b.Key)
		}
		return a.Value.compare(b.Value)
	})
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
