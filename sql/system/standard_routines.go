package system

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
)

func (r *reader) specific(p routine, values row) row {
	return r.naming("specific", r.schemaOf(p), p.Name+"_"+digits(int64(p.id)).Text(), values)
}

func (r *reader) accessibleRoutines() []routine {
	return slices.DeleteFunc(r.routines(), func(p routine) bool { return p.object != nil && !r.isAccessible(p.object) })
}

func standardRoutineRows(r *reader, emit func(row)) {
	for _, p := range r.accessibleRoutines() {
		values := r.specific(p, r.naming("routine", r.schemaOf(p), p.Name, row{
			"routine_type":      onlyIf(p.Aggregate == nil, text(either(p.Procedure, "PROCEDURE", "FUNCTION"))),
			"data_type":         onlyIf(!p.Procedure, text(dataType(p.Result))),
			"type_udt_name":     onlyIf(!p.Procedure, text(p.Result.Name)),
			"routine_body":      text(either(p.language() == "sql", "SQL", "EXTERNAL")),
			"external_language": text(strings.ToUpper(p.language())),
			"is_deterministic":  yesOrNo(volatilityWord(p) == "IMMUTABLE"),
			"is_null_call":      onlyIf(!p.Procedure, yesOrNo(!p.SeesNull)),
			"security_type":     text(either(p.described().SecurityDefiner, "DEFINER", "INVOKER")),
		}))
		if p.object != nil {
			values["routine_definition"] = onlyIf(r.cat.Owns(r.Role(), p.object), text(p.object.Body))
		}
		emit(values)
	}
}

func standardParameterRows(r *reader, emit func(row)) {
	for _, p := range r.accessibleRoutines() {
		for i, param := range p.params() {
			values := r.specific(p, row{
				"ordinal_position": number(i + 1), "parameter_name": onlyIf(param.Name != "", text(param.Name)),
				"parameter_mode": text(either(param.IsInput(), "IN", "") + either(param.IsOutput(), "OUT", "")),
			})
			if t := r.cat.Type(param.Type); t != nil {
				values["data_type"], values["udt_name"] = text(dataType(t)), text(t.Name)
			}
			if param.HasDefault && p.object != nil && r.cat.Owns(r.Role(), p.object) {
				values["parameter_default"] = text(r.parameterDefault(p, i))
			}
			emit(values)
		}
	}
}

func routineGrantRows(r *reader, emit func(row)) {
	for _, p := range r.accessibleRoutines() {
		if p.object == nil {
			continue
		}
		for _, grant := range catalog.GrantsOf(p.object) {
			emit(r.specific(p, r.naming("routine", r.schemaOf(p), p.Name, row{
				"grantor": r.nameOf(grant.Grantor), "grantee": either(grant.Grantee == 0, text("PUBLIC"), r.nameOf(grant.Grantee)),
				"is_grantable": yesOrNo(grant.Grantable != 0 || grant.Grantee == p.object.Owner),
			})))
		}
	}
}

const routineUserColumns = `specific_catalog name, specific_schema name, specific_name name,
	routine_catalog name, routine_schema name, routine_name name, `

// usage makes the rows for a name in a routine's bound text. user makes a row about the routine.
type usage func(r *reader, name catalog.FrozenName, user func() row) []row

func routineUsageRows(rowsOf usage) func(*reader, func(row)) {
	return func(r *reader, emit func(row)) {
		for object := range all[*catalog.Routine](r) {
			p, _ := r.routine(object.ID)
			user := func() row { return r.specific(p, r.naming("routine", object.Parent, object.Name, row{})) }
			for _, text := range object.Texts() {
				for _, name := range text.Names {
					if used := r.cat.Get(name.ID); used != nil && r.cat.Owns(r.Role(), used) {
						for _, values := range rowsOf(r, name, user) {
							emit(values)
						}
					}
				}
			}
		}
	}
}

func noteRoutineUsed(r *reader, name catalog.FrozenName, user func() row) []row {
	used := r.cat.Routine(name.ID)
	if used == nil {
		return nil
	}
	return []row{r.naming("routine", used.Parent, used.Name+"_"+digits(int64(used.ID)).Text(), user())}
}

func noteRelationUsed(kind string) usage {
	return func(r *reader, name catalog.FrozenName, user func() row) []row {
		used := r.cat.Relation(name.ID)
		if used == nil || (used.Kind() == catalog.SequenceKind) != (kind == "sequence") {
			return nil
		}
		return []row{r.naming(kind, used.Parent, used.Name, user())}
	}
}

func noteColumnsUsed(r *reader, name catalog.FrozenName, user func() row) (rows []row) {
	for _, column := range name.Columns {
		if table := r.cat.Relation(name.ID); column.Used && table != nil {
			values := r.naming("table", table.Parent, table.Name, user())
			values["column_name"], rows = text(table.Columns[table.Position(column.ID)].Name), append(rows, values)
		}
	}
	return rows
}
