package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

func (c command) roleNamed(name string) (catalog.OID, error) {
	if role := c.Catalog().RoleNamed(name); role != nil {
		return role.ID, nil
	}
	return 0, pgerr.New(pgerr.UndefinedObject, `role "%s" does not exist`, name)
}

func (c command) sessionUser() catalog.OID {
	name, _ := c.Setting("session_authorization")
	if role := c.Catalog().RoleNamed(name); role != nil {
		return role.ID
	}
	return c.Role()
}

func (c command) role(spec *pg.RoleSpec) (catalog.OID, error) {
	switch spec.Roletype {
	case pg.RoleSpecType_ROLESPEC_CURRENT_ROLE, pg.RoleSpecType_ROLESPEC_CURRENT_USER:
		return c.roleNamed(c.self().Name)
	case pg.RoleSpecType_ROLESPEC_SESSION_USER:
		return c.sessionUser(), nil
	default:
		return c.roleNamed(cmp.Or(spec.Rolename, "public"))
	}
}

func (c command) roles(specs []*pg.Node) ([]catalog.OID, error) {
	return mapEach(specs, func(node *pg.Node) (catalog.OID, error) { return c.role(node.GetRoleSpec()) })
}

// self is the current role. One that has been dropped meanwhile has no attributes.
func (c command) self() *catalog.Role { return cmp.Or(c.Catalog().Role(c.Role()), &catalog.Role{}) }

func (c command) requireSetRole(role catalog.OID) error {
	if c.Catalog().CanSetRole(c.Role(), role) {
		return nil
	}
	return pgerr.New(pgerr.InsufficientPrivilege, `must be able to SET ROLE "%s"`, c.Catalog().Role(role).Name)
}

// requireManager checks that the current role may change or drop another.
func (c command) requireManager(role *catalog.Role, action string) error {
	denied := pgerr.New(pgerr.InsufficientPrivilege, "permission denied to %s", action)
	switch {
	case role.BuiltIn():
		return pgerr.New(pgerr.ReservedName, `role name "%s" is reserved`, role.Name)
	case c.superuser():
		return nil
	case role.Superuser:
		return denied.WithDetail("Only a superuser may do that to a superuser.")
	case !c.self().CreateRole || !c.Catalog().CanAdminister(c.Role(), role.ID):
		return denied.WithDetail(`That takes the CREATEROLE attribute and the ADMIN option on role "%s".`, role.Name)
	}
	return nil
}

func checkRoleName(name string) error {
	if strings.HasPrefix(name, "pg_") {
		return pgerr.New(pgerr.ReservedName, `role name "%s" is reserved`, name).WithDetail(`Role names starting with "pg_" are reserved.`)
	}
	return nil
}

func (c command) createRole(stmt *pg.CreateRoleStmt) error {
	given, err := optionsOf(stmt.Options)
	if err != nil {
		return err
	}
	if !c.superuser() && !c.self().CreateRole {
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to create role").
			WithDetail("Only roles with the CREATEROLE attribute may create roles.")
	}
	role := &catalog.Role{Header: catalog.Header{Name: stmt.Role}, Login: stmt.StmtType == pg.RoleStmtType_ROLESTMT_USER}
	if err := cmp.Or(checkRoleName(role.Name), c.applyRoleOptions(role, given, "create role")); err != nil {
		return err
	}
	if err := c.create(role); err != nil {
		return err
	}
	if !c.superuser() {
		err := update(c, c.Role(), func(creator *catalog.Role) error {
			creator.MemberOf = append(creator.MemberOf, catalog.Membership{Group: role.ID, Grantor: catalog.BootstrapRole, Admin: true})
			return nil
		})
		if err != nil {
			return err
		}
	}
	return c.applyMemberLists(role.ID, given, false)
}

// roleFlags gives the attributes that a role can pass on only if it has them itself.
func roleFlags(role *catalog.Role) map[string]*bool {
	return map[string]*bool{
		"superuser": &role.Superuser, "createrole": &role.CreateRole, "createdb": &role.CreateDB,
		"isreplication": &role.Replication, "bypassrls": &role.BypassRLS,
	}
}

