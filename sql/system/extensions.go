package system

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/types"
)

var language = &builtin.Extension{
	Name: catalog.PLpgSQL, Version: "1.0", Comment: catalog.PLpgSQLComment, Trusted: true,
}

var extensionRelations = []relation{
	{name: "pg_extension", id: extensionCatalog, rows: extensionRows,
		columns: `oid oid, extname name, extowner oid=10, extnamespace oid=11,
		extrelocatable bool=f, extversion text, extconfig _oid, extcondition _text`},
	{name: "pg_available_extensions", rows: availableExtensionRows,
		columns: "name name, default_version text, installed_version text, comment text"},
	{name: "pg_available_extension_versions", rows: extensionVersionRows,
		columns: `name name, version text, installed bool, superuser bool=t, trusted bool, relocatable bool,
		schema name, requires _name, comment text`},
}

var extensionFunctions = []declaration{
	setFunction("pg_available_extensions", []types.Field{
		field("name", types.Name), field("default_version", types.Text), field("comment", types.Text),
	}, func(*reader, []types.Value) [][]types.Value {
		return mapped(availableExtensions(), func(e *builtin.Extension) []types.Value {
			return []types.Value{text(e.Name), text(e.Version), text(e.Comment)}
		})
	}),
}

func availableExtensions() []*builtin.Extension {
	return append([]*builtin.Extension{language}, builtin.Extensions()...)
}

// extension is nil unless the current database has created it.
func (r *reader) extension(name string) *catalog.Extension {
	return r.cat.ExtensionNamed(r.Path().Database, name)
}

func (r *reader) isInstalled(e *builtin.Extension) bool {
	return e == language || r.extension(e.Name) != nil
}

// homeOf is the schema of a built-in object that belongs to the named extension, or to none.
// It is zero if the current database lacks that extension.
func (r *reader) homeOf(extension string) catalog.OID {
	if extension == "" {
		return catalog.PgCatalog
	}
	if created := r.extension(extension); created != nil {
		return created.Schema
	}
	return 0
}

// inExtension qualifies the name of an extension's object where the search path needs it.
func (r *reader) inExtension(extension, name string) string {
	if schema := r.ExtensionQualifier(extension); schema != "" {
		return quote(schema) + "." + name
	}
	return name
}

// extensionTypes lists the types of the current database's extensions.
func (r *reader) extensionTypes() (all []*types.Type) {
	for extension := range r.cat.Extensions(r.Path().Database) {
		all = append(all, types.OfExtension(extension.Name)...)
	}
	return all
}

func extensionRows(r *reader, emit func(row)) {
	emit(row{"oid": number(languageExtension), "extname": text(language.Name), "extversion": text(language.Version)})
	for e := range r.cat.Extensions(r.Path().Database) {
		emit(row{
			"oid": number(e.ID), "extname": text(e.Name), "extowner": number(e.Owner), "extnamespace": number(e.Schema),
			"extrelocatable": flag(true), "extversion": text(builtin.ExtensionNamed(e.Name).Version),
		})
	}
}

func availableExtensionRows(r *reader, emit func(row)) {
	for _, e := range availableExtensions() {
		emit(row{
			"name": text(e.Name), "default_version": text(e.Version), "comment": text(e.Comment),
			"installed_version": onlyIf(r.isInstalled(e), text(e.Version)),
		})
	}
}

func extensionVersionRows(r *reader, emit func(row)) {
	for _, e := range availableExtensions() {
		emit(row{
			"name": text(e.Name), "version": text(e.Version), "installed": flag(r.isInstalled(e)),
			"trusted": flag(e.Trusted), "relocatable": flag(e != language), "comment": text(e.Comment),
			"schema": onlyIf(e == language, text("pg_catalog")),
		})
	}
}

// addExtensions lists each extension's members, which is how pg_dump knows to leave them to CREATE EXTENSION.
func (w dependencyWriter) addExtensions() {
	for extension := range w.cat.Extensions(w.Path().Database) {
		w.add(w.addressOf(extension.ID), w.addressOf(extension.Schema), normal)
		for _, t := range types.OfExtension(extension.Name) {
			w.addMember(address{listedIn: typeCatalog, id: t.OID}, extension)
		}
		for _, p := range w.builtIns().all {
			if p.Extension != extension.Name {
				continue
			}
			w.addMember(address{listedIn: procCatalog, id: p.id}, extension)
			if p.IsOperator() {
				w.addMember(address{listedIn: operatorCatalog, id: p.id}, extension)
			}
		}
		for _, class := range opclass.All() {
			if class.Extension == extension.Name {
				w.addMember(address{listedIn: opclassCatalog, id: operatorClassID(class)}, extension)
				w.addMember(address{listedIn: opfamilyCatalog, id: operatorClassID(class)}, extension)
			}
		}
		for object := range w.cat.Dependents(extension.ID) {
			if object.Head().Extension == extension.ID {
				w.addMember(w.addressOf(object.Head().ID), extension)
			}
		}
	}
}

func (w dependencyWriter) addMember(object address, extension *catalog.Extension) {
	w.add(object, w.addressOf(extension.ID), member)
}

func (r *reader) describeExtension(id catalog.OID) string {
	name := either(id == languageExtension, language.Name, "")
	if extension := r.cat.Extension(id); extension != nil {
		name = extension.Name
	}
	return either(name != "", "extension "+name, "")
}
