package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

func (c command) createDatabase(stmt *pg.CreatedbStmt) error {
	if err := c.requireNoBlock("CREATE DATABASE"); err != nil {
		return err
	}
	if !c.mayCreateDatabases() {
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to create database")
	}
	database := &catalog.Database{Header: catalog.Header{Name: stmt.Dbname}}
	if _, err := optionsOf(stmt.Options); err != nil {
		return err
	}
	err := each(stmt.Options, func(node *pg.Node) error { return c.applyCreationOption(database, node.GetDefElem()) })
	if err != nil {
		return err
	}
	if err := c.create(database); err != nil {
		return err
	}
	return c.create(catalog.PublicSchema(0, database.ID))
}

func (c command) mayCreateDatabases() bool {
	role := c.Catalog().Role(c.Role())
	return role != nil && (role.Superuser || role.CreateDB)
}

func (c command) applyCreationOption(database *catalog.Database, option *pg.DefElem) error {
	value := optionText(option)
	supported := option.Arg == nil // DEFAULT
	switch option.Defname {
	case "owner":
		if supported {
			return nil
		}
		owner, err := c.roleNamed(value)
		if err != nil {
			return err
		}
		database.Owner = owner
		return c.requireSetRole(owner)
	case "template":
		supported = supported || value == "template0" || value == "template1"
		if !supported && c.Catalog().DatabaseNamed(value) == nil {
			return pgerr.New(pgerr.InvalidCatalogName, `template database "%s" does not exist`, value)
		}
	case "encoding":
		supported = supported || slices.Contains([]string{"utf8", "utf-8", "unicode", "6"}, strings.ToLower(value))
	case "locale", "lc_collate", "lc_ctype", "builtin_locale":
		supported = supported || sortsByCodePoint(value)
	case "locale_provider":
		supported = supported || value == "libc" || value == "builtin"
	case "strategy", "icu_locale", "icu_rules", "collation_version", "oid":
	default:
		return applyDatabaseOption(database, option)
	}
	if !supported {
		return pgerr.Unsupported(`CREATE DATABASE with %s "%s"`, option.Defname, value).At(option.Location)
	}
	return nil
}

// applyDatabaseOption applies an option that ALTER DATABASE takes too.
func applyDatabaseOption(database *catalog.Database, option *pg.DefElem) (err error) {
	switch option.Defname {
	case "connection_limit":
		database.ConnectionLimit, err = connectionLimit(option)
	case "is_template":
		database.Template, err = optionBool(option)
	case "allow_connections":
		var open bool
		open, err = optionBool(option)
		database.Closed = !open
	case "tablespace":
		err = checkTablespace(optionText(option))
	default:
		err = pgerr.New(pgerr.SyntaxError, `option "%s" not recognized`, option.Defname).At(option.Location)
	}
	return err
}

func (c command) updateDatabase(name string, change func(*catalog.Database) error) error {
	found, err := c.lockOwned(pg.ObjectType_OBJECT_DATABASE, []string{name}, lock.AccessShare)
	if err != nil {
		return err
	}
	return update(c, found.id, change)
}

func (c command) alterDatabase(stmt *pg.AlterDatabaseStmt) error {
	if _, err := optionsOf(stmt.Options); err != nil {
		return err
	}
	return c.updateDatabase(stmt.Dbname, func(database *catalog.Database) error {
		err := each(stmt.Options, func(node *pg.Node) error { return applyDatabaseOption(database, node.GetDefElem()) })
		if err == nil && database.Closed && database.ID == c.Path().Database {
			return pgerr.New(pgerr.FeatureNotSupported, "cannot disallow connections for current database")
		}
		return err
	})
}

func (c command) dropDatabase(stmt *pg.DropdbStmt) error {
	if err := c.requireNoBlock("DROP DATABASE"); err != nil {
		return err
	}
	found, err := c.lockUnusedDatabase(stmt.Dbname, len(stmt.Options) > 0) // FORCE is the only option
	if err != nil {
		return c.skipIf(stmt.MissingOk, err)
	}
	if err := c.requireSelfContained(found); err != nil {
		return err
	}
	return c.drop(cascadeQuietly, found)
}

// requireSelfContained refuses to drop a database on which a relation in another one depends.
// A data stream's copy does not count, as it holds nothing of its own.
func (c command) requireSelfContained(database object) error {
	doomed, err := c.findDoomed([]object{database})
	if err != nil {
		return err
	}
	outside := slices.DeleteFunc(doomed.casualties(), func(d dependency) bool {
		relation := c.Catalog().Relation(d.dependent.id)
		return relation == nil || relation.ReadOnly || c.Catalog().DatabaseOf(relation) == database.id
	})
	if err := c.report(restrict, []object{database}, outside); err != nil {
		return pgerr.From(err).WithHint("Drop the objects in other databases first.")
	}
	return nil
}

// lockUnusedDatabase takes a database that the role owns away from all other sessions.
func (c command) lockUnusedDatabase(name string, force bool) (object, error) {
	return c.lockNamed(pg.ObjectType_OBJECT_DATABASE, []string{name}, lock.AccessExclusive, func(d catalog.Descriptor) error {
		if err := c.requireOwner(d); err != nil {
			return err
		}
		if d.(*catalog.Database).Template {
			return pgerr.New(pgerr.WrongObjectType, "cannot drop a template database")
		}
		return c.VacateDatabase(d.Head().ID, force)
	})
}

func (c command) createSchema(stmt *pg.CreateSchemaStmt) error {
	if len(stmt.SchemaElts) > 0 {
		return pgerr.Unsupported("CREATE SCHEMA with objects inside it").WithHint("Create the schema, and then each object.")
	}
	schema := &catalog.Schema{Header: catalog.Header{Parent: c.Path().Database, Name: stmt.Schemaname, Owner: c.Role()}}
	if stmt.Authrole != nil {
		var err error
		if schema.Owner, err = c.role(stmt.Authrole); err != nil {
			return err
		}
		if schema.Name == "" {
			schema.Name = c.Catalog().Role(schema.Owner).Name
		}
	}
	if err := c.requirePrivilege(catalog.Create)(c.Catalog().Get(schema.Parent)); err != nil {
		return err
	}
	if err := c.requireSetRole(schema.Owner); err != nil {
		return err
	}
	err := c.checkSchemaName(schema)
	if err == nil {
		err = c.create(schema)
	}
	return c.skipIf(stmt.IfNotExists && pgerr.Is(err, pgerr.DuplicateSchema), err)
}

func (c command) checkSchemaName(schema *catalog.Schema) error {
	if strings.HasPrefix(schema.Name, "pg_") {
		return pgerr.New(pgerr.ReservedName, `unacceptable schema name "%s"`, schema.Name).
			WithDetail(`The prefix "pg_" is reserved for system schemas.`)
	}
	if c.Catalog().SchemaNamed(schema.Parent, schema.Name) != nil {
		return catalog.ErrNameTaken(schema, schema.Name)
	}
	return nil
}
