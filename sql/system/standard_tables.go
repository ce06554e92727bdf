package system

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

// The relations of information_schema show a role only what it owns or has some privilege on. Their
// columns have the types beneath PostgreSQL's domains, which is what its clients are sent.
var standardTableRelations = []relation{
	{name: "information_schema_catalog_name", columns: "catalog_name name",
		rows: func(r *reader, emit func(row)) { emit(row{"catalog_name": r.databaseName()}) }},
	{name: "character_sets",
		columns: `character_set_catalog name, character_set_schema name, character_set_name name=UTF8,
		character_repertoire name=UCS, form_of_use name=UTF8, default_collate_catalog name, default_collate_schema name=pg_catalog,
		default_collate_name name=C`,
		rows: func(r *reader, emit func(row)) { emit(row{"default_collate_catalog": r.databaseName()}) }},
	{name: "enabled_roles", columns: "role_name name", rows: enabledRoleRows},
	{name: "applicable_roles", columns: "grantee name, role_name name, is_grantable varchar", rows: applicableRoleRows},
	{name: "schemata", rows: schemaRows,
		columns: `catalog_name name, schema_name name, schema_owner name, default_character_set_catalog name,
		default_character_set_schema name, default_character_set_name name, sql_path varchar`},
	{name: "tables", rows: eachAccessible(standardTableRows),
		columns: `table_catalog name, table_schema name, table_name name,
		table_type varchar, self_referencing_column_name name, reference_generation varchar, user_defined_type_catalog name,
		user_defined_type_schema name, user_defined_type_name name, is_insertable_into varchar, is_typed varchar=NO, commit_action varchar`},
	{name: "views", rows: eachAccessible(standardViewRows),
		columns: `table_catalog name, table_schema name, table_name name,
		view_definition varchar, check_option varchar=NONE, is_updatable varchar, is_insertable_into varchar,
		is_trigger_updatable varchar=NO, is_trigger_deletable varchar=NO, is_trigger_insertable_into varchar=NO`},
	{name: "view_table_usage", rows: eachRelation(viewUsageRows),
		columns: `view_catalog name, view_schema name, view_name name,
		table_catalog name, table_schema name, table_name name`},
	{name: "sequences", rows: eachRelation(standardSequenceRows),
		columns: `sequence_catalog name, sequence_schema name, sequence_name name,
		data_type varchar, numeric_precision int4, numeric_precision_radix int4=2, numeric_scale int4=0, start_value varchar,
		minimum_value varchar, maximum_value varchar, increment varchar, cycle_option varchar`},
	{name: "table_privileges", rows: eachAccessible(tableGrantRows), columns: tableGrantColumns},
	{name: "role_table_grants", rows: eachAccessible(tableGrantRows), columns: tableGrantColumns},
	{name: "routines", rows: standardRoutineRows,
		columns: `specific_catalog name, specific_schema name, specific_name name,
		routine_catalog name, routine_schema name, routine_name name, routine_type varchar, data_type varchar, routine_body varchar,
		routine_definition varchar, external_language varchar, is_deterministic varchar, security_type varchar,
		type_udt_name name, is_null_call varchar`},
	{name: "parameters", rows: standardParameterRows,
		columns: `specific_catalog name, specific_schema name, specific_name name, ordinal_position int4,
		parameter_mode varchar, is_result varchar=NO, as_locator varchar=NO, parameter_name name, data_type varchar,
		character_maximum_length int4, numeric_precision int4, numeric_scale int4, udt_name name, parameter_default varchar`},
	{name: "routine_routine_usage", rows: routineUsageRows(noteRoutineUsed),
		columns: `specific_catalog name, specific_schema name, specific_name name,
		routine_catalog name, routine_schema name, routine_name name`},
	{name: "routine_sequence_usage", rows: routineUsageRows(noteRelationUsed("sequence")),
		columns: routineUserColumns + `sequence_catalog name, sequence_schema name, sequence_name name`},
	{name: "routine_table_usage", rows: routineUsageRows(noteRelationUsed("table")),
		columns: routineUserColumns + `table_catalog name, table_schema name, table_name name`},
	{name: "routine_column_usage", rows: routineUsageRows(noteColumnsUsed),
		columns: routineUserColumns + `table_catalog name, table_schema name, table_name name, column_name name`},
	{name: "routine_privileges", rows: routineGrantRows,
		columns: `grantor name, grantee name, specific_catalog name, specific_schema name, specific_name name,
		routine_catalog name, routine_schema name, routine_name name, privilege_type varchar=EXECUTE, is_grantable varchar`},
	{name: "triggers", rows: eachAccessible(standardTriggerRows),
		columns: `trigger_catalog name, trigger_schema name, trigger_name name, event_manipulation varchar,
		event_object_catalog name, event_object_schema name, event_object_table name, action_order int4, action_condition varchar,
		action_statement varchar, action_orientation varchar, action_timing varchar, action_reference_old_table name,
		action_reference_new_table name, action_reference_old_row name, action_reference_new_row name, created timestamptz`},
}

const tableGrantColumns = `grantor name, grantee name, table_catalog name, table_schema name, table_name name, privilege_type varchar,
	is_grantable varchar, with_hierarchy varchar`

func yesOrNo(condition bool) types.Value { return text(either(condition, "YES", "NO")) }

func digits(n int64) types.Value { return text(strconv.FormatInt(n, 10)) }

// naming adds the standard's three columns for a name, such as table_catalog, table_schema and table_name.
func (r *reader) naming(prefix string, schema catalog.OID, name string, values row) row {
	values[prefix+"_catalog"] = r.databaseName()
	values[prefix+"_schema"] = r.nameOf(schema)
	values[prefix+"_name"] = text(name)
	return values
}

