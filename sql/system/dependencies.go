package system

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

// languageExtension is PL/pgSQL, which is built in. The schema freshet counts as a member of it: that is how
// pg_dump knows to leave the schema out, with no extension for other tools to copy into their own dumps.
const languageExtension catalog.OID = 9131

var dependencyRelations = []relation{
	{name: "pg_depend", id: 2608, rows: dependencyRows,
		columns: `classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid,
		refobjsubid int4, deptype char`},
	{name: "pg_shdepend", id: 1214, rows: roleDependencyRows,
		columns: `dbid oid, classid oid, objid oid, objsubid int4=0, refclassid oid,
		refobjid oid, deptype char`},
	{
		name: "pg_init_privs", id: 3394, rows: initialGrantRows,
		columns: "objoid oid, classoid oid, objsubid int4=0, privtype char=i, initprivs _aclitem",
	},
}

var dependencyFunctions = []declaration{
	function("pg_describe_object", types.Text, describeObject, types.Oid, types.Oid, types.Int4),
}

// address is an object or a column as pg_depend names it.
type address struct {
	listedIn, id catalog.OID
	column       catalog.ColumnID
}

func columnAddress(table catalog.OID, column catalog.ColumnID) address {
	return address{classCatalog, table, column}
}

// The kinds of dependency.
const (
	normal    = "n" // dropped only with CASCADE
	automatic = "a" // dropped without a word
	internal  = "i" // a part of the other's implementation
	partOf    = "P" // a partition's part of what the table above has
	member    = "e" // a member of an extension
)

// dependencyWriter emits the rows of pg_depend, from which pg_dump orders its output.
type dependencyWriter struct {
	*reader
	emit func(row)
}

func dependencyRows(r *reader, emit func(row)) {
	w := dependencyWriter{r, emit}
	w.addExtension()
	w.addExtensions()
	for object := range r.objects() {
		head := object.Head()
		self := w.addressOf(head.ID)
		if head.BuiltIn() || self.listedIn == namespaceCatalog {
			continue
		}
		w.add(self, w.addressOf(head.Parent), normal)
		w.addDefinedType(head.ID)
		switch object := object.(type) {
		case *catalog.Relation:
			w.addRelation(object)
		case *catalog.Domain:
			w.addDomain(object)
		case *catalog.Range:
			w.addRange(object)
		case *catalog.Routine:
			for _, id := range object.Uses() {
				w.add(self, w.addressOf(id), normal)
			}
		}
	}
}

// addDefinedType ties the type that an object defines, if any, to its array and to its relation.
func (w dependencyWriter) addDefinedType(id catalog.OID) {
	definer := w.cat.TypeDefiner(id)
	if definer == nil {
		return
	}
	t := address{listedIn: typeCatalog, id: id}
	w.add(w.addressOf(definer.DefinedType().Array.OID), t, internal)
	switch relation := w.cat.Relation(id); {
	case relation == nil:
	case relation.Kind() == catalog.CompositeKind:
		w.add(columnAddress(id, 0), t, internal)
	default:
		w.add(t, columnAddress(id, 0), internal)
	}
}

func (w dependencyWriter) addExtension() {
	extension := address{listedIn: extensionCatalog, id: languageExtension}
	w.add(w.addressOf(catalog.FreshetSchema), extension, member)
	for view := range w.cat.Relations(catalog.FreshetSchema) {
		w.add(w.addressOf(view.ID), extension, member)
	}
	for _, p := range w.builtIns().all {
		if w.schemaOf(p) == catalog.FreshetSchema {
			w.add(address{listedIn: procCatalog, id: p.id}, extension, member)
		}
	}
}

// addressOf has no catalog for a built-in type, on which PostgreSQL records no dependencies.
func (w dependencyWriter) addressOf(id catalog.OID) address {
	if definer := w.cat.TypeDefiner(id); definer != nil && definer.Head().ID != id {
		return address{listedIn: typeCatalog, id: id}
	}
	if t := types.ByOID(id); t != nil && t.Extension != "" {
		return address{listedIn: typeCatalog, id: id}
	}
	return address{listedIn: catalogOf(w.cat.Get(id)), id: id}
}

func (w dependencyWriter) add(dependent, on address, kind string) {
	if dependent.listedIn != 0 && on.listedIn != 0 {
		w.emit(row{
			"classid": number(dependent.listedIn), "objid": number(dependent.id), "objsubid": number(dependent.column),
			"refclassid": number(on.listedIn), "refobjid": number(on.id), "refobjsubid": number(on.column),
			"deptype": text(kind),
		})
	}
}

func (w dependencyWriter) addColumns(dependent address, table catalog.OID, columns []catalog.ColumnID, kind string) {
	for _, column := range columns {
		if column != 0 {
			w.add(dependent, columnAddress(table, column), kind)
		}
	}
}

// addText adds what a stored text names, its own table aside.
func (w dependencyWriter) addText(dependent address, stored *catalog.Text) {
	for _, name := range stored.Names {
		if len(name.Written) == 0 {
			continue
		}
		if _, key := w.cat.Index(name.Key); key != nil {
			w.add(dependent, address{listedIn: constraintCatalog, id: key.Constraint}, normal)
		}
		var used []catalog.ColumnID
		for _, column := range name.Columns {
			if column.Used {
				used = append(used, column.ID)
			}
		}
		w.addColumns(dependent, name.ID, used, normal)
		if used == nil {
			w.add(dependent, w.addressOf(name.ID), normal)
		}
	}
}

