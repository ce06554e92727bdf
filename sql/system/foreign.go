package system

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

// An external table shows as a foreign table, and each engine in use as a wrapper and its one server.
var foreignRelations = []relation{
	{
		name: "pg_foreign_table", id: 3118, rows: eachOfKind(catalog.ExternalKind, foreignTableRow),
		columns: "ftrelid oid, ftserver oid, ftoptions _text",
	},
	{name: "pg_foreign_server", id: 1417,
		columns: `oid oid, srvname name, srvowner oid=10, srvfdw oid, srvtype text, srvversion text,
		srvacl _aclitem, srvoptions _text`,
		rows: eachEngine(func(engine string) row {
			return row{"oid": engineID(engine), "srvname": text(engine), "srvfdw": engineID(engine)}
		})},
	{name: "pg_foreign_data_wrapper", id: 2328,
		columns: `oid oid, fdwname name, fdwowner oid=10, fdwhandler oid=0, fdwvalidator oid=0,
		fdwacl _aclitem, fdwoptions _text`,
		rows: eachEngine(func(engine string) row { return row{"oid": engineID(engine), "fdwname": text(engine)} })},
}

var foreignFunctions = []declaration{
	setFunction("pg_options_to_table", []types.Field{
		field("option_name", types.Text), field("option_value", types.Text),
	},
		func(_ *reader, args []types.Value) [][]types.Value {
			return mapped(types.As[*types.Array](args[0]).Values, func(option types.Value) []types.Value {
				name, value, hasValue := strings.Cut(option.Text(), "=")
				return []types.Value{text(name), onlyIf(hasValue, text(value))}
			})
		}, types.Text.Array),
}

func engineID(engine string) types.Value { return number(catalog.SystemViewID("engine", engine, 0)) }

// foreignTableRow shows Options. Keys and passwords are in Secrets, which nothing here reads.
func foreignTableRow(_ *reader, table *catalog.Relation) row {
	options := mapped(slices.Sorted(maps.Keys(table.External().Options)), func(name string) string {
		return name + "=" + table.External().Options[name]
	})
	return row{"ftrelid": number(table.ID), "ftserver": engineID(table.Engine()), "ftoptions": textArray(options)}
}

func eachEngine(one func(engine string) row) func(*reader, func(row)) {
	return func(r *reader, emit func(row)) {
		seen := map[string]bool{}
		for table := range r.relations() {
			if table.Kind() == catalog.ExternalKind && !seen[table.Engine()] {
				seen[table.Engine()] = true
				emit(one(table.Engine()))
			}
		}
	}
}
