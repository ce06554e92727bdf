// Package databases creates, alters and drops databases, and creates schemas.
package databases

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/collations"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/collation"
	"github.com/freshetdb/freshet/storage/lock"
)

func Create(c command.Command, stmt *pg.CreatedbStmt) error {
	if err := c.RequireNoBlock("CREATE DATABASE"); err != nil {
		return err
	}
	if !c.MayCreateDatabases() {
		return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to create database")
	}
	database := &catalog.Database{Header: catalog.Header{Name: stmt.Dbname}}
	options, err := clause.OptionsOf(stmt.Options)
	if err != nil {
		return err
	}
	template, err := findTemplate(c, options["template"].GetArg().GetString_().GetSval())
	if err != nil {
		return err
	}
	if database.Collation, err = newLocale(options, template); err != nil {
		return err
	}
	err = lists.Each(stmt.Options, func(node *pg.Node) error {
		return applyCreationOption(c, database, node.GetDefElem())
	})
	if err != nil {
		return err
	}
	if err := c.Create(database); err != nil {
		return err
	}
	if template != nil {
		return copyTemplate(c, template, database)
	}
	return c.Create(catalog.PublicSchema(0, database.ID))
}

// newLocale keeps to that of a template, by which its indexes were built.
func newLocale(options clause.Options, template *catalog.Database) (*collation.Collation, error) {
	if template == nil {
		return collations.Locale(options, collation.Initial)
	}
	locale, err := collations.Locale(options, template.Locale())
	if err == nil && !collation.Alike(locale, template.Locale()) {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "new locale is incompatible with that of the template database").
			WithHint("Use the same locale as in the template database, or use template0 as template.")
	}
	return locale, err
}

func applyCreationOption(c command.Command, database *catalog.Database, option *pg.DefElem) error {
	value := clause.OptionText(option)
	supported := option.Arg == nil // DEFAULT
	switch option.Defname {
	case "owner":
		if supported {
			return nil
		}
		owner, err := c.RoleNamed(value)
		if err != nil {
			return err
		}
		database.Owner = owner
		return c.RequireSetRole(owner)
	case "template":
		supported = true
	case "encoding":
		supported = supported || slices.Contains([]string{"utf8", "utf-8", "unicode", "6"}, strings.ToLower(value))
	case "icu_rules":
	case "strategy", "collation_version", "oid":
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
	if collations.IsLocaleOption(option.Defname) {
		return nil
	}
	switch option.Defname {
	case "connection_limit":
		database.ConnectionLimit, err = clause.ConnectionLimit(option)
	case "is_template":
		database.Template, err = clause.OptionBool(option)
	case "allow_connections":
		var open bool
		open, err = clause.OptionBool(option)
		database.Closed = !open
	case "tablespace":
		err = clause.CheckTablespace(clause.OptionText(option))
	default:
		err = pgerr.New(pgerr.SyntaxError, `option "%s" not recognized`, option.Defname).At(option.Location)
	}
	return err
}

func Update(c command.Command, name string, change func(*catalog.Database) error) error {
	found, err := c.LockOwned(pg.ObjectType_OBJECT_DATABASE, []string{name}, lock.AccessShare)
	if err != nil {
		return err
	}
	return command.Update(c, found.ID, change)
}

func Alter(c command.Command, stmt *pg.AlterDatabaseStmt) error {
	options, err := clause.OptionsOf(stmt.Options)
	if err != nil {
		return err
	}
	return Update(c, stmt.Dbname, func(database *catalog.Database) error {
		if err := changeLocale(c, database, options); err != nil {
			return err
		}
		err := lists.Each(stmt.Options, func(node *pg.Node) error {
			return applyDatabaseOption(database, node.GetDefElem())
		})
		if err == nil && database.Closed && database.ID == c.Path().Database {
			return pgerr.New(pgerr.FeatureNotSupported, "cannot disallow connections for current database")
		}
		return err
	})
}

// changeLocale takes only an empty database, since indexes, checks and views have been bound under the old one.
func changeLocale(c command.Command, database *catalog.Database, options clause.Options) error {
	locale, err := collations.Locale(options, database.Locale())
	if err != nil || collation.Alike(locale, database.Locale()) {
		return err
	}
	for schema := range c.Catalog().Schemas(database.ID) {
		if schema.Parent == database.ID && slices.Collect(c.Catalog().Children(schema.ID)) != nil {
			return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
				`cannot change the locale of database "%s", which is not empty`, database.Name)
		}
	}
	database.Collation = locale
	if database.ID == c.Path().Database {
		return nil
	}
	return c.VacateDatabase(database.ID, false)
}

