package types

import (
	"cmp"
	"encoding/binary"
)

// A description follows the OID of a user's type in a stored [Row], as there is no catalog at hand when
// that is read back. It starts with one of these.
const (
	describesArray = iota
	describesEnum
	describesDomain
	describesComposite
	describesRange
	describesMultirange
)

func appendVarints(buf []byte, numbers ...int) []byte {
	for _, n := range numbers {
		buf = binary.AppendVarint(buf, int64(n))
	}
	return buf
}

func appendName(buf []byte, name string) []byte { return Text.appendStoredMember(buf, Of(name)) }

func appendTypeDescription(buf []byte, t *Type) []byte {
	buf = appendVarints(buf, int(t.OID))
	start := func(kind, number int) []byte {
		return appendName(appendVarints(buf, kind, int(t.Array.OID), number), t.Name)
	}
	switch {
	case ByOID(t.OID) != nil:
	case t.IsDomain():
		buf = appendTypeDescription(start(describesDomain, int(t.Domain.Mod)), t.Base())
	case t.Elem != nil:
		buf = appendTypeDescription(appendVarints(buf, describesArray), t.Elem)
	case t.IsRange():
		buf = appendTypeDescription(start(describesRange, 0), t.Range.Subtype)
	case t.IsMultirange():
		buf = appendTypeDescription(start(describesMultirange, 0), t.Range.Single)
	case t.IsComposite():
		buf = start(describesComposite, len(t.Fields))
		for i, field := range t.Fields {
			buf = appendVarints(buf, t.Attributes[i].ID, int(t.FieldMod(i)))
			buf = appendTypeDescription(appendName(buf, field.Name), field.Type)
		}
	default:
		buf = start(describesEnum, len(t.Labels))
		for _, label := range t.Labels {
			buf = Float8.appendStoredMember(appendName(buf, label.Name), Of(label.Order))
		}
	}
	return buf
}

func (r *storedReader) typeDescription() *Type {
	oid := OID(r.int())
	if t := ByOID(oid); t != nil {
		return t
	}
	kind := r.int()
	if r.err != nil {
		return Text
	}
	if kind == describesArray {
		return cmp.Or(r.typeDescription().Array, Text.Array)
	}
	arrayOID, number, name := OID(r.int()), r.int(), r.member(Text).Text()
	switch kind {
	case describesDomain:
		return NewDomain(oid, arrayOID, name, r.typeDescription(), Mod(number))
	case describesRange:
		return NewRange(oid, arrayOID, name, r.typeDescription(), nil)
	case describesMultirange:
		if single := r.typeDescription(); single.IsRange() {
			return NewMultirange(oid, arrayOID, name, single)
		}
		return Text // the reader has failed
	case describesComposite:
		var fields []Field
		var attributes []Attribute
		for len(fields) < number && r.more() {
			attributes = append(attributes, Attribute{ID: r.int(), Mod: Mod(r.int())})
			fields = append(fields, Field{Name: r.member(Text).Text(), Type: r.typeDescription()})
		}
		return NewComposite(oid, arrayOID, name, fields, attributes)
	}
	var labels []Label
	for len(labels) < number && r.more() {
		labels = append(labels, Label{Name: r.member(Text).Text(), Order: r.member(Float8).Float()})
	}
	return NewEnum(oid, arrayOID, name, labels)
}
