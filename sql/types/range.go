package types

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Range is what a range type and its multirange type share.
//
// A value of either is a list of spans that are in order and do not touch, of which a range has one at most. It is
// held as it is stored, in a string: each span is a byte for its cuts' sides, and then their values as members.
type Range struct {
	// Subtype is that of the bounds, and Single the range type.
	Subtype, Single *Type
	// next is nil unless the subtype is discrete.
	next Successor
}

// Successor gives the value that follows another. It gives NULL for an infinity.
type Successor func(v Value) (Value, error)

// Cut divides a type's values in two, just before one of them or just after. With NULL, it is before or after all.
type Cut struct {
	Value Value
	After bool
}

// Span is the values between two cuts, of which the lower comes first. So [1,5) is from before 1 to before 5.
type Span struct{ Lower, Upper Cut }

// NewRange makes a range type and its array type. The subtype must be ordered.
func NewRange(oid, arrayOID OID, name string, subtype *Type, next Successor) *Type {
	r := &Range{Subtype: subtype, next: next}
	r.Single = r.newType(oid, arrayOID, name, "range_", Codec[string]{
		Parse: r.parseRange, AppendText: r.appendRange,
		ParseBinary: r.parseBinaryRange, AppendBinary: r.appendBinaryRange,
	})
	return r.Single
}

// NewMultirange makes a range type's multirange type, and the array type of that.
func NewMultirange(oid, arrayOID OID, name string, single *Type) *Type {
	r := single.Range
	return r.newType(oid, arrayOID, name, "multirange_", Codec[string]{
		Parse: r.parseMultirange, AppendText: r.appendMultirange,
		ParseBinary: r.parseBinaryMultirange, AppendBinary: r.appendBinaryMultirange,
	})
}

func (r *Range) newType(oid, arrayOID OID, name, ioPrefix string, c Codec[string]) *Type {
	t := &Type{
		OID: oid, Name: name, Display: name, Category: CategoryRange, Rep: RepText, Size: Varying, IOPrefix: ioPrefix,
		Range: r, constrained: r.Subtype.constrained,
	}
	c.AppendStored, c.LoadStored, c.Compare, c.AppendKey = TextCodec().AppendStored, r.load, r.compare, r.appendKey
	Define(t, c)
	Define(newArrayType(arrayOID, t), arrayCodec(t))
	return t
}

// IsRange reports whether t is a range type. A domain over one is not.
func (t *Type) IsRange() bool { return t.Range != nil && t.Range.Single == t }

// IsMultirange reports whether t is a multirange type. A domain over one is not.
func (t *Type) IsMultirange() bool { return t.Range != nil && !t.IsRange() && !t.IsDomain() }

// infinite is the sign of a cut that is before or after all values, and zero for any other.
func (c Cut) infinite() int {
	if !c.Value.IsNull() {
		return 0
	}
	return 2*int(boolByte(c.After)) - 1
}

// Compare orders two cuts.
func (r *Range) Compare(a, b Cut) int {
	if a.Value.IsNull() || b.Value.IsNull() {
		return cmp.Compare(a.infinite(), b.infinite())
	}
	return cmp.Or(r.Subtype.Compare(a.Value, b.Value), cmp.Compare(boolByte(a.After), boolByte(b.After)))
}

// Between makes the range between two bounds, of which a NULL is none. In a discrete type every cut is moved to
// before a value, so that equal ranges have equal cuts.
func (r *Range) Between(lower, upper Value, withLower, withUpper bool) (held string, err error) {
	if !lower.IsNull() && !upper.IsNull() && r.Subtype.Compare(lower, upper) > 0 {
		return "", pgerr.New(pgerr.DataException, "range lower bound must be less than or equal to range upper bound")
	}
	s := Span{Cut{lower, !lower.IsNull() && !withLower}, Cut{upper, upper.IsNull() || withUpper}}
	if r.next != nil && r.Compare(s.Lower, s.Upper) < 0 {
		err = cmp.Or(r.moveBeforeNext(&s.Lower), r.moveBeforeNext(&s.Upper))
	}
	if err != nil || r.Compare(s.Lower, s.Upper) >= 0 {
		return "", err
	}
	return r.Hold(s), nil
}

