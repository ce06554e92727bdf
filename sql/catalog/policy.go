package catalog

import (
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
)

// RowSecurity is a table's row-level security. Its lists are only ever replaced whole.
type RowSecurity struct {
	Enabled bool `json:"enabled,omitempty"`
	// Forced has the policies bind the table's owner too.
	Forced bool `json:"forced,omitempty"`
	// Policies are in the order of their names.
	Policies []Policy `json:"policies,omitempty"`
	// Pinned is set only in a copy outside the catalog: see [Catalog.PinPolicies].
	Pinned map[OID][]OID `json:"pinned,omitempty"`
}

// Policy lets some roles see or write some of a table's rows.
type Policy struct {
	ID   OID    `json:"id"`
	Name string `json:"name"`
	// Commands has one or all of Select, Insert, Update and Delete.
	Commands Privilege `json:"commands"`
	// Restrictive policies must all hold, and of the others at least one.
	Restrictive bool `json:"restrictive,omitempty"`
	// Roles has zero for PUBLIC.
	Roles []OID `json:"roles"`
	// Using judges the rows that exist, and Check those that are written. Either may be nil.
	Using   *Text  `json:"using,omitempty"`
	Check   *Text  `json:"check,omitempty"`
	Comment string `json:"comment,omitempty"`
}

// AllCommands is what a policy FOR ALL is about.
const AllCommands = Select | Insert | Update | Delete

// Texts lists the policy's expressions.
func (p *Policy) Texts() []*Text { return withoutNil([]*Text{p.Using, p.Check}) }

// RowSecurity is that of a table. Other relations have none.
func (r *Relation) RowSecurity() RowSecurity {
	if table := r.Table(); table != nil {
		return table.Security
	}
	return RowSecurity{}
}

// Policies are those of a table, whether or not they are enabled.
func (r *Relation) Policies() []Policy { return r.RowSecurity().Policies }

// Policy finds a policy by its OID, or gives nil.
func (r *Relation) Policy(id OID) *Policy {
	return lists.First(r.Policies(), func(p Policy) bool { return p.ID == id })
}

// PolicyNamed finds a policy, or gives nil.
func (r *Relation) PolicyNamed(name string) *Policy {
	return lists.First(r.Policies(), func(p Policy) bool { return p.Name == name })
}

// TableOfPolicy gives nil for an OID that is no policy's.
func (c *Catalog) TableOfPolicy(id OID) *Relation {
	if table := c.Relation(c.named(id, constrainedTables, "")); table != nil && table.Policy(id) != nil {
		return table
	}
	return nil
}

// Restricted reports whether row-level security binds a role on a table.
func (c *Catalog) Restricted(role OID, table *Relation) bool {
	security := table.RowSecurity()
	if !security.Enabled {
		return false
	}
	if security.Pinned != nil {
		_, restricted := security.Pinned[role]
		return restricted
	}
	if r := c.Role(role); r != nil && (r.Superuser || r.BypassRLS) {
		return false
	}
	return security.Forced || !c.Owns(role, table)
}

// PoliciesFor lists the policies that concern a command of a role that is restricted.
func (c *Catalog) PoliciesFor(role OID, table *Relation, command Privilege) (policies []Policy) {
	security, holders := table.RowSecurity(), c.Holders(role, table)
	for _, policy := range security.Policies {
		applies := slices.ContainsFunc(policy.Roles, func(r OID) bool { return r == 0 || slices.Contains(holders, r) })
		if security.Pinned != nil {
			applies = slices.Contains(security.Pinned[role], policy.ID)
		}
		if applies && policy.Commands&command != 0 {
			policies = append(policies, policy)
		}
	}
	return policies
}

// PinPolicies gives a copy of a table that shows each of these roles the rows that it may read now, whatever
// becomes of its attributes and memberships.
func (c *Catalog) PinPolicies(table *Relation, readers []OID) *Relation {
	pinned := map[OID][]OID{}
	for _, role := range readers {
		if !c.Restricted(role, table) {
			continue
		}
		pinned[role] = nil
		for _, policy := range c.PoliciesFor(role, table, Select) {
			pinned[role] = append(pinned[role], policy.ID)
		}
	}
	copied := Clone(table)
	copied.Table().Security = RowSecurity{Enabled: len(pinned) > 0, Policies: table.Policies(), Pinned: pinned}
	return copied
}

// SeesAll reports whether a role may read every row and every column of a relation.
func (c *Catalog) SeesAll(role OID, relation *Relation) bool {
	return c.Allowed(role, relation, Select) && !c.Restricted(role, relation)
}
