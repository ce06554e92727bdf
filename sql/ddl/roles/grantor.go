package roles

import (
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// A membership lasts only while its grantor has the ADMIN option. The bootstrap role, in whose name superusers
// grant, needs none.

func membershipIn(c command.Command, member, group catalog.OID) *catalog.Membership {
	role := c.Catalog().Role(member)
	if role == nil {
		return nil
	}
	return lists.First(role.MemberOf, func(m catalog.Membership) bool { return m.Group == group })
}

// isAdmin reports whether a role itself has the ADMIN option on a group.
func isAdmin(c command.Command, role, group catalog.OID) bool {
	membership := membershipIn(c, role, group)
	return membership != nil && membership.Admin
}

// grantorFor gives the role in whose name an administrator of a group makes the change.
func (m membershipChange) grantorFor(c command.Command, group *catalog.Role) (*catalog.Role, error) {
	cat := c.Catalog()
	switch {
	case m.grantor == 0 && c.IsSuperuser():
		return cat.Role(catalog.BootstrapRole), nil
	case m.grantor == 0:
		admin := lists.First(cat.Groups(c.Role()), func(id catalog.OID) bool { return isAdmin(c, id, group.ID) })
		return cat.Role(*admin), nil
	case !cat.IsMember(c.Role(), m.grantor),
		!m.revoke && m.grantor != catalog.BootstrapRole && !isAdmin(c, m.grantor, group.ID):
		return nil, pgerr.New(pgerr.InsufficientPrivilege, `permission denied to grant privileges as role "%s"`,
			cat.Role(m.grantor).Name).
			WithDetail(`That takes the privileges of the grantor, who must have the ADMIN option on role "%s".`, group.Name)
	}
	return cat.Role(m.grantor), nil
}

// isSourceOf reports whether a grantor's place in a group goes back to a role.
func isSourceOf(c command.Command, role, grantor, group catalog.OID) bool {
	var chain []catalog.OID
	for grantor != catalog.BootstrapRole && !slices.Contains(chain, grantor) {
		chain = append(chain, grantor)
		if membership := membershipIn(c, grantor, group); membership != nil {
			grantor = membership.Grantor
		}
	}
	return slices.Contains(chain, role)
}

// grantedMembership is one that a role has granted.
type grantedMembership struct{ member, group catalog.OID }

func membershipsGrantedBy(c command.Command, grantor catalog.OID) (granted []grantedMembership) {
	for member := range c.Catalog().Roles() {
		for _, m := range member.MemberOf {
			if m.Grantor == grantor && grantor != catalog.BootstrapRole {
				granted = append(granted, grantedMembership{member.ID, m.Group})
			}
		}
	}
	return granted
}

// revokeGrantedBy ends the memberships that a role has granted in a group, or with zero in any, and those that
// rest on them.
func revokeGrantedBy(c command.Command, grantor, group catalog.OID, cascade bool) error {
	return lists.Each(membershipsGrantedBy(c, grantor), func(granted grantedMembership) error {
		switch {
		case group != 0 && granted.group != group:
			return nil
		case !cascade:
			return pgerr.New(pgerr.DependentObjectsStillExist, "dependent privileges exist").
				WithHint("Use CASCADE to revoke them too.")
		}
		if err := leaveGroup(c, granted.member, granted.group); err != nil {
			return err
		}
		return revokeGrantedBy(c, granted.member, granted.group, cascade)
	})
}

func leaveGroup(c command.Command, member, group catalog.OID) error {
	return command.Update(c, member, func(member *catalog.Role) error {
		member.MemberOf = slices.DeleteFunc(member.MemberOf, func(m catalog.Membership) bool { return m.Group == group })
		return nil
	})
}

// requireNoneGranted refuses to drop the grantor of a membership, unless its member or its group goes too.
func requireNoneGranted(c command.Command, role *catalog.Role) error {
	cat := c.Catalog()
	if all := membershipsGrantedBy(c, role.ID); len(all) > 0 {
		granted := all[0]
		return pgerr.New(pgerr.DependentObjectsStillExist,
			`role "%s" cannot be dropped because some objects depend on it`, role.Name).
			WithDetail("privileges for membership of role %s in role %s", cat.Role(granted.member).Name,
				cat.Role(granted.group).Name)
	}
	return nil
}
