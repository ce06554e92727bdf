package filter

import (
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/decimal"
)

// Stored is how a source holds a column.
type Stored struct {
	// Type holds the column's values and orders them as the source does, collations aside. It is nil if none does.
	Type *types.Type
	Mod  types.Mod
	// Labels says that a value equals the string that it prints as, as an enum's does.
	Labels bool
	// HiddenDigits says that the source may compare more digits than it prints.
	HiddenDigits bool
	// ZeroDates says that some values which are not NULL are read as NULL.
	ZeroDates bool
}

// fidelity says which of a source's own tests of a column can stand in for Freshet's tests of the values read from it.
type fidelity uint8

const (
	// opaque allows none.
	opaque fidelity = iota
	// exact allows all.
	exact
	// integral allows =, IN and ranges.
	integral
	// near allows the range of values that would be read as a constant.
	near
	// nonzero is a number that is read as a boolean.
	nonzero
	// labelled allows = and IN, with strings that any type would print and compare alike.
	labelled
	// collated allows =, IN and LIKE: what matches byte for byte matches in every collation.
	collated
)

// Reading is a source's column as Freshet reads it: printed by the source, and parsed as the declared type.
type Reading struct {
	// name is the column's at the source, and t and mod are the declared type.
	name string
	t    *types.Type
	mod  types.Mod
	// stored is nil if nothing is known of it.
	stored   *Stored
	fidelity fidelity
}

// BlindReading is a column that a source may hold as any type.
func BlindReading(name string, t *types.Type, mod types.Mod) Reading {
	r := Reading{name: name, t: t, mod: mod}
	switch {
	case t.IsInteger():
		r.fidelity = integral
	case t == types.Numeric || t == types.Date || t == types.Timestamp:
		r.fidelity = near
	case t == types.Text || t == types.Varchar:
		r.fidelity = labelled
	}
	return r
}

// KnownReading is a column whose type at the source is known. t is nil if the declared type is not.
func KnownReading(name string, t *types.Type, mod types.Mod, stored Stored) Reading {
	r := Reading{name: name, t: t, mod: mod, stored: &stored}
	switch from := stored.Type; {
	case t == nil:
	case IsText(t) && (from == types.Text || from == types.Varchar):
		r.fidelity = collated
	case IsText(t) && stored.Labels:
		r.fidelity = labelled
	case from == nil:
	case r.keepsValues():
		r.fidelity = exact
	case isNumber(t) && isNumber(from), isMoment(t) && isMoment(from):
		r.fidelity = near
	case t == types.Bool && from.IsInteger():
		r.fidelity = nonzero
	}
	return r
}

// IsExact reports whether the source's own tests of the column are those of the values that are read from it.
func (r Reading) IsExact() bool { return r.fidelity == exact }

func isNumber(t *types.Type) bool { return t.IsInteger() || t.IsFloat() || t == types.Numeric }

func isMoment(t *types.Type) bool {
	return t == types.Date || t == types.Timestamp || t == types.Timestamptz
}

// keepsValues reports whether a stored value, if it can be read at all, is read as itself.
func (r Reading) keepsValues() bool {
	from := r.stored.Type
	switch {
	case r.stored.HiddenDigits || from.IsFloat() || IsText(from):
		return false
	case r.t.IsInteger():
		return from.IsInteger() || from == types.Numeric
	case r.t == types.Numeric && from.IsInteger():
		return r.mod < 0 || scaleOf(r.mod) >= 0
	case r.t != from || !Comparable(from):
		return false
	case r.mod < 0 || r.stored.Mod < 0:
		return r.mod < 0
	case from == types.Numeric:
		return scaleOf(r.mod) >= scaleOf(r.stored.Mod)
	}
	return r.mod >= r.stored.Mod
}

// keepsNulls reports whether only NULL is read as NULL. A blank string is too, unless it is read as text.
func (r Reading) keepsNulls() bool {
	switch {
	case r.stored == nil || r.t == nil:
		return false
	case IsText(r.t):
		return true
	}
	return r.stored.Type != nil && !IsText(r.stored.Type) && !r.stored.ZeroDates
}

// DropsSpaces reports whether a declared type may read a stored string without some of its trailing spaces, or
// ignore them. A varchar(n) drops those beyond its length.
func DropsSpaces(t *types.Type, mod types.Mod, stored Stored) bool {
	fits := stored.Type == types.Varchar && stored.Mod >= 0 && stored.Mod <= mod
	return t == types.Bpchar && stored.Type != types.Bpchar || t == types.Varchar && mod >= 0 && !fits
}

// LengthOf is the n of a varchar(n).
func LengthOf(mod types.Mod) int {
	const modOffset = 4
	return int(mod - modOffset)
}

func scaleOf(mod types.Mod) int {
	_, scale := mod.PrecisionAndScale()
	return scale
}

// slack is how far a stored number can be from the number that it is read as.
func (r Reading) slack(read decimal.Decimal) decimal.Decimal {
	// A float may be printed with only six digits.
	const floatDigits = 6
	var slack decimal.Decimal
	if r.t == types.Numeric && r.mod >= 0 {
		slack = decimal.New(5, scaleOf(r.mod)+1)
	}
	if r.stored != nil && r.stored.HiddenDigits {
		slack = slack.Add(decimal.New(1, scaleOf(r.stored.Mod)))
	}
	if reach := read.Abs().Add(slack); !reach.IsZero() && r.involvesFloat() {
		slack = slack.Add(decimal.New(1, floatDigits-reach.Magnitude()))
	}
	return slack
}

func (r Reading) involvesFloat() bool {
	return r.stored == nil || r.stored.Type.IsFloat() || r.t.IsFloat()
}
