package catalog

import (
	"iter"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Extension says that its Parent, a database, has created the [builtin.Extension] of its name. The extension's types
// and functions have no descriptors: they are found as if they were in Schema, and whatever uses one depends on this.
type Extension struct {
	Header
	Schema OID `json:"schema"`
}

// Extension finds an extension.
func (c *Catalog) Extension(id OID) *Extension { return as[*Extension](c.Get(id)) }

// ExtensionNamed finds an extension that a database has created.
func (c *Catalog) ExtensionNamed(database OID, name string) *Extension {
	return c.Extension(c.named(database, extensionNames, name))
}

// Extensions gives a database's extensions by name.
func (c *Catalog) Extensions(database OID) iter.Seq[*Extension] {
	return find[*Extension](c, entry{scope: database, list: extensionNames})
}

// ExtensionOfType is the extension by which a database has a type. It is nil for any other type.
func (c *Catalog) ExtensionOfType(database, id OID) *Extension {
	if !isExtensionType(id) {
		return nil
	}
	return c.ExtensionNamed(database, types.ByOID(id).Extension)
}

func isExtensionType(id OID) bool {
	t := types.ByOID(id)
	return t != nil && t.Extension != ""
}

// extensionIn finds an extension whose objects are in a schema. A built-in schema is that of the path's database.
func (c *Catalog) extensionIn(path Path, schema OID, name string) *Extension {
	database := path.Database
	if own := c.Schema(schema); own != nil && own.Parent != 0 {
		database = own.Parent
	}
	if extension := c.ExtensionNamed(database, name); extension != nil && extension.Schema == schema {
		return extension
	}
	return nil
}

// FindExtension gives the named extension, if the name of one of its objects leads to its schema, and otherwise nil.
func (c *Catalog) FindExtension(path Path, extension string, object []string) (*Extension, error) {
	return search(c, path, object, func(schema OID, _ string) *Extension {
		return c.extensionIn(path, schema, extension)
	})
}

// ExtensionQualifier is the schema that must go before the name of an extension's object. It is empty if the path has
// that schema, or if its database lacks the extension.
func (c *Catalog) ExtensionQualifier(path Path, name string) string {
	extension := c.ExtensionNamed(path.Database, name)
	if extension == nil || path.Has(extension.Schema) {
		return ""
	}
	return c.Schema(extension.Schema).Name
}

// extensionBehind gives the extension on which a descriptor depends by using one of its types. Freshet's own
// databases and schemas, where no extension is ever created, may use every type.
func (c *Catalog) extensionBehind(user Descriptor, typeID OID) (OID, error) {
	database := c.Database(c.DatabaseOf(user))
	if database == nil || database.builtIn {
		return 0, nil
	}
	if extension := c.ExtensionOfType(database.ID, typeID); extension != nil {
		return extension.ID, nil
	}
	t := types.ByOID(typeID)
	return 0, pgerr.New(pgerr.UndefinedObject, `type "%s" does not exist in database "%s"`, t, database.Name).
		WithHint(`Run CREATE EXTENSION "%s" there first.`, t.Extension)
}
