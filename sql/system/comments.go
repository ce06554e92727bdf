package system

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

var commentRelations = []relation{
	{
		name: "pg_description", id: 2609, rows: commentRows,
		columns: "objoid oid, classoid oid, objsubid int4, description text",
	},
	{
		name: "pg_shdescription", id: 2396, rows: sharedCommentRows,
		columns: "objoid oid, classoid oid, description text",
	},
}

var commentFunctions = []declaration{
	function("obj_description", types.Text, objectComment, types.Oid),
	function("obj_description", types.Text, objectComment, types.Oid, types.Name),
	function("shobj_description", types.Text, objectComment, types.Oid, types.Name),
	function("col_description", types.Text, columnComment, types.Oid, types.Int4),
}

func commentRows(r *reader, emit func(row)) {
	add := func(listedIn, id catalog.OID, column catalog.ColumnID, comment string) {
		if comment != "" && listedIn != 0 {
			emit(row{
				"objoid": number(id), "classoid": number(listedIn), "objsubid": number(column),
				"description": text(comment),
			})
		}
	}
	for object := range r.objects() {
		add(catalogOf(object), object.Head().ID, 0, object.Head().Comment)
	}
	add(extensionCatalog, languageExtension, 0, language.Comment)
	for extension := range r.cat.Extensions(r.Path().Database) {
		add(extensionCatalog, extension.ID, 0, extension.Comment)
	}
	for domain := range all[*catalog.Domain](r) {
		for _, c := range domain.Constraints() {
			add(constraintCatalog, c.ID, 0, c.Comment)
		}
	}
	for table := range r.relations() {
		for _, column := range table.Columns {
			add(classCatalog, table.ID, column.ID, column.Comment)
		}
		for _, index := range table.Indexes() {
			add(classCatalog, index.ID, 0, index.Comment)
		}
		for _, t := range table.Triggers {
			add(triggerCatalog, t.ID, 0, t.Comment)
		}
		for _, p := range table.Policies() {
			add(policyCatalog, p.ID, 0, p.Comment)
		}
		for _, c := range constraintsOf(table) {
			add(constraintCatalog, c.id, 0, c.comment)
		}
	}
}

func sharedCommentRows(r *reader, emit func(row)) {
	add := func(object catalog.Descriptor) {
		if head := object.Head(); head.Comment != "" {
			emit(row{
				"objoid": number(head.ID), "classoid": number(catalogOf(object)), "description": text(head.Comment),
			})
		}
	}
	for database := range r.cat.Databases() {
		add(database)
	}
	for role := range r.cat.Roles() {
		add(role)
	}
}

func objectComment(r *reader, args []types.Value) types.Value {
	listedIn, comment := r.comment(oidOf(args[0]))
	inCatalog := len(args) == 1 || r.cat.RelationID(catalog.PgCatalog, args[1].Text()) == listedIn
	return onlyIf(comment != "" && listedIn != 0 && inCatalog, text(comment))
}

func (r *reader) comment(id catalog.OID) (listedIn catalog.OID, comment string) {
	if object := r.cat.Get(id); object != nil {
		return catalogOf(object), object.Head().Comment
	}
	if id == languageExtension {
		return extensionCatalog, language.Comment
	}
	if _, index := r.cat.Index(id); index != nil {
		return classCatalog, index.Comment
	}
	if _, t := r.trigger(id); t != nil {
		return triggerCatalog, t.Comment
	}
	if table := r.cat.TableOfPolicy(id); table != nil {
		return policyCatalog, table.Policy(id).Comment
	}
	if _, c := r.domainConstraint(id); c != nil {
		return constraintCatalog, c.Comment
	}
	c, _ := r.constraint(id)
	return constraintCatalog, c.comment
}

func columnComment(r *reader, args []types.Value) types.Value {
	if table := r.cat.Relation(oidOf(args[0])); table != nil {
		for _, column := range table.Columns {
			if int64(column.ID) == args[1].Int() {
				return onlyIf(column.Comment != "", text(column.Comment))
			}
		}
	}
	return types.Null
}
