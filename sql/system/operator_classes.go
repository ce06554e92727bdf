package system

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/types"
)

// Each operator class is a family of its own, of the same name and OID.

var operatorClassRelations = []relation{
	{name: "pg_am", id: 2601, columns: "oid oid, amname name, amhandler regproc=0, amtype char", rows: methodRows},
	{name: "pg_opclass", id: opclassCatalog, rows: eachClass(operatorClassRow),
		columns: `oid oid, opcmethod oid, opcname name, opcnamespace oid, opcowner oid=10,
		opcfamily oid, opcintype oid, opcdefault bool, opckeytype oid=0`},
	{
		name: "pg_opfamily", id: opfamilyCatalog, rows: eachClass(operatorFamilyRow),
		columns: "oid oid, opfmethod oid, opfname name, opfnamespace oid, opfowner oid=10",
	},
}

func methodRows(_ *reader, emit func(row)) {
	emit(row{"oid": number(heapMethod), "amname": text("heap"), "amtype": text("t")})
	for _, method := range opclass.Methods {
		emit(row{"oid": number(method.OID), "amname": text(method.Name), "amtype": text("i")})
	}
}

// operatorClassID is zero for nil.
func operatorClassID(class *opclass.Class) catalog.OID {
	switch {
	case class == nil:
		return 0
	case class.Method == opclass.BTree:
		return catalog.SystemViewID("pg_catalog", class.Name, 0)
	}
	return catalog.SystemViewID(class.Method.Name, class.Name, 0)
}

// describeClass is empty if no class has the OID.
func describeClass(noun string, id catalog.OID) string {
	for _, class := range opclass.All() {
		if operatorClassID(class) == id {
			return noun + " " + class.Name + " for access method " + class.Method.Name
		}
	}
	return ""
}

func orderClassID(t *types.Type) catalog.OID {
	return operatorClassID(opclass.Default(opclass.BTree, t))
}

// eachClass gives a row for each class that the database has, with the OID of its schema.
func eachClass(describe func(class *opclass.Class, schema types.Value) row) func(*reader, func(row)) {
	return func(r *reader, emit func(row)) {
		for _, class := range opclass.All() {
			if class.Extension == "" {
				emit(describe(class, number(catalog.PgCatalog)))
			} else if extension := r.cat.ExtensionNamed(r.Path().Database, class.Extension); extension != nil {
				emit(describe(class, number(extension.Schema)))
			}
		}
	}
}

func operatorClassRow(class *opclass.Class, schema types.Value) row {
	id := number(operatorClassID(class))
	return row{
		"oid": id, "opcmethod": number(class.Method.OID), "opcname": text(class.Name), "opcnamespace": schema,
		"opcfamily": id, "opcintype": number(class.Input.OID), "opcdefault": flag(class.Default),
	}
}

func operatorFamilyRow(class *opclass.Class, schema types.Value) row {
	return row{
		"oid": number(operatorClassID(class)), "opfmethod": number(class.Method.OID), "opfname": text(class.Name),
		"opfnamespace": schema,
	}
}

// indexClasses gives the OIDs of the classes of an index's keys.
func indexClasses(index *catalog.Index, keys []catalog.Column) (ids []catalog.OID) {
	for n, key := range keys {
		ids = append(ids, operatorClassID(opclass.Of(index.Method, index.Keys[n].Class, key.Type)))
	}
	return ids
}
