package system

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/opclass"
)

// heapMethod is the access method by which clients know a table.
const heapMethod = 2

var classRelations = []relation{
	{name: "pg_class", id: classCatalog, rows: eachRelation(classRows),
		columns: `oid oid, relname name, relnamespace oid, reltype oid=0,
		reloftype oid=0, relowner oid, relam oid=0, relfilenode oid=0, reltablespace oid=0, relpages int4=0, reltuples float4=-1,
		relallvisible int4=0, relallfrozen int4=0, reltoastrelid oid=0, relhasindex bool=f, relisshared bool=f, relpersistence char,
		relkind char, relnatts int2, relchecks int2=0, relhasrules bool=f, relhastriggers bool=f, relhassubclass bool=f,
		relrowsecurity bool=f, relforcerowsecurity bool=f, relispopulated bool=t, relreplident char=n, relispartition bool=f,
		relrewrite oid=0, relfrozenxid xid=0, relminmxid xid=0, relacl _aclitem, reloptions _text, relpartbound pg_node_tree`},
	{name: "pg_tables", rows: eachOfKind(catalog.TableKind, tableRow),
		columns: `schemaname name, tablename name, tableowner name,
		tablespace name, hasindexes bool, hasrules bool=f, hastriggers bool, rowsecurity bool=f`},
}

func classRows(r *reader, table *catalog.Relation, emit func(row)) {
	class := func(id catalog.OID, name string, kind catalog.Kind, columns int) row {
		values := row{
			"oid": number(id), "relname": text(name), "relkind": text(kind), "relnatts": number(columns),
			"relnamespace": number(table.Parent), "relowner": number(table.Owner),
			"relpersistence": text(persistence(table)),
		}
		if table.Statistics() != nil {
			values["reltuples"] = float4(table.Statistics().Rows)
		}
		return values
	}
	own := class(table.ID, table.Name, table.Kind(), int(table.LastColumn))
	own["relhasindex"], own["relchecks"] = flag(len(table.Indexes()) > 0), number(len(table.Checks()))
	own["relhasrules"], own["relhastriggers"] = flag(table.Query() != nil), flag(r.hasTriggers(table))
	own["relispopulated"], own["relacl"] = flag(!table.Unpopulated()), r.acl(table.Grants)
	own["reltype"] = number(either(table.RowType != nil, table.ID, 0))
	own["relrowsecurity"], own["relforcerowsecurity"] = flag(table.RowSecurity().Enabled), flag(table.RowSecurity().Forced)
	if view := table.View(); view != nil {
		own["reloptions"] = textArray(view.Options)
	}
	if isStored(table) {
		own["relam"], own["relfilenode"], own["relreplident"] = number(heapMethod), number(table.ID), text("d")
	}
	if form := table.Table(); form != nil && form.ReplicaIdentity != "" {
		own["relreplident"] = text(form.ReplicaIdentity)
	}
	if table.Partition() != nil {
		own["relispartition"], own["relpartbound"] = flag(true), nodeTree(boundNode, table.ID, 0)
	}
	partitioned := func(kind string) {
		if table.IsPartitioned() {
			own["relkind"], own["relfilenode"] = text(kind), number(0)
			own["relhassubclass"] = flag(len(r.cat.Partitions(table)) > 0)
		}
	}
	if partitioned("p"); table.IsPartitioned() {
		own["relam"] = number(0)
	}
	emit(own)
	for _, index := range table.Indexes() {
		own = class(index.ID, index.Name, "i", len(index.Keys)+len(index.Include))
		own["relam"], own["relfilenode"] = number(opclass.MethodNamed(index.Method).OID), number(index.ID)
		own["relispartition"] = flag(index.Inherits != 0)
		partitioned("I")
		emit(own)
	}
}

func isStored(table *catalog.Relation) bool {
	return table.Kind() == catalog.TableKind || table.Kind() == catalog.MaterializedViewKind
}

func persistence(table *catalog.Relation) string {
	return either(table.Temporary, "t", either(table.Unlogged, "u", "p"))
}

// hasTriggers is also true of both ends of a foreign key, which PostgreSQL enforces with triggers. psql
// and pg_dump look for foreign keys only where it is.
func (r *reader) hasTriggers(table *catalog.Relation) bool {
	return len(r.cat.ReferencesTo(table))+len(table.ForeignKeys())+len(table.Triggers) > 0
}

func tableRow(r *reader, table *catalog.Relation) row {
	return row{
		"schemaname": r.nameOf(table.Parent), "tablename": text(table.Name), "tableowner": r.nameOf(table.Owner),
		"hasindexes": flag(len(table.Indexes()) > 0), "hastriggers": flag(r.hasTriggers(table)),
		"rowsecurity": flag(table.RowSecurity().Enabled),
	}
}
