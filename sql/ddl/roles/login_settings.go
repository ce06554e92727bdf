package roles

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/databases"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
)

// SetForDatabase is ALTER DATABASE … SET.
func SetForDatabase(c command.Command, name string, set *pg.VariableSetStmt) error {
	return databases.Update(c, name, func(database *catalog.Database) (err error) {
		database.Settings, err = withSetting(c, database.Settings, 0, set)
		return err
	})
}

// SetForRole is ALTER ROLE … SET.
func SetForRole(c command.Command, stmt *pg.AlterRoleSetStmt) error {
	if stmt.Role == nil {
		if stmt.Database == "" {
			return pgerr.Unsupported("ALTER ROLE ALL without IN DATABASE")
		}
		return SetForDatabase(c, stmt.Database, stmt.Setstmt)
	}
	id, err := c.RoleOf(stmt.Role)
	if err == nil && id != c.Role() {
		err = RequireManager(c, c.Catalog().Role(id), "alter role")
	}
	var database command.Object
	if err == nil && stmt.Database != "" {
		database, err = c.Find(pg.ObjectType_OBJECT_DATABASE, []string{stmt.Database})
	}
	if err != nil {
		return err
	}
	return command.Update(c, id, func(role *catalog.Role) (err error) {
		role.Settings, err = withSetting(c, role.Settings, database.ID, stmt.Setstmt)
		return err
	})
}

// withSetting applies a SET or RESET to the settings that hold in one database, or in all for zero.
func withSetting(
	c command.Command, all []catalog.Setting, database catalog.OID, set *pg.VariableSetStmt,
) ([]catalog.Setting, error) {
	if set.Kind == pg.VariableSetKind_VAR_RESET_ALL {
		return slices.DeleteFunc(all, func(s catalog.Setting) bool { return s.Database == database }), nil
	}
	setting, err := settings.NewValues().Declare(set.Name)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s catalog.Setting) bool {
		return s.Database == database && s.Name == setting.Name
	})
	value, _ := c.Setting(setting.Name)
	switch set.Kind {
	case pg.VariableSetKind_VAR_SET_VALUE:
		written, err := setting.Flatten(set.Args)
		if err != nil {
			return nil, err
		}
		if value, err = setting.Canonical(written, value); err != nil {
			return nil, err
		}
	case pg.VariableSetKind_VAR_SET_CURRENT:
	default:
		return all, nil
	}
	return append(all, catalog.Setting{Database: database, Name: setting.Name, Value: value}), nil
}
