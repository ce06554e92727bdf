package ddl

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/row"
)

// create adds an object, first filling in what its descriptor leaves zero.
func (c command) create(d catalog.Descriptor) error {
	head := d.Head()
	if err := c.newIDs(&head.ID); err != nil {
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
func (c command) complete(relation *catalog.Relation) error {
	if relation.Kind != catalog.View && relation.Kind != catalog.External && relation.Space == 0 {
		relation.Space = c.Draft().NewSpace()
	}
	for i := range relation.Indexes {
		if index := &relation.Indexes[i]; index.ID == 0 {
			if err := c.identifyIndex(relation, index, columnNames(relation, keyColumns(index)), index.Primary); err != nil {
				return err
			}
		}
	}
	return c.identifyNotNulls(relation)
}

// alter replaces a descriptor.
func (c command) alter(d catalog.Descriptor, cascade bool) error {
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

// update changes the newest version of a descriptor.
func update[D catalog.Descriptor](c command, id catalog.OID, change func(D) error) error {
	d, err := catalog.Edit[D](c.Draft(), id)
	if err != nil {
		return err
	}
	if err := change(d); err != nil {
		return err
	}
	return c.alter(d, false)
}

func (c command) put(before, after catalog.Descriptor, cascade bool) error {
	if err := c.Draft().Put(after); err != nil {
		return err
	}
	return c.observe(before, c.Catalog().Get(after.Head().ID), cascade)
}

// remove takes an object out of the catalog, unless an observer has done so already.
func (c command) remove(id catalog.OID, cascade bool) error {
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
	return c.observe(before, nil, cascade)
}

func (c command) observe(before, after catalog.Descriptor, cascade bool) error {
	for _, observer := range c.Registry().Observers {
		if err := observer(c.Session, before, after, cascade); err != nil {
			return err
		}
	}
	return nil
}

// keyIndexID identifies the index by which a table's rows are keyed. It is zero for the row id.
func keyIndexID(table *catalog.Relation) catalog.OID {
	if index := row.KeyIndex(table); index != nil {
		return index.ID
	}
	return 0
}