func (r *Range) moveBeforeNext(c *Cut) error {
	if !c.After || c.Value.IsNull() {
		return nil
	}
	next, err := r.next(c.Value)
	if err == nil && !next.IsNull() {
		*c = Cut{Value: next}
	}
	return err
}

// Merge sorts spans in place, and joins those that overlap or touch.
func (r *Range) Merge(spans []Span) []Span {
	slices.SortStableFunc(spans, func(a, b Span) int { return r.Compare(a.Lower, b.Lower) })
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && r.Compare(s.Lower, merged[last].Upper) <= 0 {
			merged[last] = r.Hull(merged[last], s)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// Unite makes one multirange of values that have been joined end to end.
func (r *Range) Unite(joined string) (string, error) {
	count := 0
	for reader := (storedReader{data: joined}); reader.more(); count++ {
		r.readSpan(&reader)
	}
	// Whatever works on a multirange has all its spans at hand, so that is the size to bound.
	if err := valuesize.Check(len(joined) + count*int(unsafe.Sizeof(Span{}))); err != nil {
		return "", err
	}
	return r.Hold(r.Merge(r.AppendSpans(make([]Span, 0, count), joined))...), nil
}

// Hull is the least span that covers two.
func (r *Range) Hull(a, b Span) Span {
	if r.Compare(a.Lower, b.Lower) < 0 {
		b.Lower = a.Lower
	}
	if r.Compare(a.Upper, b.Upper) > 0 {
		b.Upper = a.Upper
	}
	return b
}

// Hold makes a value of spans that are in order and do not touch.
func (r *Range) Hold(spans ...Span) string {
	var buf []byte
	for _, s := range spans {
		buf = append(buf, boolByte(s.Lower.After)|boolByte(s.Upper.After)<<1)
		buf = r.Subtype.appendStoredMember(r.Subtype.appendStoredMember(buf, s.Lower.Value), s.Upper.Value)
	}
	return string(buf)
}

// AppendSpans appends those of a value, or of several values that have been joined end to end.
func (r *Range) AppendSpans(spans []Span, held string) []Span {
	for reader := (storedReader{data: held}); reader.more(); {
		spans = append(spans, r.readSpan(&reader))
	}
	return spans
}

// Bounds lists the values at which a range or a multirange starts or ends.
func (r *Range) Bounds(held string) (bounds []Value) {
	for _, s := range r.AppendSpans(nil, held) {
		bounds = append(bounds, s.Lower.Value, s.Upper.Value)
	}
	return slices.DeleteFunc(bounds, Value.IsNull)
}

// readSpan needs a reader that has more.
func (r *Range) readSpan(reader *storedReader) Span {
	sides := reader.take(1)[0]
	return Span{Cut{reader.member(r.Subtype), sides&1 != 0}, Cut{reader.member(r.Subtype), sides&2 != 0}}
}

// load reads each span once, so that nothing else has to expect damage.
func (r *Range) load(data string) (string, error) {
	reader := storedReader{data: data}
	for reader.more() {
		r.readSpan(&reader)
	}
	return data, reader.err
}

func (r *Range) compare(x, y string) int {
	left, right := storedReader{data: x}, storedReader{data: y}
	for left.more() && right.more() {
		a, b := r.readSpan(&left), r.readSpan(&right)
		if order := cmp.Or(r.Compare(a.Lower, b.Lower), r.Compare(a.Upper, b.Upper)); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(left.data), len(right.data))
}

// appendKey starts each cut with 1, 2 or 3, for before all values, at one, or after all. A zero ends the list.
func (r *Range) appendKey(buf []byte, held string) []byte {
	for reader := (storedReader{data: held}); reader.more(); {
		s := r.readSpan(&reader)
		for _, c := range [...]Cut{s.Lower, s.Upper} {
			if buf = append(buf, byte(2+c.infinite())); !c.Value.IsNull() {
				buf = append(r.Subtype.AppendKey(buf, c.Value), boolByte(c.After))
			}
		}
	}
	return append(buf, 0)
}
