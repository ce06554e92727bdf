package system

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/types"
)

var standardColumnRelations = []relation{
	{name: "columns", rows: eachAccessible(standardColumnRows),
		columns: `table_catalog name, table_schema name, table_name name,
		column_name name, ordinal_position int4, column_default varchar, is_nullable varchar, data_type varchar,
		character_maximum_length int4, character_octet_length int4, numeric_precision int4, numeric_precision_radix int4, numeric_scale int4,
		datetime_precision int4, interval_type varchar, interval_precision int4, character_set_catalog name, character_set_schema name,
		character_set_name name, collation_catalog name, collation_schema name, collation_name name, domain_catalog name, domain_schema name,
		domain_name name, udt_catalog name, udt_schema name, udt_name name, scope_catalog name, scope_schema name, scope_name name,
		maximum_cardinality int4, dtd_identifier name, is_self_referencing varchar=NO, is_identity varchar=NO, identity_generation varchar,
		identity_start varchar, identity_increment varchar, identity_maximum varchar, identity_minimum varchar, identity_cycle varchar=NO,
		is_generated varchar, generation_expression varchar, is_updatable varchar`},
	{name: "column_privileges", rows: eachAccessible(columnGrantRows), columns: columnGrantColumns},
	{name: "role_column_grants", rows: eachAccessible(columnGrantRows), columns: columnGrantColumns},
}

const columnGrantColumns = `grantor name, grantee name, table_catalog name,
	table_schema name, table_name name, column_name name, privilege_type varchar, is_grantable varchar`

// standardFunctions are the helpers of PostgreSQL's information_schema that drivers call.
var standardFunctions = mapped([]declaration{
	setFunction("_pg_expandarray", []types.Field{field("x", types.AnyElement), field("n", types.Int4)}, expandArray,
		types.AnyArray),
	aboutType("_pg_char_max_length", characterLength),
	aboutType("_pg_char_octet_length", octetLength),
	aboutType("_pg_numeric_precision", numericPrecision),
	aboutType("_pg_numeric_precision_radix", numericRadix),
	aboutType("_pg_numeric_scale", numericScale),
	aboutType("_pg_datetime_precision", datetimePrecision),
}, func(f declaration) declaration {
	f.Schema = "information_schema"
	return f
})

func expandArray(_ *reader, args []types.Value) (rows [][]types.Value) {
	for i, element := range types.As[*types.Array](args[0]).Values {
		rows = append(rows, []types.Value{element, number(i + 1)})
	}
	return rows
}

func aboutType(name string, measure func(*types.Type, types.Mod) types.Value) declaration {
	return function(name, types.Int4, func(r *reader, args []types.Value) types.Value {
		if t := r.cat.Type(oidOf(args[0])); t != nil {
			return measure(t, types.Mod(args[1].Int()))
		}
		return types.Null
	}, types.Oid, types.Int4)
}

func standardColumnRows(r *reader, table *catalog.Relation, emit func(row)) {
	for i, column := range table.Columns {
		if !r.cat.Owns(r.Role(), table) && r.cat.PrivilegesOn(r.Role(), table, &column)&catalog.ColumnPrivileges == 0 {
			continue
		}
		t, mod, domain := column.Type, column.Mod, r.cat.Domain(column.TypeID)
		if domain != nil {
			t, mod = t.Domain.Over, domain.Mod
		}
		values := r.naming("table", table.Parent, table.Name, r.describeType("udt", t, mod))
		maps.Copy(values, row{
			"column_name": text(column.Name), "ordinal_position": number(column.ID),
			"dtd_identifier": digits(int64(column.ID)), "is_updatable": yesOrNo(r.takes(table, updates, false, i)),
			"is_nullable":  yesOrNo(!column.NotNull && (domain == nil || domain.NotNull == nil)),
			"is_generated": text(either(column.Generated, "ALWAYS", "NEVER")),
		})
		r.namingCollation(cmp.Or(column.Collation, column.Type.OwnCollation()), values)
		if domain != nil {
			r.naming("domain", domain.Parent, domain.Name, values)
		}
		if column.Default != nil {
			values[either(column.Generated, "generation_expression", "column_default")] = text(r.storedSQL(defaultNode,
				table, catalog.OID(column.ID), false))
		}
		if column.Identity != "" {
			c := r.cat.Relation(column.Sequence).Sequence()
			values["is_identity"] = yesOrNo(true)
			values["identity_generation"] = text(either(column.Identity == "a", "ALWAYS", "BY DEFAULT"))
			values["identity_start"] = digits(c.Start)
			values["identity_increment"] = digits(c.Increment)
			values["identity_cycle"] = yesOrNo(c.Cycle)
			values["identity_minimum"], values["identity_maximum"] = digits(c.Min), digits(c.Max)
		}
		emit(values)
	}
}

