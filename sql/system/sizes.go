package system

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// Sizes are the store's estimates of bytes on disk. A primary key that orders its table's rows takes
// no space of its own.
var sizeFunctions = []declaration{
	volatile(function("pg_relation_size", types.Int8, relationSize(rowSpaces), types.Regclass)),
	volatile(function("pg_relation_size", types.Int8, forkSize, types.Regclass, types.Text)),
	volatile(function("pg_table_size", types.Int8, relationSize(rowSpaces), types.Regclass)),
	volatile(function("pg_indexes_size", types.Int8, relationSize(indexSpaces), types.Regclass)),
	volatile(function("pg_total_relation_size", types.Int8, relationSize((*catalog.Relation).Spaces), types.Regclass)),
	volatile(function("pg_database_size", types.Int8, databaseSize, types.Oid)),
	volatile(function("pg_database_size", types.Int8, databaseSize, types.Name)),
	volatile(function("pg_tablespace_size", types.Int8, func(r *reader, args []types.Value) types.Value {
		return onlyIf(args[0].Int() == defaultTablespace, number(r.Txn().Store().DiskBytes()))
	}, types.Oid)),
}

func rowSpaces(table *catalog.Relation) []kv.SpaceID { return []kv.SpaceID{table.Space()} }

func indexSpaces(table *catalog.Relation) []kv.SpaceID {
	return mapped(table.Indexes(), func(index catalog.Index) kv.SpaceID { return index.Space })
}

func relationSize(spaces func(*catalog.Relation) []kv.SpaceID) scalar {
	return func(r *reader, args []types.Value) types.Value {
		table := r.cat.Relation(oidOf(args[0]))
		if _, index := r.cat.Index(oidOf(args[0])); index != nil {
			table = &catalog.Relation{Form: &catalog.Table{Stored: catalog.Stored{Space: index.Space}}}
		}
		if table == nil {
			return types.Null
		}
		return r.size(spaces(table))
	}
}

// forkSize knows only the main fork: there are no maps of free space or of visibility.
func forkSize(r *reader, args []types.Value) types.Value {
	return either(args[1].Text() == "main", relationSize(rowSpaces)(r, args), number(0))
}

func databaseSize(r *reader, args []types.Value) types.Value {
	database := r.cat.Database(r.identify(args[0], (*reader).databaseNamed))
	if database == nil {
		return types.Null
	}
	if !r.cat.IsMember(r.Role(), catalog.ReadAllStats) {
		r.fail(r.cat.Authorize(r.Role(), database, catalog.Connect))
	}
	var spaces []kv.SpaceID
	for schema := range r.cat.Schemas(database.ID) {
		for table := range r.cat.Relations(schema.ID) {
			spaces = append(spaces, table.Spaces()...)
		}
	}
	return r.size(spaces)
}

func (r *reader) size(spaces []kv.SpaceID) types.Value {
	var total uint64
	for _, space := range slices.DeleteFunc(spaces, func(space kv.SpaceID) bool { return space == 0 }) {
		bytes, err := r.Txn().Store().SpaceBytes(space)
		r.fail(err)
		total += bytes
	}
	return number(total)
}
