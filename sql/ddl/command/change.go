package command

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
)

// Create adds an object, first filling in what its descriptor leaves zero.
func (c Command) Create(d catalog.Descriptor) error {
	head := d.Head()
	if err := c.NewIDs(&head.ID); err != nil {
		return err
	}
	if _, isRole := d.(*catalog.Role); !isRole {
		head.Owner = cmp.Or(head.Owner, c.Role())
		if head.Grants == nil {
			head.Grants = c.defaultGrants(d)
		}
	}
	if relation, ok := d.(*catalog.Relation); ok {
		if err := c.complete(relation); err != nil {
			return err
		}
	}
	return c.put(nil, d, false)
}

// complete gives a new relation its storage, and names and OIDs to the parts that have none.
func (c Command) complete(relation *catalog.Relation) error {
	if (relation.Stored() != nil || relation.Sequence() != nil) && relation.Space() == 0 {
		relation.SetSpace(c.Draft().NewSpace())
	}
	for i := range relation.Indexes() {
		if index := &relation.Indexes()[i]; index.ID == 0 {
			if err := c.IdentifyIndex(relation, index, ColumnNames(relation, KeyColumns(index)),
				index.Primary); err != nil {
				return err
			}
		}
	}
	return c.IdentifyNotNulls(relation)
}

// Alter replaces a descriptor.
func (c Command) Alter(d catalog.Descriptor, cascade bool) error {
	before := c.Catalog().Get(d.Head().ID)
	if after, ok := d.(*catalog.Relation); ok && before != nil {
		if before := before.(*catalog.Relation); !slices.EqualFunc(before.Columns, after.Columns, sameShape) {
			after.Version = before.Version + 1
		}
	}
	return c.put(before, d, cascade)
}

// sameShape ignores what does not concern a reader of the rows, such as defaults and comments.
func sameShape(a, b catalog.Column) bool {
	return a.ID == b.ID && a.Name == b.Name && a.TypeID == b.TypeID && a.Mod == b.Mod
}

// Update changes the newest version of a descriptor.
func Update[D catalog.Descriptor](c Command, id catalog.OID, change func(D) error) error {
	d, err := catalog.Edit[D](c.Draft(), id)
	if err != nil {
		return err
	}
	if err := change(d); err != nil {
		return err
	}
	return c.Alter(d, false)
}

func (c Command) put(before, after catalog.Descriptor, cascade bool) error {
	if err := cmp.Or(c.authorizeTypes(before, after), c.checkTypeUse(after)); err != nil {
		return err
	}
	if err := c.Draft().Put(after); err != nil {
		return err
	}
	if table, isRelation := after.(*catalog.Relation); isRelation && table.Tracked && !table.IsCombined() {
		if err := c.Combine(table.ID); err != nil {
			return err
		}
	}
	return c.Observe(before, c.Catalog().Get(after.Head().ID), cascade)
}

// Remove takes an object out of the catalog, unless an observer has done so already.
func (c Command) Remove(id catalog.OID, cascade bool) error {
	before := c.Catalog().Get(id)
	if before == nil {
		return nil
	}
	if err := c.Draft().Remove(id); err != nil {
		return err
	}
	if err := c.forgetDefaultGrants(id); err != nil {
		return err
	}
	return c.Observe(before, nil, cascade)
}
