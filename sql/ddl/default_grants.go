package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
)

func (c command) alterDefaultPrivileges(stmt *pg.AlterDefaultPrivilegesStmt) error {
	given, err := optionsOf(stmt.Options)
	if err != nil {
		return err
	}
	change, err := c.readGrant(stmt.Action)
	if err != nil {
		return err
	}
	class := grantClasses[stmt.Action.Objtype]
	change.privileges = cmp.Or(change.privileges, class.All())
	roles, schemas := []catalog.OID{c.Role()}, []object{{}}
	if option := given["roles"]; option != nil {
		if roles, err = c.roles(option.Arg.GetList().Items); err != nil {
			return err
		}
	}
	if option := given["schemas"]; option != nil {
		if class == catalog.SchemaClass {
			return pgerr.New(pgerr.InvalidGrantOperation, "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
		}
		find := func(node *pg.Node) (object, error) { return c.find(pg.ObjectType_OBJECT_SCHEMA, nameOf(node)) }
		if schemas, err = mapEach(option.Arg.GetList().Items, find); err != nil {
			return err
		}
	}
	return each(roles, func(role catalog.OID) error {
		if !c.Catalog().IsMember(c.Role(), role) {
			return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to change default privileges")
		}
		return update(c, role, func(role *catalog.Role) error {
			return each(schemas, func(schema object) error {
				return changeDefaults(role, catalog.DefaultGrants{Database: c.Path().Database, Schema: schema.id, Class: class}, change)
			})
		})
	})
}

func sameScope(a catalog.DefaultGrants) func(catalog.DefaultGrants) bool {
	return func(b catalog.DefaultGrants) bool {
		return a.Database == b.Database && a.Schema == b.Schema && a.Class == b.Class
	}
}

// changeDefaults keeps a scope's entry only while it differs from having none.
func changeDefaults(role *catalog.Role, scope catalog.DefaultGrants, change grantChange) (err error) {
	var usual []catalog.Grant
	if scope.Schema == 0 {
		usual = scope.Class.InitialGrants(role.ID)
	}
	scope.Grants = usual
	if existing := first(role.Defaults, sameScope(scope)); existing != nil {
		scope.Grants = existing.Grants
	}
	if scope.Grants, err = change.apply(scope.Grants, role.ID, role.ID); err != nil {
		return err
	}
	role.Defaults = slices.DeleteFunc(role.Defaults, sameScope(scope))
	if !slices.Equal(scope.Grants, usual) {
		role.Defaults = append(role.Defaults, scope)
	}
	return nil
}

// defaultGrants are the grants of a new object, or nil if its owner has altered no defaults for it.
func (c command) defaultGrants(d catalog.Descriptor) []catalog.Grant {
	owner := c.Catalog().Role(d.Head().Owner)
	if owner == nil || len(owner.Defaults) == 0 {
		return nil
	}
	scope := catalog.DefaultGrants{Database: c.Catalog().DatabaseOf(d), Class: catalog.ClassOf(d)}
	general := first(owner.Defaults, sameScope(scope))
	scope.Schema = d.Head().Parent
	added := first(owner.Defaults, sameScope(scope))
	if general == nil && added == nil {
		return nil
	}
	grants := scope.Class.InitialGrants(owner.ID)
	if general != nil {
		grants = slices.Clone(general.Grants)
	}
	if added != nil {
		for _, grant := range added.Grants {
			grants = withGrant(grants, grant)
		}
	}
	return grants
}

// forgetDefaultGrants removes the defaults for a database or a schema that has been dropped.
func (c command) forgetDefaultGrants(dropped catalog.OID) error {
	for d := range c.Catalog().Dependents(dropped) {
		if _, isRole := d.(*catalog.Role); !isRole {
			continue
		}
		err := c.forgetDefaults(d.Head().ID, func(scope catalog.DefaultGrants) bool { return scope.Database == dropped || scope.Schema == dropped })
		if err != nil {
			return err
		}
	}
	return nil
}

func (c command) forgetDefaults(role catalog.OID, match func(catalog.DefaultGrants) bool) error {
	return update(c, role, func(role *catalog.Role) error {
		role.Defaults = slices.DeleteFunc(role.Defaults, match)
		return nil
	})
}