func (r *reader) isAccessible(object catalog.Descriptor) bool {
	table, isRelation := object.(*catalog.Relation)
	return !r.isOthersTemporary(object.Head().Parent) &&
		(r.cat.Owns(r.Role(), object) || r.cat.Privileges(r.Role(), object) != 0 ||
			isRelation && r.cat.PrivilegesOnAny(r.Role(), table) != 0)
}

// eachAccessible makes rows from each table and view. The standard has no materialized views.
func eachAccessible(rows func(r *reader, table *catalog.Relation, emit func(row))) func(*reader, func(row)) {
	return eachRelation(func(r *reader, table *catalog.Relation, emit func(row)) {
		if table.Kind() != catalog.SequenceKind && table.Kind() != catalog.MaterializedViewKind &&
			table.Kind() != catalog.CompositeKind && r.isAccessible(table) {
			rows(r, table, emit)
		}
	})
}

func schemaRows(r *reader, emit func(row)) {
	for schema := range r.cat.Schemas(r.Path().Database) {
		if r.isAccessible(schema) {
			emit(row{
				"catalog_name": r.databaseName(), "schema_name": text(schema.Name),
				"schema_owner": r.nameOf(schema.Owner),
			})
		}
	}
}

var tableTypes = map[catalog.Kind]string{
	catalog.TableKind: "BASE TABLE", catalog.ViewKind: "VIEW", catalog.ExternalKind: "FOREIGN",
}

func standardTableRows(r *reader, table *catalog.Relation, emit func(row)) {
	emit(r.naming("table", table.Parent, table.Name, row{
		"table_type":         text(either(table.Temporary, "LOCAL TEMPORARY", tableTypes[table.Kind()])),
		"is_insertable_into": yesOrNo(r.takes(table, catalog.OnInsert, false)),
	}))
}

func standardViewRows(r *reader, view *catalog.Relation, emit func(row)) {
	if view.Kind() != catalog.ViewKind {
		return
	}
	values := r.naming("table", view.Parent, view.Name, row{
		"is_updatable":       yesOrNo(r.takes(view, updates, false)),
		"is_insertable_into": yesOrNo(r.takes(view, catalog.OnInsert, false)),
		"check_option":       text(strings.ToUpper(cmp.Or(view.Option(catalog.CheckOption), "none"))),
	})
	for column, event := range map[string]catalog.Event{
		"is_trigger_insertable_into": catalog.OnInsert, "is_trigger_updatable": catalog.OnUpdate,
		"is_trigger_deletable": catalog.OnDelete,
	} {
		values[column] = yesOrNo(view.Intercepted()&event != 0)
	}
	if r.cat.Owns(r.Role(), view) {
		values["view_definition"] = r.viewDefinition(view)
	}
	emit(values)
}

func viewUsageRows(r *reader, view *catalog.Relation, emit func(row)) {
	if view.Kind() != catalog.ViewKind || view.Query() == nil {
		return
	}
	seen := map[catalog.OID]bool{}
	for _, name := range view.Query().Names {
		if table := r.cat.Relation(name.ID); table != nil && !seen[table.ID] && r.cat.Owns(r.Role(), table) {
			seen[table.ID] = true
			emit(r.naming("view", view.Parent, view.Name, r.naming("table", table.Parent, table.Name, row{})))
		}
	}
}

// standardSequenceRows leaves out the sequences of identity columns, which are parts of their tables.
func standardSequenceRows(r *reader, sequence *catalog.Relation, emit func(row)) {
	c := sequence.Sequence()
	if c == nil || r.suppliesIdentity(sequence) || !r.isAccessible(sequence) {
		return
	}
	t := types.ByOID(c.TypeID)
	emit(r.naming("sequence", sequence.Parent, sequence.Name, row{
		"data_type": text(t.Display), "numeric_precision": numericPrecision(t, types.NoMod),
		"start_value":   digits(c.Start),
		"minimum_value": digits(c.Min), "maximum_value": digits(c.Max), "increment": digits(c.Increment),
		"cycle_option": yesOrNo(c.Cycle),
	}))
}

func (r *reader) suppliesIdentity(sequence *catalog.Relation) bool {
	table := r.cat.Relation(sequence.Sequence().Table)
	return table != nil && columnOf(table, sequence.Sequence().Column).Sequence == sequence.ID
}

func tableGrantRows(r *reader, table *catalog.Relation, emit func(row)) {
	r.grantRows(table, catalog.GrantsOf(table), catalog.TableClass.All()&^catalog.Maintain, func(values row) {
		values["with_hierarchy"] = yesOrNo(values["privilege_type"].Text() == "SELECT")
		emit(values)
	})
}

// grantRows has a row for each of these privileges that the role has given or been given.
func (r *reader) grantRows(table *catalog.Relation, grants []catalog.Grant, shown catalog.Privilege, emit func(row)) {
	for _, grant := range grants {
		if grant.Grantee != 0 && !r.cat.IsMember(r.Role(), grant.Grantee) && !r.cat.IsMember(r.Role(), grant.Grantor) {
			continue
		}
		for _, p := range privileges {
			if grant.Privileges&shown&p.bit != 0 {
				emit(r.naming("table", table.Parent, table.Name, row{
					"grantor":        r.nameOf(grant.Grantor),
					"grantee":        either(grant.Grantee == 0, text("PUBLIC"), r.nameOf(grant.Grantee)),
					"privilege_type": text(p.name),
					"is_grantable":   yesOrNo(grant.Grantable&p.bit != 0 || r.cat.Owns(grant.Grantee, table)),
				}))
			}
		}
	}
}
