package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
)

// setForDatabase is ALTER DATABASE … SET.
func (c command) setForDatabase(name string, set *pg.VariableSetStmt) error {
	return c.updateDatabase(name, func(database *catalog.Database) (err error) {
		database.Settings, err = c.withSetting(database.Settings, 0, set)
		return err
	})
}

// setForRole is ALTER ROLE … SET.
func (c command) setForRole(stmt *pg.AlterRoleSetStmt) error {
	if stmt.Role == nil {
		if stmt.Database == "" {
			return pgerr.Unsupported("ALTER ROLE ALL without IN DATABASE")
		}
		return c.setForDatabase(stmt.Database, stmt.Setstmt)
	}
	id, err := c.role(stmt.Role)
	if err == nil && id != c.Role() {
		err = c.requireManager(c.Catalog().Role(id), "alter role")
	}
	var database object
	if err == nil && stmt.Database != "" {
		database, err = c.find(pg.ObjectType_OBJECT_DATABASE, []string{stmt.Database})
	}
	if err != nil {
		return err
	}
	return update(c, id, func(role *catalog.Role) (err error) {
		role.Settings, err = c.withSetting(role.Settings, database.id, stmt.Setstmt)
		return err
	})
}

// withSetting applies a SET or RESET to the settings that hold in one database, or in all for zero.
func (c command) withSetting(all []catalog.Setting, database catalog.OID, set *pg.VariableSetStmt) ([]catalog.Setting, error) {
	if set.Kind == pg.VariableSetKind_VAR_RESET_ALL {
		return slices.DeleteFunc(all, func(s catalog.Setting) bool { return s.Database == database }), nil
	}
	setting, err := settings.NewValues().Declare(set.Name)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(s catalog.Setting) bool { return s.Database == database && s.Name == setting.Name })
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
