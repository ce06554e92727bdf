package types

import (
	"github.com/freshetdb/freshet/sql/types/collation"
)

// Domain is what a domain adds to the type that it is over. Its constraints are not here: they are
// expressions, which the binder puts wherever a value enters the domain.
type Domain struct {
	// Over is the type that the domain was declared over, which may be another domain.
	Over *Type
	// Base is the first type beneath that is no domain, and Mod its modifier.
	Base *Type
	Mod  Mod
	// Collation is nil unless the domain was declared with one.
	Collation *collation.Collation
}

// NewDomain makes a domain and its array type. Values are read, stored and ordered as the base's are.
func NewDomain(oid, arrayOID OID, name string, over *Type, mod Mod) *Type {
	base, mod := over.Base(), over.BaseMod(mod)
	t := new(*base)
	t.OID, t.Name, t.Display, t.Preferred, t.constrained = oid, name, name, false, true
	t.Domain, t.Extension = &Domain{Over: over, Base: base, Mod: mod}, ""
	t.forms.parseMod, t.forms.fit, t.forms.fitAt, t.forms.format = nil, nil, nil, nil
	if mod != NoMod {
		t.fitOnInput()
	}
	Define(newArrayType(arrayOID, t), arrayCodec(t))
	return t
}

// fitOnInput makes a domain's text and binary input meet the base's modifier.
func (t *Type) fitOnInput() {
	base, mod := t.Domain.Base, t.Domain.Mod
	fit := func(v Value, err error) (Value, error) {
		if err != nil {
			return Null, err
		}
		return base.Fit(v, mod, false)
	}
	t.forms.parse = func(env Env, text string) (Value, error) { return fit(base.Parse(env, text)) }
	t.forms.parseBinary = func(env Env, data []byte) (Value, error) { return fit(base.ParseBinary(env, data)) }
	t.forms.parseAt = func(env Env, v *Vector, i int, text string) error {
		value, err := t.Parse(env, text)
		v.Set(i, value)
		return err
	}
	t.forms.parseBinaryAt = func(env Env, v *Vector, i int, data []byte) error {
		value, err := t.ParseBinary(env, data)
		v.Set(i, value)
		return err
	}
}

// IsDomain reports whether t is a domain.
func (t *Type) IsDomain() bool { return t.Domain != nil }

// Base is the type beneath a domain, and any other type itself.
func (t *Type) Base() *Type {
	if t.Domain != nil {
		return t.Domain.Base
	}
	return t
}

// BaseMod is the modifier that goes with Base, given the one that goes with t.
func (t *Type) BaseMod(mod Mod) Mod {
	if t.Domain != nil {
		return t.Domain.Mod
	}
	return mod
}

// Constrained reports whether t is a domain or has one among its parts, so that a value which has
// merely been parsed may not be of the type.
func (t *Type) Constrained() bool { return t.constrained }

// IsArray is false of int2vector, oidvector and a domain over an array, which merely have elements.
func (t *Type) IsArray() bool { return t.Elem != nil && t.Elem.Array == t }

// Parts lists the types of which t is directly made.
func (t *Type) Parts() (parts []*Type) {
	switch {
	case t.Domain != nil:
		return []*Type{t.Domain.Over}
	case t.Elem != nil:
		return []*Type{t.Elem}
	case t.IsRange():
		return []*Type{t.Range.Subtype}
	case t.IsMultirange():
		return []*Type{t.Range.Single}
	}
	for _, field := range t.Fields {
		parts = append(parts, field.Type)
	}
	return parts
}

// Contains reports whether t, or a part of it at any depth, has an OID.
func (t *Type) Contains(oid OID) bool {
	seen := map[OID]bool{t.OID: true}
	for pending := []*Type{t}; len(pending) > 0 && !seen[oid]; pending = pending[1:] {
		for _, part := range pending[0].Parts() {
			if !seen[part.OID] {
				seen[part.OID], pending = true, append(pending, part)
			}
		}
	}
	return seen[oid]
}
