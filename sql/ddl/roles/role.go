// Package roles has the statements about roles, memberships, ownership and privileges.
package roles

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// RequireManager checks that the current role may change or drop another.
func RequireManager(c command.Command, role *catalog.Role, action string) error {
	denied := pgerr.New(pgerr.InsufficientPrivilege, "permission denied to %s", action)
	switch {
	case role.BuiltIn():
		return pgerr.New(pgerr.ReservedName, `role name "%s" is reserved`, role.Name)
	case c.IsSuperuser():
		return nil
	case role.Superuser:
		return denied.WithDetail("Only a superuser may do that to a superuser.")
	case !c.CurrentRole().CreateRole || !c.Catalog().CanAdminister(c.Role(), role.ID):
		return denied.WithDetail(`That takes the CREATEROLE attribute and the ADMIN option on role "%s".`, role.Name)
	}
	return nil
}

func CheckRoleName(name string) error {
	if strings.HasPrefix(name, "pg_") {
		return pgerr.New(pgerr.ReservedName, `role name "%s" is reserved`, name).
			WithDetail(`Role names starting with "pg_" are reserved.`)
	}
	return nil
}

func Create(c command.Command, stmt *pg.CreateRoleStmt) error {
	given, err := clause.OptionsOf(stmt.Options)
	if err != nil {
		return err
	}
	if !c.IsSuperuser() && !c.CurrentRole().CreateRole {
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to create role").
			WithDetail("Only roles with the CREATEROLE attribute may create roles.")
	}
	role := &catalog.Role{
		Header: catalog.Header{Name: stmt.Role}, Login: stmt.StmtType == pg.RoleStmtType_ROLESTMT_USER,
	}
	if err := cmp.Or(CheckRoleName(role.Name), applyRoleOptions(c, role, given, "create role")); err != nil {
		return err
	}
	if err := c.Create(role); err != nil {
		return err
	}
	if !c.IsSuperuser() {
		err := command.Update(c, c.Role(), func(creator *catalog.Role) error {
			creator.MemberOf = append(creator.MemberOf, catalog.Membership{
				Group: role.ID, Grantor: catalog.BootstrapRole, Admin: true,
			})
			return nil
		})
		if err != nil {
			return err
		}
	}
	return applyMemberLists(c, role.ID, given, false)
}

// roleFlags gives the attributes that a role can pass on only if it has them itself.
func roleFlags(role *catalog.Role) map[string]*bool {
	return map[string]*bool{
		"superuser": &role.Superuser, "createrole": &role.CreateRole, "createdb": &role.CreateDB,
		"isreplication": &role.Replication, "bypassrls": &role.BypassRLS,
	}
}

func applyRoleOptions(c command.Command, role *catalog.Role, given clause.Options, action string) (err error) {
	for name, flag := range roleFlags(role) {
		if given[name] == nil {
			continue
		}
		on := given[name].Arg.GetBoolean().GetBoolval()
		if exists := role.ID != 0; (on || exists) && !c.IsSuperuser() && !*roleFlags(c.CurrentRole())[name] {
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
			role.ConnectionLimit, err = clause.ConnectionLimit(option)
		case "password":
			role.Verifier, err = verifierOf(c, option)
		case "validUntil":
			var until types.Value
			until, err = types.Timestamptz.Parse(c.Env, clause.OptionText(option))
			role.ValidUntil = new(until.Int())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func Alter(c command.Command, stmt *pg.AlterRoleStmt) error {
	given, err := clause.OptionsOf(stmt.Options)
	if err != nil {
		return err
	}
	id, err := c.RoleOf(stmt.Role)
	if err != nil {
		return err
	}
	if len(given) == 1 && given["rolemembers"] != nil { // ALTER GROUP
		return applyMemberLists(c, id, given, stmt.Action < 0)
	}
	if ownPassword := id == c.Role() && len(given) == 1 && given["password"] != nil; !ownPassword {
		if err := RequireManager(c, c.Catalog().Role(id), "alter role"); err != nil {
			return err
		}
	}
	err = command.Update(c, id, func(role *catalog.Role) error {
		if err := applyRoleOptions(c, role, given, "alter role"); err != nil {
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
	return applyMemberLists(c, id, given, false)
}

func Drop(c command.Command, stmt *pg.DropRoleStmt) error {
	var dropped []*catalog.Role
	err := lists.Each(stmt.Roles, func(node *pg.Node) error {
		spec := node.GetRoleSpec()
		if spec.Roletype != pg.RoleSpecType_ROLESPEC_CSTRING {
			return pgerr.New(pgerr.InvalidParameterValue, "cannot use special role specifier in DROP ROLE")
		}
		id, err := c.RoleNamed(spec.Rolename)
		if err != nil {
			return c.SkipIf(stmt.MissingOk, err)
		}
		dropped = append(dropped, c.Catalog().Role(id))
		return dropRole(c, c.Catalog().Role(id))
	})
	if err != nil {
		return err
	}
	return lists.Each(dropped, func(role *catalog.Role) error { return requireNoneGranted(c, role) })
}

func dropRole(c command.Command, role *catalog.Role) error {
	switch {
	case role.ID == c.Role():
		return pgerr.New(pgerr.ObjectInUse, "current user cannot be dropped")
	case role.ID == c.SessionUser():
		return pgerr.New(pgerr.ObjectInUse, "session user cannot be dropped")
	case role.ID < catalog.FirstUserID:
		return pgerr.New(pgerr.DependentObjectsStillExist,
			"cannot drop role %s because it is required by the database system", role.Name)
	}
	if err := RequireManager(c, role, "drop role"); err != nil {
		return err
	}
	if err := c.LockTable(role.ID, lock.AccessExclusive); err != nil {
		return err
	}
	for _, d := range slices.Collect(c.Catalog().Dependents(role.ID)) {
		if member, ok := d.(*catalog.Role); ok {
			if err := leaveGroup(c, member.ID, role.ID); err != nil {
				return err
			}
		}
	}
	if held := slices.Collect(c.Catalog().Dependents(role.ID)); len(held) > 0 {
		detail := depend.ListLines(held, func(d catalog.Descriptor) string { return describeHolding(c, role.ID, d) })
		return pgerr.New(pgerr.DependentObjectsStillExist,
			`role "%s" cannot be dropped because some objects depend on it`, role.Name).WithDetail("%s", detail)
	}
	return c.Remove(role.ID, false)
}

func describeHolding(c command.Command, role catalog.OID, d catalog.Descriptor) string {
	head := d.Head()
	var policy *catalog.Policy
	if table, isRelation := d.(*catalog.Relation); isRelation {
		policy = lists.First(table.Policies(), func(p catalog.Policy) bool { return slices.Contains(p.Roles, role) })
	}
	switch database := c.Catalog().Database(c.Catalog().DatabaseOf(d)); {
	case database == nil:
		return "privileges for default privileges of role " + head.Name
	case head.Parent != 0 && database.ID != c.Path().Database && !database.BuiltIn():
		return "an object in database " + database.Name
	case head.Owner == role:
		return "owner of " + c.Describe(command.Object{ID: head.ID})
	case policy != nil:
		return "target of " + c.Describe(command.PartOf(head.ID, command.PolicyPart, policy.ID))
	default:
		return "privileges for " + c.Describe(command.Object{ID: head.ID})
	}
}
