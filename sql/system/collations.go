package system

import (
	"cmp"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

const collationCatalog catalog.OID = 3456

var collationRelations = []relation{
	{name: "pg_collation", id: collationCatalog, rows: collationRows,
		columns: `oid oid, collname name, collnamespace oid=11, collowner oid=10, collprovider char,
		collisdeterministic bool, collencoding int4, collcollate text, collctype text, colllocale text,
		collicurules text, collversion text, colliculocale text`},
}

var collationFunctions = []declaration{
	function("pg_collation_is_visible", types.Bool, func(r *reader, args []types.Value) types.Value {
		name := r.cat.CollationName(r.Path(), oidOf(args[0]))
		return onlyIf(name != nil, flag(len(name) == 1))
	}, types.Oid),
	function("pg_collation_actual_version", types.Text, func(r *reader, args []types.Value) types.Value {
		if own := r.cat.Collation(oidOf(args[0])); own != nil {
			return collationVersion(own.Rules)
		}
		return collationVersion(collation.ByName(collation.NameOf(uint32(args[0].Int()))))
	}, types.Oid),
	function("pg_database_collation_actual_version", types.Text, func(r *reader, args []types.Value) types.Value {
		return collationVersion(r.cat.Database(oidOf(args[0])).Locale())
	}, types.Oid),
}

func collationVersion(c *collation.Collation) types.Value {
	return onlyIf(!c.SortsByBytes(), text(collation.KeyVersion))
}

func collationRows(r *reader, emit func(row)) {
	for _, named := range collation.Predefined() {
		emit(collationRow(named.Name, named.Collation))
	}
	for own := range all[*catalog.Collation](r) {
		values := collationRow(own.Name, own.Rules)
		values["collnamespace"], values["collowner"] = number(own.Parent), number(own.Owner)
		emit(values)
	}
}

func collationRow(name string, c *collation.Collation) row {
	isLibc := c.Provider == collation.Libc
	return row{
		"oid": number(c.ID), "collname": text(name), "collprovider": text(string(c.Provider)),
		"collisdeterministic": flag(c.EqualsByBytes()), "collversion": collationVersion(c),
		"collencoding": number(either(c.Provider == collation.Builtin || isLibc && c.KnowsUnicode(), utf8Encoding, -1)),
		"collcollate":  onlyIf(isLibc, text(c.Locale)), "collctype": onlyIf(isLibc, text(c.Ctype)),
		"colllocale":    onlyIf(!isLibc && c != collation.Default, text(c.Locale)),
		"colliculocale": onlyIf(c.Provider == collation.ICU, text(c.Locale)),
	}
}

// describeLocale adds to a row of pg_database.
func describeLocale(c *collation.Collation, values row) row {
	isLibc := c.Provider == collation.Libc
	values["datlocprovider"], values["datcollversion"] = text(string(c.Provider)), collationVersion(c)
	values["datcollate"], values["datctype"] = text(either(isLibc, c.Locale, "C")), text(cmp.Or(c.Ctype, "C"))
	values["datlocale"] = onlyIf(!isLibc, text(c.Locale))
	values["daticulocale"] = onlyIf(c.Provider == collation.ICU, text(c.Locale))
	return values
}

// collationOf is the OID of the collation of a type, or of a column with a COLLATE clause. It is zero if there is none.
func collationOf(t *types.Type, declared *collation.Collation) uint32 {
	if !t.Collatable() && t != types.NodeTree {
		return 0
	}
	return cmp.Or(declared, t.OwnCollation(), collation.Default).ID
}

// namingCollation adds the standard's columns for a collation that is not the default.
func (r *reader) namingCollation(c *collation.Collation, values row) row {
	if c == nil || c.ID == collation.Default.ID {
		return values
	}
	if own := r.cat.Collation(catalog.OID(c.ID)); own != nil {
		return r.naming("collation", own.Parent, own.Name, values)
	}
	return r.naming("collation", catalog.PgCatalog, collation.NameOf(c.ID), values)
}

func (r *reader) collationName(id catalog.OID) (string, bool) {
	name := r.cat.CollationName(r.Path(), id)
	return strings.Join(mapped(name, quote), "."), name != nil
}

func (r *reader) collationID(name []string) (catalog.OID, error) {
	found, err := r.cat.FindCollation(r.Path(), name)
	if found == nil && err == nil {
		err = pgerr.New(pgerr.UndefinedObject, `collation "%s" for encoding "UTF8" does not exist`,
			strings.Join(name, "."))
	}
	return catalog.OID(found.OID()), err
}