func columnGrantRows(r *reader, table *catalog.Relation, emit func(row)) {
	for _, column := range table.Columns {
		grants := slices.Clone(catalog.GrantsOf(table))
		for _, grant := range column.Grants {
			grants = command.WithGrant(grants, grant)
		}
		r.grantRows(table, grants, catalog.ColumnPrivileges, func(values row) {
			values["column_name"] = text(column.Name)
			emit(values)
		})
	}
}

// describeType gives the standard's columns about a type, with its name under a prefix.
func (r *reader) describeType(prefix string, t *types.Type, mod types.Mod) row {
	schema := r.homeOf(t.Extension)
	if definer := r.cat.TypeDefiner(t.OID); definer != nil {
		schema = definer.Head().Parent
	}
	return r.naming(prefix, schema, t.Name, row{
		"data_type":                text(dataType(t)),
		"character_maximum_length": characterLength(t, mod), "character_octet_length": octetLength(t, mod),
		"numeric_precision": numericPrecision(t, mod), "numeric_precision_radix": numericRadix(t, mod),
		"numeric_scale":      numericScale(t, mod),
		"datetime_precision": datetimePrecision(t, mod), "interval_type": intervalFields(t, mod),
	})
}

func dataType(t *types.Type) string {
	switch {
	case t.Elem != nil && !t.IsDomain():
		return "ARRAY"
	case types.ByOID(t.OID) == nil || t.Extension != "":
		return "USER-DEFINED"
	}
	return t.Display
}

// modOffset is what PostgreSQL adds to the length or precision in a type's modifier.
const modOffset = 4

func characterLength(t *types.Type, mod types.Mod) types.Value {
	if t.Category == types.CategoryBits {
		return onlyIf(mod != types.NoMod, number(mod))
	}
	return onlyIf((t == types.Varchar || t == types.Bpchar) && mod != types.NoMod, number(mod-modOffset))
}

func octetLength(t *types.Type, mod types.Mod) types.Value {
	const mostBytesPerCharacter, longestText = 4, 1 << 30
	return onlyIf(t.Category == types.CategoryString && t != types.Name,
		number(either(mod == types.NoMod, longestText, (mod-modOffset)*mostBytesPerCharacter)))
}

func numericPrecision(t *types.Type, mod types.Mod) types.Value {
	switch {
	case t.IsInteger():
		return number(t.Size * 8)
	case t.IsFloat():
		return number(either(t == types.Float4, 24, 53))
	}
	return onlyIf(t == types.Numeric && mod != types.NoMod, number((mod-modOffset)>>16))
}

func numericRadix(t *types.Type, _ types.Mod) types.Value {
	return onlyIf(t.IsInteger() || t.IsFloat() || t == types.Numeric, number(either(t == types.Numeric, 10, 2)))
}

func numericScale(t *types.Type, mod types.Mod) types.Value {
	if t.IsInteger() {
		return number(0)
	}
	return onlyIf(t == types.Numeric && mod != types.NoMod, number((mod-modOffset)&0xffff))
}

func datetimePrecision(t *types.Type, mod types.Mod) types.Value {
	const finest = 6
	if t == types.Date {
		return number(0)
	}
	return onlyIf(t.Category == types.CategoryDateTime || t == types.Interval, number(min(mod&0xffff, finest)))
}

func intervalFields(t *types.Type, mod types.Mod) types.Value {
	fields, found := strings.CutPrefix(t.Format(mod), "interval ")
	return onlyIf(t == types.Interval && found, text(strings.ToUpper(fields)))
}