func Drop(c command.Command, stmt *pg.DropdbStmt) error {
	if err := c.RequireNoBlock("DROP DATABASE"); err != nil {
		return err
	}
	found, err := lockUnusedDatabase(c, stmt.Dbname, len(stmt.Options) > 0) // FORCE is the only option
	if err != nil {
		return c.SkipIf(stmt.MissingOk, err)
	}
	if err := requireSelfContained(c, found); err != nil {
		return err
	}
	return depend.Drop(c, depend.CascadeQuietly, found)
}

// requireSelfContained refuses to drop a database on which a relation in another one depends.
// A data stream's copy does not count, as it holds nothing of its own.
func requireSelfContained(c command.Command, database command.Object) error {
	doomed, err := depend.FindDoomed(c, []command.Object{database})
	if err != nil {
		return err
	}
	outside := slices.DeleteFunc(doomed.Casualties(), func(d depend.Dependency) bool {
		relation := c.Catalog().Relation(d.Dependent.ID)
		return relation == nil || relation.ReadOnly() || c.Catalog().DatabaseOf(relation) == database.ID
	})
	if err := depend.Report(c, depend.RestrictOnly, []command.Object{database}, outside); err != nil {
		return pgerr.From(err).WithHint("Drop the objects in other databases first.")
	}
	return nil
}

// lockUnusedDatabase takes a database that the role owns away from all other sessions.
func lockUnusedDatabase(c command.Command, name string, force bool) (command.Object, error) {
	return c.LockNamed(pg.ObjectType_OBJECT_DATABASE, []string{name}, lock.AccessExclusive,
		func(d catalog.Descriptor) error {
			if err := c.RequireOwner(d); err != nil {
				return err
			}
			if d.(*catalog.Database).Template {
				return pgerr.New(pgerr.WrongObjectType, "cannot drop a template database")
			}
			return c.VacateDatabase(d.Head().ID, force)
		})
}

// CreateSchema makes the schema alone, and not the objects written inside it.
func CreateSchema(c command.Command, stmt *pg.CreateSchemaStmt) (*catalog.Schema, error) {
	schema := &catalog.Schema{Header: catalog.Header{Parent: c.Path().Database, Name: stmt.Schemaname, Owner: c.Role()}}
	if stmt.Authrole != nil {
		var err error
		if schema.Owner, err = c.RoleOf(stmt.Authrole); err != nil {
			return nil, err
		}
		if schema.Name == "" {
			schema.Name = c.Catalog().Role(schema.Owner).Name
		}
	}
	if err := c.RequirePrivilege(catalog.Create)(c.Catalog().Get(schema.Parent)); err != nil {
		return nil, err
	}
	if err := c.RequireSetRole(schema.Owner); err != nil {
		return nil, err
	}
	err := CheckSchemaName(c, schema)
	if err == nil {
		err = c.Create(schema)
	}
	return schema, c.SkipIf(stmt.IfNotExists && pgerr.Is(err, pgerr.DuplicateSchema), err)
}

func CheckSchemaName(c command.Command, schema *catalog.Schema) error {
	if strings.HasPrefix(schema.Name, "pg_") {
		return pgerr.New(pgerr.ReservedName, `unacceptable schema name "%s"`, schema.Name).
			WithDetail(`The prefix "pg_" is reserved for system schemas.`)
	}
	if c.Catalog().SchemaNamed(schema.Parent, schema.Name) != nil {
		return catalog.ErrNameTaken(schema, schema.Name)
	}
	return nil
}
