package system

import (
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

// There is one encoding and one tablespace, with PostgreSQL's numbers.
const (
	utf8Encoding      = 6
	defaultTablespace = 1663
)

var databaseRelations = []relation{
	// daticulocale is the name under which psql 15 and 16 ask for datlocale.
	{name: "pg_database", id: databaseCatalog, rows: databaseRows,
		columns: `oid oid, datname name, datdba oid, encoding int4,
		datlocprovider char, datistemplate bool, datallowconn bool, dathasloginevt bool=f, datconnlimit int4, datfrozenxid xid=0,
		datminmxid xid=0, dattablespace oid, datcollate text, datctype text, datlocale text, daticurules text,
		datcollversion text, datacl _aclitem, daticulocale text`},
	{
		name: "pg_namespace", id: namespaceCatalog, rows: namespaceRows,
		columns: "oid oid, nspname name, nspowner oid, nspacl _aclitem",
	},
	{name: "pg_tablespace", id: 1213,
		columns: "oid oid, spcname name=pg_default, spcowner oid=10, spcacl _aclitem, spcoptions _text",
		rows:    listed(row{"oid": number(defaultTablespace)})},
}

var databaseFunctions = []declaration{
	function("getdatabaseencoding", types.Name, constant(text("UTF8"))),
	function("pg_client_encoding", types.Name, func(r *reader, _ []types.Value) types.Value {
		name, _ := r.Setting("client_encoding")
		return text(name)
	}),
	function("pg_encoding_to_char", types.Name, func(_ *reader, args []types.Value) types.Value {
		return text(either(args[0].Int() == utf8Encoding, "UTF8", ""))
	}, types.Int4),
	function("pg_char_to_encoding", types.Int4, func(_ *reader, args []types.Value) types.Value {
		return number(either(strings.EqualFold(strings.ReplaceAll(args[0].Text(), "-", ""), "UTF8"), utf8Encoding, -1))
	}, types.Name),
	function("pg_tablespace_location", types.Text, constant(text("")), types.Oid),
	function("pg_is_other_temp_schema", types.Bool, func(r *reader, args []types.Value) types.Value {
		return flag(r.isOthersTemporary(oidOf(args[0])))
	}, types.Oid),
}

func databaseRows(r *reader, emit func(row)) {
	for d := range r.cat.Databases() {
		emit(describeLocale(d.Locale(), row{
			"oid": number(d.ID), "datname": text(d.Name), "datdba": number(d.Owner), "encoding": number(utf8Encoding),
			"datistemplate": flag(d.Template), "datallowconn": flag(!d.Closed),
			"datconnlimit":  connectionLimit(d.ConnectionLimit),
			"dattablespace": number(defaultTablespace), "datacl": r.acl(d.Grants),
		}))
	}
}

func connectionLimit(limit *int32) types.Value {
	if limit == nil {
		return number(-1)
	}
	return number(*limit)
}

func namespaceRows(r *reader, emit func(row)) {
	for s := range r.cat.Schemas(r.Path().Database) {
		emit(row{"oid": number(s.ID), "nspname": text(s.Name), "nspowner": number(s.Owner), "nspacl": r.acl(s.Grants)})
	}
}

func (r *reader) isOthersTemporary(id catalog.OID) bool {
	schema := r.cat.Schema(id)
	return schema != nil && schema.Temporary && id != r.Path().Temporary
}
