package catalog

import "github.com/freshetdb/freshet/sql/types"

// Range is one of the two types that CREATE TYPE … AS RANGE makes. They come and go together, and the multirange
// has its range's owner and privileges.
type Range struct {
	Header
	ArrayID OID  `json:"array_id"`
	Multi   bool `json:"multi,omitempty"`
	// Over is the subtype, or a multirange's range type.
	Over OID `json:"over"`
	// Collation and Diff, which is SUBTYPE_DIFF, are kept for the catalogs and for dumps.
	Collation string      `json:"collation,omitempty"`
	Diff      *Callee     `json:"diff,omitempty"`
	Type      *types.Type `json:"-"`
}

// DefinedType implements [Definer].
func (r *Range) DefinedType() *types.Type { return r.Type }

// Uses lists what the type is built on.
func (r *Range) Uses() []OID {
	if r.Diff != nil && r.Diff.ID != 0 {
		return []OID{r.Over, r.Diff.ID}
	}
	return []OID{r.Over}
}

func (r *Range) withType(over *types.Type) *Range {
	if over == nil || r.Type != nil && r.Type.Name == r.Name && r.Type.Parts()[0] == over {
		return r
	}
	r = Clone(r)
	if r.Multi {
		r.Type = types.NewMultirange(r.ID, r.ArrayID, r.Name, over)
	} else {
		r.Type = types.NewRange(r.ID, r.ArrayID, r.Name, over, nil)
	}
	return r
}

// Range finds a range or a multirange type by its own OID.
func (c *Catalog) Range(id OID) *Range { return as[*Range](c.Get(id)) }

// Multirange finds the multirange of a user's range type.
func (c *Catalog) Multirange(single OID) *Range {
	for user := range find[*Range](c, entry{scope: single, list: dependents}) {
		if user.Multi {
			return user
		}
	}
	return nil
}

// MultirangeOf finds the multirange type of any range type.
func (c *Catalog) MultirangeOf(single *types.Type) *types.Type {
	if multi := c.Multirange(single.OID); multi != nil {
		return multi.Type
	}
	for _, t := range types.Builtins() {
		if t.IsMultirange() && t.Range.Single == single {
			return t
		}
	}
	return nil
}

// RangeOfMultirange gives nil unless an OID is that of a user's multirange type.
func (c *Catalog) RangeOfMultirange(id OID) *Range {
	if multi := c.Range(id); multi != nil && multi.Multi {
		return c.Range(multi.Over)
	}
	return nil
}
