package catalog

import "slices"

// ColumnPrivileges are those that can be granted on single columns.
const ColumnPrivileges = Select | Insert | Update | References

// PrivilegesOn is everything that a role may do to a column, by grants on that or on its relation.
func (c *Catalog) PrivilegesOn(role OID, relation *Relation, column *Column) Privilege {
	held := c.Privileges(role, relation)
	if column.Grants != nil {
		held |= granted(column.Grants, c.Holders(role, relation))
	}
	return held
}

// PrivilegesOnAny is everything that a role may do to a relation, or to at least one of its columns.
func (c *Catalog) PrivilegesOnAny(role OID, relation *Relation) Privilege {
	held := c.Privileges(role, relation)
	for i := range relation.Columns {
		if grants := relation.Columns[i].Grants; grants != nil {
			held |= granted(grants, c.Holders(role, relation))
		}
	}
	return held
}

// AuthorizeColumns checks that a role has privileges on the columns at some positions. With no positions it must
// have them on any one column, as for count(*).
func (c *Catalog) AuthorizeColumns(role OID, relation *Relation, need Privilege, positions ...int) error {
	refusal := c.Authorize(role, relation, need)
	if refusal == nil || c.PrivilegesOnAny(role, relation)&need != need {
		return refusal
	}
	lacks := func(position int) bool {
		return c.PrivilegesOn(role, relation, &relation.Columns[position])&need != need
	}
	if slices.ContainsFunc(positions, lacks) {
		return refusal
	}
	return nil
}

// Positions finds live columns by their ids.
func (r *Relation) Positions(ids []ColumnID) []int {
	positions := make([]int, len(ids))
	for i, id := range ids {
		positions[i] = r.Position(id)
	}
	return positions
}
