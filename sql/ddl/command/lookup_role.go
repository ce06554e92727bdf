package command

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
)

func (c Command) RoleNamed(name string) (catalog.OID, error) {
	if role := c.Catalog().RoleNamed(name); role != nil {
		return role.ID, nil
	}
	return 0, pgerr.New(pgerr.UndefinedObject, `role "%s" does not exist`, name)
}

func (c Command) SessionUser() catalog.OID {
	name, _ := c.Setting("session_authorization")
	if role := c.Catalog().RoleNamed(name); role != nil {
		return role.ID
	}
	return c.Role()
}

func (c Command) RoleOf(spec *pg.RoleSpec) (catalog.OID, error) {
	switch spec.Roletype {
	case pg.RoleSpecType_ROLESPEC_CURRENT_ROLE, pg.RoleSpecType_ROLESPEC_CURRENT_USER:
		return c.RoleNamed(c.CurrentRole().Name)
	case pg.RoleSpecType_ROLESPEC_SESSION_USER:
		return c.SessionUser(), nil
	default:
		return c.RoleNamed(cmp.Or(spec.Rolename, "public"))
	}
}

func (c Command) RolesOf(specs []*pg.Node) ([]catalog.OID, error) {
	return lists.Map(specs, func(node *pg.Node) (catalog.OID, error) { return c.RoleOf(node.GetRoleSpec()) })
}

// CurrentRole is the current role. One that has been dropped meanwhile has no attributes.
func (c Command) CurrentRole() *catalog.Role {
	return cmp.Or(c.Catalog().Role(c.Role()), &catalog.Role{})
}

func (c Command) RequireSetRole(role catalog.OID) error {
	if c.Catalog().CanSetRole(c.Role(), role) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, `must be able to SET ROLE "%s"`, c.Catalog().Role(role).Name)
}

func (c Command) MayCreateDatabases() bool {
	role := c.Catalog().Role(c.Role())
	return role != nil && (role.Superuser || role.CreateDB)
}
