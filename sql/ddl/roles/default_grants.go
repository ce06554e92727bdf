package roles

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
)

func AlterDefaultPrivileges(c command.Command, stmt *pg.AlterDefaultPrivilegesStmt) error {
	given, err := clause.OptionsOf(stmt.Options)
	if err != nil {
		return err
	}
	change, err := readGrant(c, stmt.Action)
	if err != nil {
		return err
	}
	if change.columns != nil {
		return pgerr.New(pgerr.InvalidGrantOperation, "default privileges cannot be set for columns")
	}
	class := grantClasses[stmt.Action.Objtype]
	change.Privileges = cmp.Or(change.Privileges, class.All())
	roles, schemas := []catalog.OID{c.Role()}, []command.Object{{}}
	if option := given["roles"]; option != nil {
		if roles, err = c.RolesOf(option.Arg.GetList().Items); err != nil {
			return err
		}
	}
	if option := given["schemas"]; option != nil {
		if class == catalog.SchemaClass {
			return pgerr.New(pgerr.InvalidGrantOperation,
				"cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
		}
		find := func(node *pg.Node) (command.Object, error) {
			return c.Find(pg.ObjectType_OBJECT_SCHEMA, clause.NameOf(node))
		}
		if schemas, err = lists.Map(option.Arg.GetList().Items, find); err != nil {
			return err
		}
	}
	return lists.Each(roles, func(role catalog.OID) error {
		if !c.Catalog().IsMember(c.Role(), role) {
			return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to change default privileges")
		}
		return command.Update(c, role, func(role *catalog.Role) error {
			return lists.Each(schemas, func(schema command.Object) error {
				return changeDefaults(role, catalog.DefaultGrants{
					Database: c.Path().Database, Schema: schema.ID, Class: class,
				}, change)
			})
		})
	})
}

// changeDefaults keeps a scope's entry only while it differs from having none.
func changeDefaults(role *catalog.Role, scope catalog.DefaultGrants, change GrantChange) (err error) {
	var usual []catalog.Grant
	if scope.Schema == 0 {
		usual = scope.Class.InitialGrants(role.ID)
	}
	scope.Grants = usual
	if existing := lists.First(role.Defaults, command.SameScope(scope)); existing != nil {
		scope.Grants = existing.Grants
	}
	if scope.Grants, err = change.apply(scope.Grants, role.ID, role.ID); err != nil {
		return err
	}
	role.Defaults = slices.DeleteFunc(role.Defaults, command.SameScope(scope))
	if !slices.Equal(scope.Grants, usual) {
		role.Defaults = append(role.Defaults, scope)
	}
	return nil
}