func (w dependencyWriter) addRelation(table *catalog.Relation) {
	self := columnAddress(table.ID, 0)
	if table.Query() != nil {
		rule := address{listedIn: ruleCatalog, id: table.ID}
		w.add(rule, self, internal)
		w.addText(rule, table.Query())
	}
	if c := table.Sequence(); c != nil && c.Table != 0 {
		w.add(self, columnAddress(c.Table, c.Column), either(w.suppliesIdentity(table), internal, automatic))
	}
	for _, column := range table.Columns {
		w.add(columnAddress(table.ID, column.ID), w.addressOf(column.TypeID), normal)
		w.add(columnAddress(table.ID, column.ID), w.addressOf(catalog.UsersCollation(column.Collation)), normal)
		if column.Default != nil {
			value := address{listedIn: defaultCatalog, id: defaultID(table.ID, column.ID)}
			w.add(value, columnAddress(table.ID, column.ID), either(column.Generated, internal, automatic))
			w.addText(value, column.Default)
		}
	}
	if table.Partition() != nil {
		w.add(self, columnAddress(table.Partition().Of, 0), automatic)
	}
	for i := 0; table.IsPartitioned() && i < len(table.Partitioning().Keys); i++ {
		if key := table.Partitioning().Keys[i]; key.Expr != nil {
			w.addText(self, key.Expr)
		}
	}
	w.addIndexes(table)
	w.addConstraints(table)
	w.addTriggers(table)
	w.addPolicies(table)
}

func (w dependencyWriter) addIndexes(table *catalog.Relation) {
	for _, index := range table.Indexes() {
		self := columnAddress(index.ID, 0)
		if index.Inherits != 0 {
			w.add(self, columnAddress(index.Inherits, 0), partOf)
		}
		if index.Constraint != 0 {
			w.add(self, address{listedIn: constraintCatalog, id: index.Constraint}, internal)
			continue
		}
		w.addColumns(self, table.ID, indexColumnIDs(&index), automatic)
		for _, key := range index.Keys {
			w.add(self, w.addressOf(catalog.UsersCollation(key.Collation)), normal)
		}
		for _, stored := range index.Texts() {
			w.addColumns(self, table.ID, stored.OwnColumns(), automatic)
			w.addText(self, stored)
		}
	}
}

func (w dependencyWriter) addConstraints(table *catalog.Relation) {
	for _, c := range constraintsOf(table) {
		self := address{listedIn: constraintCatalog, id: c.id}
		w.addColumns(self, table.ID, c.columns, automatic)
		if whole := w.inherited(c); whole != 0 && (c.index != nil || c.key != nil) {
			w.add(self, address{listedIn: constraintCatalog, id: whole}, partOf)
		}
		if c.key != nil {
			w.addColumns(self, c.key.Table, c.key.Referenced, normal)
			w.add(self, columnAddress(c.key.Index, 0), normal)
		}
	}
	for _, c := range table.Checks() {
		self := address{listedIn: constraintCatalog, id: c.ID}
		w.addColumns(self, table.ID, c.Expr.OwnColumns(), normal)
		w.addText(self, &c.Expr)
	}
}

func roleDependencyRows(r *reader, emit func(row)) {
	for role := range r.cat.Roles() {
		for object := range r.cat.Dependents(role.ID) {
			listedIn := catalogOf(object)
			if role.BuiltIn() || role.ID == catalog.BootstrapRole || listedIn == 0 || listedIn == roleCatalog {
				continue
			}
			eachUseOfRole(object, role.ID, func(user address, kind string) {
				emit(row{
					"dbid":    number(either(listedIn == databaseCatalog, 0, r.cat.DatabaseOf(object))),
					"classid": number(user.listedIn), "objid": number(user.id), "objsubid": number(user.column),
					"refclassid": number(roleCatalog), "refobjid": number(role.ID), "deptype": text(kind),
				})
			})
		}
	}
}

// eachUseOfRole shows where an object has a role: as its owner (o), in its grants (a) or in a policy (r).
func eachUseOfRole(object catalog.Descriptor, role catalog.OID, visit func(user address, kind string)) {
	head := object.Head()
	isParty := func(grant catalog.Grant) bool { return grant.Grantee == role || grant.Grantor == role }
	if head.Owner == role || slices.ContainsFunc(head.Grants, isParty) {
		visit(address{listedIn: catalogOf(object), id: head.ID}, either(head.Owner == role, "o", "a"))
	}
	table, isRelation := object.(*catalog.Relation)
	if !isRelation {
		return
	}
	for _, column := range table.Columns {
		if head.Owner != role && slices.ContainsFunc(column.Grants, isParty) {
			visit(columnAddress(table.ID, column.ID), "a")
		}
	}
	for _, policy := range table.Policies() {
		if slices.Contains(policy.Roles, role) {
			visit(address{listedIn: policyCatalog, id: policy.ID}, "r")
		}
	}
}

// initialGrantRows tells pg_dump that the grants on built-in objects are not the user's.
func initialGrantRows(r *reader, emit func(row)) {
	for object := range r.objects() {
		if head := object.Head(); head.BuiltIn() && head.Grants != nil {
			emit(row{
				"objoid": number(head.ID), "classoid": number(catalogOf(object)),
				"initprivs": array(types.AclItem, head.Grants, r.aclItem),
			})
		}
	}
}
