package command

import (
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// partsOf lists the types of which a relation or a type is made.
func partsOf(d catalog.Descriptor) (parts []catalog.OID) {
	switch d := d.(type) {
	case *catalog.Domain:
		return []catalog.OID{d.Over}
	case *catalog.Range:
		return []catalog.OID{d.Over}
	case *catalog.Relation:
		for _, column := range d.Columns {
			parts = append(parts, column.TypeID)
		}
	}
	return parts
}

// typesNamedBy adds those of a routine's signature.
func typesNamedBy(d catalog.Descriptor) []catalog.OID {
	routine, isRoutine := d.(*catalog.Routine)
	if !isRoutine {
		return partsOf(d)
	}
	named := []catalog.OID{routine.Result}
	for _, param := range routine.Params {
		named = append(named, param.Type)
	}
	return named
}

// authorizeTypes checks USAGE on the types that an object comes to depend on.
func (c Command) authorizeTypes(before, after catalog.Descriptor) error {
	had := typesNamedBy(before)
	return lists.Each(typesNamedBy(after), func(id catalog.OID) error {
		definer := c.Catalog().TypeDefiner(id)
		if definer == nil || catalog.ClassOf(definer) != catalog.TypeClass || slices.Contains(had, id) {
			return nil
		}
		return c.Catalog().Authorize(c.Role(), definer, catalog.Usage)
	})
}

// checkTypeUse refuses a relation or a type that would contain itself, or outlive a temporary type.
func (c Command) checkTypeUse(d catalog.Descriptor) error {
	head := d.Head()
	return lists.Each(partsOf(d), func(id catalog.OID) error {
		part := c.Catalog().Type(id)
		if part == nil || types.ByOID(part.OID) != nil {
			return nil // Put tells of one that has been dropped
		}
		if part.Contains(head.ID) {
			return pgerr.New(pgerr.InvalidTableDefinition, "composite type %s cannot be made a member of itself", head.Name)
		}
		if c.isTemporary(c.Catalog().TypeDefiner(part.OID)) && !c.isTemporary(d) {
			return pgerr.Unsupported("using the temporary type %s in a permanent %s", part, catalog.Noun(d))
		}
		return nil
	})
}

func (c Command) isTemporary(d catalog.Descriptor) bool {
	schema := c.Catalog().Schema(d.Head().Parent)
	return schema != nil && schema.Temporary
}

// TypeHeader resolves the name of a new type, and gives the start of its descriptor.
func (c Command) TypeHeader(name []string) (catalog.Header, error) {
	schema, err := c.CreationSchema(clause.Qualifier(name))
	if err != nil {
		return catalog.Header{}, err
	}
	return catalog.Header{Parent: schema.ID, Name: lists.Last(name)}, nil
}
