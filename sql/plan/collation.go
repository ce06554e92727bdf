package plan

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// Collating is the collation that an expression has, by the rules of "Collation Support" in PostgreSQL's manual.
// The zero value is the database's.
type Collating struct {
	Collation *collation.Collation
	Strength  Strength
}

// Strength says where a collation comes from. The stronger wins.
type Strength uint8

// The strengths. Two collations of one strength make the next, which has none.
const (
	Implicit Strength = iota + 1 // a column's or a type's
	Indeterminate
	Explicit // written with COLLATE
	Mismatched
)

// Declared is the Collating of a column or a type with a collation, which may be nil.
func Declared(c *collation.Collation) Collating {
	if c == nil {
		return Collating{}
	}
	return Collating{c, Implicit}
}

// Weakened is the Collating outside the query that has it.
func (c Collating) Weakened() Collating {
	if c.Strength == Explicit {
		c.Strength = Implicit
	}
	return c
}

// CollatingOf combines the collations of some expressions.
func CollatingOf(exprs ...Expr) (all Collating) {
	for _, e := range exprs {
		next := collatingOf(e)
		switch {
		case next.Strength == Implicit && next.Collation.ID == collation.Default.ID:
		case next.Strength > all.Strength:
			all = next
		case next.Strength == all.Strength && next.Collation.OID() != all.Collation.OID():
			all = Collating{Strength: all.Strength + 1}
		}
	}
	return all
}

func collatingOf(e Expr) (found Collating) {
	if e == nil || !e.Type().Collatable() && e.Type() != types.Unknown {
		return found
	}
	own := Declared(e.Type().OwnCollation())
	switch e := e.(type) {
	case *Const, *Param:
	case *Column:
		found = e.Collating
	case *Cast:
		if e.Collate != nil {
			return Collating{e.Collate, Explicit}
		}
		if found = collatingOf(e.Arg); e.T.IsDomain() && own.Strength != 0 && found.Strength != Explicit {
			return own
		}
	case *Let:
		found = collatingOf(e.Body)
	case *Field:
		if row := e.Arg.Type(); e.Index < len(row.Attributes) {
			found = Declared(row.Attributes[e.Index].Collation)
		}
	case *Subquery:
		found = e.Plan.Output()[0].Collating
	default:
		found = CollatingOf(Operands(e)...)
	}
	if found.Strength == 0 {
		return own
	}
	return found
}

// Keyed gives a text, or an array of texts, the order and the equality of a collation.
func Keyed(e Expr, c *collation.Collation) Expr {
	if c.SortsByBytes() || !e.Type().Collatable() {
		return e
	}
	return retyped(e, e.Type().Collated(c))
}

// retyped converts between a type and its collated forms.
func retyped(e Expr, t *types.Type) Expr {
	cast := &Cast{Arg: e, T: t, Mod: ModOf(e), Implicit: true}
	if t.Elem != nil {
		cast.Convert = builtin.RetypeArray
	}
	return cast
}

// Unkeyed is the value of an expression that may be [Keyed].
func Unkeyed(e Expr) Expr {
	if t := e.Type(); t.Order != nil {
		if cast, ok := e.(*Cast); ok && cast.Arg.Type() == t.Uncollated() {
			return cast.Arg
		}
		return retyped(e, t.Uncollated())
	}
	return e
}

// keyedValue is what [Keyed] was given, less any cast that has no bearing on it. It is nil for any other expression.
func keyedValue(e Expr) Expr {
	if cast, ok := e.(*Cast); ok && cast.T.Order != nil {
		return Unwrap(cast.Arg)
	}
	return nil
}

// Equated is what a condition must say is equal, for an index with this key to serve it.
func Equated(key Expr) Expr {
	if value := keyedValue(key); value != nil && key.Type().Order.EqualsByBytes() {
		return value
	}
	return key
}
