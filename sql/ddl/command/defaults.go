package command

import (
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
)

// defaultGrants are the grants of a new object, or nil if its owner has altered no defaults for it.
func (c Command) defaultGrants(d catalog.Descriptor) []catalog.Grant {
	owner := c.Catalog().Role(d.Head().Owner)
	if owner == nil || len(owner.Defaults) == 0 {
		return nil
	}
	scope := catalog.DefaultGrants{Database: c.Catalog().DatabaseOf(d), Class: catalog.ClassOf(d)}
	general := lists.First(owner.Defaults, SameScope(scope))
	scope.Schema = d.Head().Parent
	added := lists.First(owner.Defaults, SameScope(scope))
	if general == nil && added == nil {
		return nil
	}
	grants := scope.Class.InitialGrants(owner.ID)
	if general != nil {
		grants = slices.Clone(general.Grants)
	}
	if added != nil {
		for _, grant := range added.Grants {
			grants = WithGrant(grants, grant)
		}
	}
	return grants
}

// forgetDefaultGrants removes the defaults for a database or a schema that has been dropped.
func (c Command) forgetDefaultGrants(dropped catalog.OID) error {
	for d := range c.Catalog().Dependents(dropped) {
		if _, isRole := d.(*catalog.Role); !isRole {
			continue
		}
		err := c.ForgetDefaults(d.Head().ID, func(scope catalog.DefaultGrants) bool {
			return scope.Database == dropped || scope.Schema == dropped
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c Command) ForgetDefaults(role catalog.OID, match func(catalog.DefaultGrants) bool) error {
	return Update(c, role, func(role *catalog.Role) error {
		role.Defaults = slices.DeleteFunc(role.Defaults, match)
		return nil
	})
}

func SameParties(a catalog.Grant) func(catalog.Grant) bool {
	return func(b catalog.Grant) bool { return a.Grantee == b.Grantee && a.Grantor == b.Grantor }
}

func WithGrant(grants []catalog.Grant, grant catalog.Grant) []catalog.Grant {
	existing := lists.First(grants, SameParties(grant))
	if existing == nil {
		return append(grants, grant)
	}
	existing.Privileges |= grant.Privileges
	existing.Grantable |= grant.Grantable
	return grants
}

func SameScope(a catalog.DefaultGrants) func(catalog.DefaultGrants) bool {
	return func(b catalog.DefaultGrants) bool {
		return a.Database == b.Database && a.Schema == b.Schema && a.Class == b.Class
	}
}