func (c command) applyRoleOptions(role *catalog.Role, given options, action string) (err error) {
	for name, flag := range roleFlags(role) {
		if given[name] == nil {
			continue
		}
		on := given[name].Arg.GetBoolean().GetBoolval()
		if on != *flag && !c.superuser() && !*roleFlags(c.self())[name] {
			return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to %s", action).
				WithDetail("Only a role that has an attribute may give it or take it away.")
		}
		*flag = on
	}
	for name, option := range given {
		switch name {
		case "canlogin":
			role.Login = option.Arg.GetBoolean().GetBoolval()
		case "inherit":
			role.NoInherit = !option.Arg.GetBoolean().GetBoolval()
		case "connectionlimit":
			role.ConnectionLimit, err = connectionLimit(option)
		case "password":
			role.Verifier, err = c.verifierOf(option)
		case "validUntil":
			var until types.Value
			until, err = types.Timestamptz.Parse(c.Session, optionText(option))
			role.ValidUntil = new(until.Int())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c command) alterRole(stmt *pg.AlterRoleStmt) error {
	given, err := optionsOf(stmt.Options)
	if err != nil {
		return err
	}
	id, err := c.role(stmt.Role)
	if err != nil {
		return err
	}
	if len(given) == 1 && given["rolemembers"] != nil { // ALTER GROUP
		return c.applyMemberLists(id, given, stmt.Action < 0)
	}
	if ownPassword := id == c.Role() && len(given) == 1 && given["password"] != nil; !ownPassword {
		if err := c.requireManager(c.Catalog().Role(id), "alter role"); err != nil {
			return err
		}
	}
	err = update(c, id, func(role *catalog.Role) error {
		if err := c.applyRoleOptions(role, given, "alter role"); err != nil {
			return err
		}
		if id == catalog.BootstrapRole && !role.Superuser {
			return pgerr.New(pgerr.FeatureNotSupported, "permission denied to alter role").
				WithDetail("The bootstrap superuser must have the SUPERUSER attribute.")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.applyMemberLists(id, given, false)
}

func (c command) renameRole(old, name string) error {
	id, err := c.roleNamed(old)
	switch {
	case err != nil:
		return err
	case id == c.sessionUser():
		return pgerr.New(pgerr.FeatureNotSupported, "session user cannot be renamed")
	case id == c.Role():
		return pgerr.New(pgerr.FeatureNotSupported, "current user cannot be renamed")
	}
	if err := cmp.Or(checkRoleName(name), c.requireManager(c.Catalog().Role(id), "rename role")); err != nil {
		return err
	}
	return update(c, id, func(d catalog.Descriptor) error { return c.renameWhole(d, name) })
}

func (c command) dropRoles(stmt *pg.DropRoleStmt) error {
	return each(stmt.Roles, func(node *pg.Node) error {
		spec := node.GetRoleSpec()
		if spec.Roletype != pg.RoleSpecType_ROLESPEC_CSTRING {
			return pgerr.New(pgerr.InvalidParameterValue, "cannot use special role specifier in DROP ROLE")
		}
		id, err := c.roleNamed(spec.Rolename)
		if err != nil {
			return c.skipIf(stmt.MissingOk, err)
		}
		return c.dropRole(c.Catalog().Role(id))
	})
}

func (c command) dropRole(role *catalog.Role) error {
	switch {
	case role.ID == c.Role():
		return pgerr.New(pgerr.ObjectInUse, "current user cannot be dropped")
	case role.ID == c.sessionUser():
		return pgerr.New(pgerr.ObjectInUse, "session user cannot be dropped")
	case role.ID < catalog.FirstUserID:
		return pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop role %s because it is required by the database system", role.Name)
	}
	if err := c.requireManager(role, "drop role"); err != nil {
		return err
	}
	if err := c.LockTable(role.ID, lock.AccessExclusive); err != nil {
		return err
	}
	for _, d := range slices.Collect(c.Catalog().Dependents(role.ID)) {
		if member, ok := d.(*catalog.Role); ok {
			err := update(c, member.ID, func(member *catalog.Role) error {
				member.MemberOf = slices.DeleteFunc(member.MemberOf, func(m catalog.Membership) bool { return m.Group == role.ID })
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	if held := slices.Collect(c.Catalog().Dependents(role.ID)); len(held) > 0 {
		detail := listLines(held, func(d catalog.Descriptor) string { return c.describeHolding(role.ID, d) })
		return pgerr.New(pgerr.DependentObjectsStillExist, `role "%s" cannot be dropped because some objects depend on it`, role.Name).WithDetail("%s", detail)
	}
	return c.remove(role.ID, false)
}

func (c command) describeHolding(role catalog.OID, d catalog.Descriptor) string {
	head := d.Head()
	switch database := c.Catalog().Database(c.Catalog().DatabaseOf(d)); {
	case database == nil:
		return "privileges for default privileges of role " + head.Name
	case head.Parent != 0 && database.ID != c.Path().Database && !database.BuiltIn():
		return "an object in database " + database.Name
	case head.Owner == role:
		return "owner of " + c.describe(object{id: head.ID})
	default:
		return "privileges for " + c.describe(object{id: head.ID})
	}
}
