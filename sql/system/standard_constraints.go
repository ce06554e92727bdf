package system

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
)

const constraintName = "constraint_catalog name, constraint_schema name, constraint_name name"

var standardConstraintRelations = []relation{
	{name: "table_constraints", rows: eachConstraint(mayChange, tableConstraintRows),
		columns: constraintName + `, table_catalog name,
		table_schema name, table_name name, constraint_type varchar, is_deferrable varchar, initially_deferred varchar, enforced varchar=YES,
		nulls_distinct varchar`},
	{name: "key_column_usage", rows: eachConstraint(mayUse, keyColumnRows),
		columns: constraintName + `, table_catalog name, table_schema name,
		table_name name, column_name name, ordinal_position int4, position_in_unique_constraint int4`},
	{name: "referential_constraints", rows: eachConstraint(mayChange, referentialRows), columns: constraintName + `,
		unique_constraint_catalog name, unique_constraint_schema name, unique_constraint_name name, match_option varchar,
		update_rule varchar, delete_rule varchar`},
	{
		name: "check_constraints", rows: both(eachConstraint(owns, checkRows), eachDomainConstraint(domainCheckRow)),
		columns: constraintName + ", check_clause varchar",
	},
	{name: "constraint_column_usage", rows: eachConstraint(owns, constraintColumnRows),
		columns: "table_catalog name, table_schema name, table_name name, column_name name, " + constraintName},
	{name: "constraint_table_usage", rows: eachConstraint(owns, constraintTableRows),
		columns: "table_catalog name, table_schema name, table_name name, " + constraintName},
}

// What a role needs on a table, besides owning it, for a view to show its constraints.
const (
	owns      catalog.Privilege = 0
	mayUse                      = ^owns
	mayChange                   = mayUse &^ catalog.Select
)

// eachConstraint adds each constraint's name to the rows that are made from it.
func eachConstraint(
	anyOf catalog.Privilege, rows func(r *reader, c constraint, emit func(row)),
) func(*reader, func(row)) {
	return eachAccessible(func(r *reader, table *catalog.Relation, emit func(row)) {
		if !r.cat.Owns(r.Role(), table) && r.cat.PrivilegesOnAny(r.Role(), table)&anyOf == 0 {
			return
		}
		for _, c := range constraintsOf(table) {
			if c.kind != byTrigger && c.kind != exclusion {
				rows(r, c, func(values row) { emit(r.naming("constraint", table.Parent, c.name, values)) })
			}
		}
	})
}

var constraintTypes = map[constraintKind]string{
	notNull: "CHECK", check: "CHECK", primaryKey: "PRIMARY KEY", unique: "UNIQUE", foreignKey: "FOREIGN KEY",
}

func tableConstraintRows(r *reader, c constraint, emit func(row)) {
	emit(r.naming("table", c.table.Parent, c.table.Name, row{
		"constraint_type": text(constraintTypes[c.kind]), "is_deferrable": yesOrNo(c.Deferrable),
		"initially_deferred": yesOrNo(c.InitiallyDeferred),
		"nulls_distinct":     onlyIf(c.kind == unique, yesOrNo(c.kind == unique && !c.index.NullsNotDistinct)),
	}))
}

func keyColumnRows(r *reader, c constraint, emit func(row)) {
	if c.index == nil && c.key == nil {
		return
	}
	for i, id := range c.columns {
		values := r.naming("table", c.table.Parent, c.table.Name, row{
			"column_name": text(columnOf(c.table, id).Name), "ordinal_position": number(i + 1),
		})
		if c.key != nil {
			_, index := r.cat.Index(c.key.Index)
			values["position_in_unique_constraint"] = number(slices.Index(keyColumnIDs(index), c.key.Referenced[i]) + 1)
		}
		emit(values)
	}
}

var referentialRules = map[string]string{"r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}

func referentialRows(r *reader, c constraint, emit func(row)) {
	if c.key == nil {
		return
	}
	values := row{
		"match_option": text(either(c.key.MatchFull, "FULL", "NONE")),
		"update_rule":  text(cmp.Or(referentialRules[c.key.OnUpdate], "NO ACTION")),
		"delete_rule":  text(cmp.Or(referentialRules[c.key.OnDelete], "NO ACTION")),
	}
	if parent, index := r.cat.Index(c.key.Index); index.Constraint != 0 {
		r.naming("unique_constraint", parent.Parent, index.Name, values)
	}
	emit(values)
}

func checkRows(r *reader, c constraint, emit func(row)) {
	switch c.kind {
	case check:
		emit(row{"check_clause": text(r.storedSQL(checkNode, c.table, c.id, false))})
	case notNull:
		emit(row{"check_clause": text(columnOf(c.table, c.columns[0]).Name + " IS NOT NULL")})
	}
}

// constrained is the columns that a constraint uses, which for a foreign key are those it points at.
func (r *reader) constrained(c constraint) (*catalog.Relation, []catalog.ColumnID) {
	if c.key != nil {
		return r.cat.Relation(c.key.Table), c.key.Referenced
	}
	return c.table, c.columns
}

func constraintColumnRows(r *reader, c constraint, emit func(row)) {
	table, columns := r.constrained(c)
	for _, id := range columns {
		emit(r.naming("table", table.Parent, table.Name, row{"column_name": text(columnOf(table, id).Name)}))
	}
}

func constraintTableRows(r *reader, c constraint, emit func(row)) {
	if table, _ := r.constrained(c); c.index != nil || c.key != nil {
		emit(r.naming("table", table.Parent, table.Name, row{}))
	}
}
