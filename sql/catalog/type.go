package catalog

import (
	"iter"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// Definer is a descriptor that defines a type of its own OID, with an array type: an *Enum, a *Domain,
// a *Range or a *Relation.
type Definer interface {
	Descriptor
	// DefinedType is made from the rest when the descriptor enters a catalog. It is nil for a sequence.
	DefinedType() *types.Type
}

// Domain is a type made by CREATE DOMAIN.
type Domain struct {
	Header
	ArrayID OID `json:"array_id"`
	// Over and Mod are the type that it was declared over.
	Over      OID                  `json:"over"`
	Mod       types.Mod            `json:"mod"`
	Collation *collation.Collation `json:"collation,omitempty"`
	Default   *Text                `json:"default,omitempty"`
	// NotNull is nil unless the domain refuses NULL. Its Expr is empty.
	NotNull *Check `json:"not_null,omitempty"`
	// Checks are in the order of their names, in which they are tried.
	Checks []Check     `json:"checks,omitempty"`
	Type   *types.Type `json:"-"`
}

// Composite is the form of a type made by CREATE TYPE … AS. As in PostgreSQL, it is a relation without rows.
type Composite struct{}

func (*Composite) kind() Kind  { return CompositeKind }
func (*Composite) clone() Form { return &Composite{} }

// DefinedType implements [Definer].
func (e *Enum) DefinedType() *types.Type { return e.Type }

// DefinedType implements [Definer].
func (d *Domain) DefinedType() *types.Type { return d.Type }

// DefinedType implements [Definer].
func (r *Relation) DefinedType() *types.Type { return r.RowType }

// Constraints lists the domain's NOT NULL, if it has one, and its checks.
func (d *Domain) Constraints() (all []*Check) {
	if d.NotNull != nil {
		all = append(all, d.NotNull)
	}
	for i := range d.Checks {
		all = append(all, &d.Checks[i])
	}
	return all
}

// Texts lists the domain's default and checks.
func (d *Domain) Texts() []*Text {
	texts := []*Text{d.Default}
	for i := range d.Checks {
		texts = append(texts, &d.Checks[i].Expr)
	}
	return withoutNil(texts)
}

// rowArrayID is the OID of the array of a relation's row type. It follows from the relation's, in a range that
// DDL does not reach, so that no descriptor has to store it.
func rowArrayID(relation OID) OID { return relation ^ 1<<29 }

// Domain finds a domain by its own OID.
func (c *Catalog) Domain(id OID) *Domain { return as[*Domain](c.Get(id)) }

// DomainOfConstraint finds the domain that has a constraint.
func (c *Catalog) DomainOfConstraint(id OID) *Domain {
	return c.Domain(c.named(id, constrainedTables, ""))
}

// TypeDefiner finds what defines a user's type or its array. It gives nil for any other OID.
func (c *Catalog) TypeDefiner(id OID) Definer {
	definer, found := c.holder(id).(Definer)
	if !found {
		return nil
	}
	if t := definer.DefinedType(); t == nil || t.OID != id && t.Array.OID != id {
		return nil
	}
	return definer
}

// Type finds a type of any kind.
func (c *Catalog) Type(id OID) *types.Type {
	if builtIn := types.ByOID(id); builtIn != nil {
		return builtIn
	}
	switch definer := c.TypeDefiner(id); {
	case definer == nil:
		return nil
	case definer.Head().ID == id:
		return definer.DefinedType()
	default:
		return definer.DefinedType().Array
	}
}

// TypeNamed finds a user's type, or a relation's, in a schema.
func (c *Catalog) TypeNamed(schema OID, name string) *types.Type {
	for _, names := range [...]list{typeNames, relationNames} {
		if id := c.named(schema, names, name); id != 0 && c.TypeDefiner(id) != nil {
			return c.Type(id)
		}
	}
	return nil
}

// FindType resolves a type's name, as pg_type spells it, or gives nil.
func (c *Catalog) FindType(path Path, name []string) (*types.Type, error) {
	return search(c, path, name, func(schema OID, name string) *types.Type {
		if builtIn := types.ByName(name); schema == PgCatalog && builtIn != nil {
			return builtIn
		}
		if t := c.TypeNamed(schema, name); t != nil {
			return t
		}
		if t := types.InExtension(name); t != nil && c.extensionIn(path, schema, t.Extension) != nil {
			return t
		}
		if element, isArray := strings.CutPrefix(name, "_"); isArray {
			if t := c.TypeNamed(schema, element); t != nil {
				return t.Array
			}
		}
		return nil
	})
}

// SpellType names a type and its modifier, given how to name what defines a user's type.
// An extension's type is that of the database.
func (c *Catalog) SpellType(database OID, t *types.Type, mod types.Mod, name func(Descriptor) string) string {
	extension := c.ExtensionOfType(database, t.OID)
	switch definer := c.TypeDefiner(t.OID); {
	case t.IsArray():
		return c.SpellType(database, t.Elem, mod, name) + "[]"
	case extension != nil:
		return c.QualifiedName(c.Schema(extension.Schema)) + "." + t.Format(mod)
	case definer != nil:
		return name(definer)
	}
	return t.Spell(mod)
}

// VisibleTypeName is a type's name, with its schema only if the bare name would not find it.
func (c *Catalog) VisibleTypeName(path Path, d Descriptor) string {
	head := d.Head()
	if found, _ := c.FindType(path, []string{head.Name}); found == nil || found.OID != head.ID {
		return c.QualifiedName(d)
	}
	return syntax.QuoteName(head.Name)
}

// ColumnsContaining gives the columns, with their relations, whose values may hold one of a type.
func (c *Catalog) ColumnsContaining(id OID) iter.Seq2[*Relation, *Column] {
	return func(yield func(*Relation, *Column) bool) {
		seen := map[OID]bool{id: true}
		for pending := []OID{id}; len(pending) > 0; pending = pending[1:] {
			for _, user := range c.usersOf(c.TypeDefiner(pending[0])) {
				if t := user.DefinedType(); t == nil || seen[t.OID] || !t.Contains(id) {
					continue
				}
				seen[user.Head().ID], pending = true, append(pending, user.Head().ID)
				relation, isRelation := user.(*Relation)
				for i := 0; isRelation && i < len(relation.Columns); i++ {
					if column := &relation.Columns[i]; column.Type.Contains(id) && !yield(relation, column) {
						return
					}
				}
			}
		}
	}
}

// usersOf lists the definers that refer to a type or to its array.
func (c *Catalog) usersOf(d Definer) (users []Definer) {
	if d == nil || d.DefinedType() == nil {
		return nil
	}
	for _, id := range [...]OID{d.Head().ID, d.DefinedType().Array.OID} {
		users = slices.AppendSeq(users, find[Definer](c, entry{scope: id, list: dependents}))
	}
	return users
}

// withTypes gives a descriptor with this version's types, copying it only if they differ. A type stays nil
// while one that it is made of has yet to be loaded.
func (c *Catalog) withTypes(d Descriptor) Descriptor {
	switch d := d.(type) {
	case *Enum:
		if d.Type == nil || d.Type.Name != d.Name || !slices.Equal(d.Type.Labels, d.Labels) {
			d = Clone(d)
			d.Type = types.NewEnum(d.ID, d.ArrayID, d.Name, d.Labels)
		}
		return d
	case *Domain:
		if over := c.Type(d.Over); over != nil && (d.Type == nil || d.Type.Name != d.Name || d.Type.Domain.Over != over) {
			d = Clone(d)
			d.Type = types.NewDomain(d.ID, d.ArrayID, d.Name, over, d.Mod)
			d.Type.Domain.Collation = d.Collation
		}
		return d
	case *Range:
		return d.withType(c.Type(d.Over))
	case *Relation:
		return c.withColumnTypes(d).withRowType()
	}
	return d
}

func (c *Catalog) withColumnTypes(relation *Relation) *Relation {
	if !slices.ContainsFunc(relation.Columns, func(x Column) bool { return x.Type != c.Type(x.TypeID) }) {
		return relation
	}
	relation = Clone(relation)
	for i := range relation.Columns {
		relation.Columns[i].Type = c.Type(relation.Columns[i].TypeID)
	}
	return relation
}

func (r *Relation) withRowType() *Relation {
	if r.Kind() == SequenceKind || r.HasRowType() ||
		slices.ContainsFunc(r.Columns, func(x Column) bool { return x.Type == nil }) {
		return r
	}
	fields, attributes := make([]types.Field, len(r.Columns)), make([]types.Attribute, len(r.Columns))
	for i, column := range r.Columns {
		fields[i], attributes[i] = column.asField()
	}
	r = Clone(r)
	r.RowType = types.NewComposite(r.ID, rowArrayID(r.ID), r.Name, fields, attributes)
	return r
}

func (c *Column) asField() (types.Field, types.Attribute) {
	return types.Field{Name: c.Name, Type: c.Type}, types.Attribute{ID: int(c.ID), Mod: c.Mod, Collation: c.Collation}
}

// HasRowType reports whether RowType describes the columns, as it may not in a copy that is being changed.
func (r *Relation) HasRowType() bool {
	t := r.RowType
	if t == nil || t.OID != r.ID || t.Name != r.Name || len(t.Fields) != len(r.Columns) {
		return false
	}
	for i := range r.Columns {
		if field, attribute := r.Columns[i].asField(); field != t.Fields[i] || attribute != t.Attributes[i] {
			return false
		}
	}
	return true
}
