package system

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// describeObject puts into words what pg_depend names by a catalog, an OID and a column.
func describeObject(r *reader, args []types.Value) types.Value {
	words := r.describe(address{oidOf(args[0]), oidOf(args[1]), catalog.ColumnID(args[2].Int())})
	return onlyIf(words != "", text(words))
}

// describe is empty for what does not exist.
func (r *reader) describe(a address) string {
	named := func(noun string, regType *types.Type) string {
		name, found := r.ObjectName(regType, a.id)
		return either(found, noun+" "+name, "")
	}
	switch a.listedIn {
	case typeCatalog:
		return named("type", types.Regtype)
	case procCatalog:
		return named("function", types.Regprocedure)
	case namespaceCatalog:
		return named("schema", types.Regnamespace)
	case roleCatalog:
		return named("role", types.Regrole)
	case databaseCatalog:
		return either(r.cat.Database(a.id) != nil, "database "+r.nameOf(a.id).Text(), "")
	case extensionCatalog:
		return r.describeExtension(a.id)
	case collationCatalog:
		return named("collation", types.Regcollation)
	case operatorCatalog:
		return named("operator", types.Regprocedure)
	case opclassCatalog:
		return describeClass("operator class", a.id)
	case opfamilyCatalog:
		return describeClass("operator family", a.id)
	case classCatalog:
		if table := r.cat.Relation(a.id); table != nil {
			return ofColumn(table, a.column, named(table.Kind().String(), types.Regclass))
		}
		return named("index", types.Regclass)
	}
	return r.describePart(a)
}

func ofColumn(table *catalog.Relation, id catalog.ColumnID, whole string) string {
	if column := columnOf(table, id); column != nil {
		return fmt.Sprintf("column %s of %s", column.Name, whole)
	}
	return either(id == 0, whole, "")
}

// describePart describes what is stored as a part of a relation.
func (r *reader) describePart(a address) string {
	switch a.listedIn {
	case ruleCatalog:
		if view := r.cat.Relation(a.id); view != nil && view.Query() != nil {
			return "rule _RETURN on " + r.describe(columnAddress(view.ID, 0))
		}
	case constraintCatalog:
		if c, found := r.constraint(a.id); found {
			return fmt.Sprintf("constraint %s on %s", c.name, r.describe(columnAddress(c.table.ID, 0)))
		}
	case defaultCatalog:
		for table := range r.relations() {
			for _, column := range table.Columns {
				if column.Default != nil && defaultID(table.ID, column.ID) == a.id {
					return "default value for " + r.describe(columnAddress(table.ID, column.ID))
				}
			}
		}
	default:
		r.fail(pgerr.Unsupported("describing an object of catalog %d", a.listedIn))
	}
	return ""
}
