package command

import (
	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// checkTypeUse refuses a relation or a type that would contain itself, or outlive a temporary type.
func (c Command) checkTypeUse(d catalog.Descriptor) error {
	var parts []*types.Type
	switch d := d.(type) {
	case *catalog.Domain:
		parts = append(parts, c.Catalog().Type(d.Over))
	case *catalog.Range:
		parts = append(parts, c.Catalog().Type(d.Over))
	case *catalog.Relation:
		for _, column := range d.Columns {
			parts = append(parts, c.Catalog().Type(column.TypeID))
		}
	}
	head := d.Head()
	return lists.Each(parts, func(part *types.Type) error {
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
