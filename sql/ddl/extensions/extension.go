// Package extensions creates and alters extensions. They are dropped and commented on like any other object.
package extensions

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// Create is CREATE EXTENSION. No extension requires another, so CASCADE has nothing to add.
func Create(f *run.Frame, stmt *pg.CreateExtensionStmt) (tag string, err error) {
	c := command.Command{Env: f}
	extension := &catalog.Extension{Header: catalog.Header{Parent: c.Path().Database, Name: stmt.Extname}}
	options, err := clause.OptionsOf(stmt.Options)
	if err != nil {
		return "", err
	}
	if _, err := c.Find(pg.ObjectType_OBJECT_EXTENSION, []string{stmt.Extname}); !pgerr.Is(err, pgerr.UndefinedObject) {
		return "", c.SkipIf(stmt.IfNotExists, catalog.ErrNameTaken(extension, stmt.Extname))
	}
	declared := builtin.ExtensionNamed(stmt.Extname)
	if declared == nil {
		return "", pgerr.Unsupported(`the extension "%s"`, stmt.Extname).
			WithHint("pg_available_extensions lists those that Freshet has.")
	}
	if err := cmp.Or(checkVersion(declared, options["new_version"]), authorize(c, declared)); err != nil {
		return "", err
	}
	var qualifier []string
	if schema := options["schema"]; schema != nil {
		qualifier = []string{clause.OptionText(schema)}
	}
	if err := place(c, extension, qualifier); err != nil {
		return "", err
	}
	extension.Comment = declared.Comment
	if err := c.Create(extension); err != nil {
		return "", c.SkipIf(stmt.IfNotExists, err) // another transaction may have been first
	}
	return "", runScript(f, extension, declared.Script)
}

// checkVersion takes the extension's version and those before it, to which it only adds.
func checkVersion(declared *builtin.Extension, wanted *pg.DefElem) error {
	if wanted == nil {
		return nil
	}
	version := clause.OptionText(wanted)
	isKnown := len(version) > 2 && version[:2] == declared.Version[:2] &&
		cmp.Or(cmp.Compare(len(version), len(declared.Version)), cmp.Compare(version, declared.Version)) <= 0
	if !isKnown {
		return pgerr.New(pgerr.InvalidParameterValue,
			`extension "%s" has no installation script nor update path for version "%s"`, declared.Name, version)
	}
	return nil
}

func authorize(c command.Command, declared *builtin.Extension) error {
	refusal := pgerr.New(pgerr.InsufficientPrivilege, `permission denied to create extension "%s"`, declared.Name)
	switch {
	case c.IsSuperuser():
		return nil
	case !declared.Trusted:
		return refusal.WithHint("Must be superuser to create this extension.")
	case !c.Catalog().Allowed(c.Role(), c.Catalog().Get(c.Path().Database), catalog.Create):
		return refusal.WithHint("Must have CREATE privilege on current database to create this extension.")
	}
	return nil
}

// place gives an extension its schema. Objects that are on others' search paths could capture their calls, so
// the role must be one that may create there.
func place(c command.Command, extension *catalog.Extension, qualifier []string) error {
	schema, err := c.Catalog().FindSchema(c.Path(), qualifier)
	switch {
	case err != nil:
		return err
	case schema.Temporary, schema.Parent != extension.Parent && schema.ID != catalog.PgCatalog,
		schema.BuiltIn() && builtin.ExtensionNamed(extension.Name).Script != nil:
		return pgerr.Unsupported(`the extension "%s" in the schema "%s"`, extension.Name, schema.Name)
	}
	extension.Schema = schema.ID
	for _, t := range types.OfExtension(extension.Name) {
		if c.Catalog().TypeNamed(schema.ID, t.Name) != nil {
			return pgerr.New(pgerr.DuplicateObject, `type "%s" already exists`, t.Name)
		}
	}
	return c.Catalog().Authorize(c.Role(), schema, catalog.Create)
}

// runScript makes the extension's ordinary objects, and marks them as its members.
func runScript(f *run.Frame, extension *catalog.Extension, script []string) error {
	if script == nil {
		return nil
	}
	c := command.Command{Env: f}
	statements, err := lists.Map(script, syntax.ParseQuery)
	if err != nil {
		return err
	}
	others := slices.Collect(c.Catalog().Children(extension.Schema))
	if err := f.RunInSchema(c.Catalog().Schema(extension.Schema).Name, statements); err != nil {
		return err
	}
	for object := range c.Catalog().Children(extension.Schema) {
		if slices.Contains(others, object) {
			continue
		}
		err := command.Update(c, object.Head().ID, func(member catalog.Descriptor) error {
			member.Head().Extension = extension.ID
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Update is ALTER EXTENSION … UPDATE. An extension is always at the program's version of it.
func Update(c command.Command, stmt *pg.AlterExtensionStmt) error {
	options, err := clause.OptionsOf(stmt.Options)
	if err != nil || stmt.Extname == catalog.PLpgSQL {
		return err
	}
	if _, err := c.LockOwned(pg.ObjectType_OBJECT_EXTENSION, []string{stmt.Extname}, lock.AccessShare); err != nil {
		return err
	}
	declared := builtin.ExtensionNamed(stmt.Extname)
	if err := checkVersion(declared, options["new_version"]); err != nil {
		return err
	}
	c.Noticef(pgerr.SuccessfulCompletion, `version "%s" of extension "%s" is already installed`,
		declared.Version, declared.Name)
	return nil
}

// SetSchema moves an extension with its members.
func SetSchema(c command.Command, id catalog.OID, schema string) error {
	return command.Update(c, id, func(extension *catalog.Extension) error {
		if err := place(c, extension, []string{schema}); err != nil {
			return err
		}
		for member := range c.Catalog().Dependents(id) {
			if member.Head().Extension != id {
				continue
			}
			err := command.Update(c, member.Head().ID, func(member catalog.Descriptor) error {
				member.Head().Parent = extension.Schema
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// RestatesLanguage reports whether a statement gives plpgsql the comment that it has, as dumps of old do.
func RestatesLanguage(stmt *pg.CommentStmt) bool {
	return stmt.Objtype == pg.ObjectType_OBJECT_EXTENSION && stmt.Object.GetString_().GetSval() == catalog.PLpgSQL &&
		stmt.Comment == catalog.PLpgSQLComment
}
