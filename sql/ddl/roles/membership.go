package roles

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// membershipChange is a GRANT or REVOKE of a role.
type membershipChange struct {
	revoke, cascade bool
	// grantor is zero without GRANTED BY.
	grantor catalog.OID
	// options has the values given for admin, inherit and set. A revoke with any keeps the membership.
	options map[string]bool
}

func GrantRoles(c command.Command, stmt *pg.GrantRoleStmt) (err error) {
	change := membershipChange{
		revoke: !stmt.IsGrant, cascade: stmt.Behavior == pg.DropBehavior_DROP_CASCADE, options: map[string]bool{},
	}
	if stmt.Grantor != nil {
		if change.grantor, err = c.RoleOf(stmt.Grantor); err != nil {
			return err
		}
	}
	for _, node := range stmt.Opt {
		option := node.GetDefElem()
		if !slices.Contains([]string{"admin", "inherit", "set"}, option.Defname) {
			return pgerr.New(pgerr.SyntaxError, `unrecognized role option "%s"`, option.Defname).At(option.Location)
		}
		change.options[option.Defname] = option.Arg.GetBoolean().GetBoolval()
	}
	groups, err := lists.Map(stmt.GrantedRoles, func(node *pg.Node) (catalog.OID, error) {
		if len(node.GetAccessPriv().Cols) > 0 {
			return 0, pgerr.New(pgerr.InvalidGrantOperation, "column names cannot be included in GRANT/REVOKE ROLE")
		}
		return c.RoleNamed(node.GetAccessPriv().PrivName)
	})
	if err != nil {
		return err
	}
	members, err := c.RolesOf(stmt.GranteeRoles)
	if err != nil {
		return err
	}
	return changeMemberships(c, groups, members, change)
}

// applyMemberLists carries out a role's IN ROLE, ROLE and ADMIN clauses.
func applyMemberLists(c command.Command, role catalog.OID, given clause.Options, revoke bool) error {
	return lists.Each([]string{"addroleto", "rolemembers", "adminmembers"}, func(clause string) error {
		members, err := c.RolesOf(given[clause].GetArg().GetList().GetItems())
		if err != nil || members == nil {
			return err
		}
		groups, change := []catalog.OID{role}, membershipChange{revoke: revoke}
		switch clause {
		case "addroleto":
			groups, members = members, groups
		case "adminmembers":
			change.options = map[string]bool{"admin": true}
		}
		return changeMemberships(c, groups, members, change)
	})
}

func changeMemberships(c command.Command, groups, members []catalog.OID, change membershipChange) error {
	return lists.Each(groups, func(id catalog.OID) error {
		group, verb := c.Catalog().Role(id), "grant"
		if change.revoke {
			verb = "revoke"
		}
		switch {
		case group == nil:
			return pgerr.New(pgerr.UndefinedObject, "role %d was concurrently dropped", id)
		case id == catalog.DatabaseOwner:
			return pgerr.New(pgerr.FeatureNotSupported, `role "%s" cannot have explicit members`, group.Name)
		case slices.Contains(members, catalog.DatabaseOwner):
			return pgerr.New(pgerr.FeatureNotSupported, `role "pg_database_owner" cannot be a member of any role`)
		case !c.Catalog().CanAdminister(c.Role(), id) || group.Superuser && !c.IsSuperuser():
			return pgerr.New(pgerr.InsufficientPrivilege, `permission denied to %s role "%s"`, verb, group.Name).
				WithDetail(`Only roles with the ADMIN option on role "%s" may %s this role.`, group.Name, verb)
		}
		grantor, err := change.grantorFor(c, group)
		if err != nil {
			return err
		}
		return lists.Each(members, func(member catalog.OID) error {
			wasAdmin := isAdmin(c, member, id)
			err := command.Update(c, member, func(member *catalog.Role) error {
				return changeMembership(c, member, group, grantor, change)
			})
			if err != nil || !wasAdmin || isAdmin(c, member, id) {
				return err
			}
			return revokeGrantedBy(c, member, id, change.cascade)
		})
	})
}

// changeMembership keeps one membership for a member and a group, whoever granted it, so that any
// administrator of the group can revoke it.
func changeMembership(c command.Command, member, group, grantor *catalog.Role, change membershipChange) error {
	matches := func(m catalog.Membership) bool { return m.Group == group.ID }
	switch existing := lists.First(member.MemberOf, matches); {
	case existing == nil && change.revoke:
		c.Noticef(pgerr.Warning, `role "%s" has not been granted membership in role "%s" by role "%s"`, member.Name,
			group.Name, grantor.Name)
	case change.options["admin"] && !change.revoke && isSourceOf(c, member.ID, grantor.ID, group.ID):
		return pgerr.New(pgerr.InvalidGrantOperation, "ADMIN option cannot be granted back to your own grantor")
	case existing == nil:
		if slices.Contains(c.Catalog().Groups(group.ID), member.ID) {
			return pgerr.New(pgerr.InvalidGrantOperation, `role "%s" is a member of role "%s"`, group.Name, member.Name)
		}
		membership := catalog.Membership{Group: group.ID, Grantor: grantor.ID, Inherit: !member.NoInherit, Set: true}
		member.MemberOf = append(member.MemberOf, change.applyTo(membership))
	case change.revoke && len(change.options) == 0:
		member.MemberOf = slices.DeleteFunc(member.MemberOf, matches)
	case !change.revoke && change.applyTo(*existing) == *existing:
		c.Noticef(pgerr.SuccessfulCompletion,
			`role "%s" has already been granted membership in role "%s" by role "%s"`, member.Name,
			group.Name, grantor.Name)
	default:
		*existing = change.applyTo(*existing)
	}
	return nil
}

func (m membershipChange) applyTo(membership catalog.Membership) catalog.Membership {
	for name, flag := range map[string]*bool{
		"admin": &membership.Admin, "inherit": &membership.Inherit, "set": &membership.Set,
	} {
		if value, given := m.options[name]; given {
			*flag = value
		}
	}
	return membership
}
