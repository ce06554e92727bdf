package types

import "github.com/freshetdb/freshet/sql/types/collation"

// Text sorts by its bytes. Where a plan or an index needs another order, it has the same values as a collated type,
// whose Compare and AppendKey follow the collation. No table and no result has such a type.

// Collatable reports whether a collation bears on the type.
func (t *Type) Collatable() bool {
	if t.Elem != nil {
		return t.Elem.Collatable()
	}
	return t.Category == CategoryString
}

// OwnCollation is that of a domain or of the type name. It is nil where that is left to the database.
func (t *Type) OwnCollation() *collation.Collation {
	switch {
	case t.Domain != nil && t.Domain.Collation != nil:
		return t.Domain.Collation
	case t.Domain != nil:
		return t.Domain.Over.OwnCollation()
	case t.Elem != nil:
		return t.Elem.OwnCollation()
	case t == Name:
		return collation.C
	}
	return nil
}

// Collated is the base of a collatable type, in the order of a collation that does not sort by bytes.
func (t *Type) Collated(c *collation.Collation) *Type {
	plain := t.Uncollated().Base()
	if plain.Elem != nil {
		return plain.Elem.Collated(c).Array
	}
	collated := new(*plain)
	collated.Order, collated.plain = c, plain
	codec := TextCodec()
	codec.Compare = func(a, b string) int { return c.Compare(plain.comparand(a), plain.comparand(b)) }
	codec.AppendKey = func(buf []byte, s string) []byte { return plain.AppendCollatedKey(buf, c, Of(s)) }
	Define(collated, codec)
	Define(newArrayType(plain.Array.OID, collated), arrayCodec(collated))
	collated.Array.Order, collated.Array.plain = c, plain.Array
	return collated
}

// Uncollated undoes [Type.Collated], and is any other type itself.
func (t *Type) Uncollated() *Type {
	if t.plain != nil {
		return t.plain
	}
	return t
}

// AppendCollatedKey is the AppendKey of [Type.Collated].
func (t *Type) AppendCollatedKey(buf []byte, c *collation.Collation, v Value) []byte {
	if t.Elem != nil {
		return t.Collated(c).AppendKey(buf, v)
	}
	s := t.comparand(v.Text())
	if buf = AppendTextKey(buf, c.SortKey(s)); c.EqualsByBytes() {
		return AppendTextKey(buf, s)
	}
	return buf
}

func (t *Type) comparand(s string) string {
	if t.Comparand != nil {
		return t.Comparand(s)
	}
	return s
}
