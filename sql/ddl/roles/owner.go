package roles

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

func AlterOwner(c command.Command, stmt *pg.AlterOwnerStmt) error {
	c.Signature = stmt.Object.GetObjectWithArgs()
	found, err := c.LockOwned(stmt.ObjectType, clause.EitherName(stmt.Relation, stmt.Object), lock.AccessShare)
	if err != nil {
		return err
	}
	if single := c.Catalog().RangeOfMultirange(found.ID); single != nil {
		return pgerr.New(pgerr.WrongObjectType, "cannot alter multirange type %s", c.Catalog().Type(found.ID)).
			WithHint("You can alter type %s, which will alter the multirange type as well.", single.Type)
	}
	return GiveTo(c, found.ID, stmt.Newowner)
}

// GiveTo is OWNER TO, on an object that the role owns.
func GiveTo(c command.Command, id catalog.OID, spec *pg.RoleSpec) error {
	owner, err := c.RoleOf(spec)
	d := c.Catalog().Get(id)
	if err != nil || d.Head().Owner == owner {
		return err
	}
	if err := c.RequireUnowned(d, fmt.Sprintf(`cannot change owner of sequence "%s"`, d.Head().Name)); err != nil {
		return err
	}
	if !c.IsSuperuser() {
		if err := requireMayGive(c, d, owner); err != nil {
			return err
		}
	}
	handOver := func(d catalog.Descriptor) error {
		setOwner(d, owner)
		return nil
	}
	if multi := c.Catalog().Multirange(id); multi != nil {
		if err := command.Update(c, multi.ID, handOver); err != nil {
			return err
		}
	}
	return c.UpdateWithSequences(id, handOver)
}

// requireMayGive allows only what dropping the object and creating it as the new owner could do.
func requireMayGive(c command.Command, d catalog.Descriptor, owner catalog.OID) error {
	if err := c.RequireSetRole(owner); err != nil {
		return err
	}
	switch parent := c.Catalog().Get(d.Head().Parent); parent.(type) {
	case *catalog.Schema:
		return c.Catalog().Authorize(owner, parent, catalog.Create)
	case *catalog.Database:
		return c.Catalog().Authorize(c.Role(), parent, catalog.Create)
	}
	if !c.MayCreateDatabases() {
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to change owner of database")
	}
	return nil
}

// setOwner also hands over what the old owner had granted, or had been granted.
func setOwner(d catalog.Descriptor, owner catalog.OID) {
	head := d.Head()
	handOver := func(role catalog.OID) catalog.OID {
		if role == head.Owner {
			return owner
		}
		return role
	}
	handOverAll := func(old []catalog.Grant) []catalog.Grant {
		grants := []catalog.Grant{}
		for _, grant := range old {
			grant.Grantee, grant.Grantor = handOver(grant.Grantee), handOver(grant.Grantor)
			grants = command.WithGrant(grants, grant)
		}
		return grants
	}
	if head.Grants != nil {
		head.Grants = handOverAll(head.Grants)
	}
	mapColumnGrants(d, handOverAll)
	head.Owner = owner
}

// holdings lists what refers to some roles in the current database, and among the shared objects.
func holdings(
	c command.Command, specs []*pg.Node, verb string,
) (roles []catalog.OID, held []catalog.Descriptor, err error) {
	if roles, err = c.RolesOf(specs); err != nil {
		return nil, nil, err
	}
	cat := c.Catalog()
	for _, role := range roles {
		if !cat.IsMember(c.Role(), role) {
			return nil, nil, pgerr.New(pgerr.InsufficientPrivilege, "permission denied to %s objects", verb)
		}
		if role < catalog.FirstUserID {
			return nil, nil, pgerr.New(pgerr.DependentObjectsStillExist,
				"cannot %s objects owned by role %s because they are required by the database system", verb,
				cat.Role(role).Name)
		}
		for d := range cat.Dependents(role) {
			// The hidden database cannot be entered, so its objects count as shared.
			if home := cat.DatabaseOf(d); d.Head().Parent == 0 || home == c.Path().Database ||
				home == catalog.RelationalAI {
				held = append(held, d)
			}
		}
	}
	return roles, held, nil
}

func ReassignOwned(c command.Command, stmt *pg.ReassignOwnedStmt) error {
	roles, held, err := holdings(c, stmt.Roles, "reassign")
	if err != nil {
		return err
	}
	owner, err := c.RoleOf(stmt.Newrole)
	if err != nil {
		return err
	}
	if !c.Catalog().IsMember(c.Role(), owner) {
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to reassign objects")
	}
	return lists.Each(held, func(d catalog.Descriptor) error {
		if !slices.Contains(roles, d.Head().Owner) {
			return nil
		}
		return command.Update(c, d.Head().ID, func(d catalog.Descriptor) error {
			setOwner(d, owner)
			return nil
		})
	})
}

// DropOwned drops what some roles own, databases aside, and revokes what they were granted.
func DropOwned(c command.Command, stmt *pg.DropOwnedStmt) error {
	roles, held, err := holdings(c, stmt.Roles, "drop")
	if err != nil {
		return err
	}
	var owned []command.Object
	for _, d := range held {
		switch head := d.Head(); {
		case !slices.Contains(roles, head.Owner):
			err = command.Update(c, head.ID, func(d catalog.Descriptor) error {
				revokeAllFrom(d, roles)
				return nil
			})
		case head.Parent != 0:
			owned = append(owned, command.Object{ID: head.ID})
		}
		if err != nil {
			return err
		}
	}
	err = lists.Each(roles, func(role catalog.OID) error {
		if err := revokeGrantedBy(c, role, 0, true); err != nil {
			return err
		}
		return c.ForgetDefaults(role, func(defaults catalog.DefaultGrants) bool {
			return defaults.Database == c.Path().Database
		})
	})
	if err != nil {
		return err
	}
	return depend.Drop(c, depend.WrittenBehavior(stmt.Behavior), owned...)
}

func revokeAllFrom(d catalog.Descriptor, roles []catalog.OID) {
	without := func(grants []catalog.Grant) []catalog.Grant {
		return slices.DeleteFunc(slices.Clone(grants), func(grant catalog.Grant) bool {
			return slices.Contains(roles, grant.Grantee) || slices.Contains(roles, grant.Grantor)
		})
	}
	d.Head().Grants = without(d.Head().Grants)
	mapColumnGrants(d, without)
	if table, ok := d.(*catalog.Relation); ok && table.Table() != nil {
		table.Table().Security.Policies = policiesWithout(table.Policies(), roles)
	}
	if role, ok := d.(*catalog.Role); ok {
		for i := range role.Defaults {
			role.Defaults[i].Grants = without(role.Defaults[i].Grants)
		}
	}
}

// policiesWithout takes some roles out of each policy, and leaves out a policy that then has none.
func policiesWithout(policies []catalog.Policy, roles []catalog.OID) (kept []catalog.Policy) {
	for _, policy := range policies {
		policy.Roles = slices.DeleteFunc(slices.Clone(policy.Roles), func(role catalog.OID) bool {
			return slices.Contains(roles, role)
		})
		if len(policy.Roles) > 0 {
			kept = append(kept, policy)
		}
	}
	return kept
}
