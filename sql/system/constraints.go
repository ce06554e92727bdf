package system

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/types"
)

var constraintRelations = []relation{
	{name: "pg_constraint", id: constraintCatalog, rows: both(eachRelation(constraintRows), domainConstraintRows),
		columns: `oid oid, conname name, connamespace oid,
		contype char, condeferrable bool, condeferred bool, conenforced bool=t, convalidated bool, conrelid oid, contypid oid=0,
		conindid oid=0, conparentid oid=0, confrelid oid=0, confupdtype char, confdeltype char, confmatchtype char, conislocal bool=t,
		coninhcount int2=0, connoinherit bool, conperiod bool=f, conkey _int2, confkey _int2, conpfeqop _oid, conppeqop _oid,
		conffeqop _oid, confdelsetcols _int2, conexclop _oid, conbin pg_node_tree`},
}

var constraintFunctions = []declaration{
	function("pg_get_constraintdef", types.Text, getConstraintDefinition, types.Oid),
	function("pg_get_constraintdef", types.Text, getConstraintDefinition, types.Oid, types.Bool),
}

// constraintKind is spelled as in pg_constraint.contype.
type constraintKind string

const (
	notNull    constraintKind = "n"
	check      constraintKind = "c"
	primaryKey constraintKind = "p"
	unique     constraintKind = "u"
	foreignKey constraintKind = "f"
	exclusion  constraintKind = "x"
	byTrigger  constraintKind = "t"
)

// constraint is what the kinds of constraint have in common. A descriptor keeps each kind apart.
type constraint struct {
	id            catalog.OID
	kind          constraintKind
	name, comment string
	table         *catalog.Relation
	columns       []catalog.ColumnID
	notValid      bool
	noInherit     bool
	catalog.Deferral
	// index is set for a primary key, a unique or an exclusion constraint, and key for a foreign key.
	index *catalog.Index
	key   *catalog.ForeignKey
}

func constraintsOf(table *catalog.Relation) (list []constraint) {
	for _, column := range table.Columns {
		if column.NotNullID != 0 {
			list = append(list, constraint{
				id: column.NotNullID, kind: notNull, name: column.NotNullName, table: table,
				columns: []catalog.ColumnID{column.ID},
			})
		}
	}
	for _, c := range table.Checks() {
		list = append(list, constraint{
			id: c.ID, kind: check, name: c.Name, comment: c.Comment, table: table, columns: c.Expr.OwnColumns(),
			notValid: c.NotValid, noInherit: c.NoInherit,
		})
	}
	for i, x := range table.Indexes() {
		if x.Constraint != 0 {
			list = append(list, constraint{
				id: x.Constraint, kind: either(x.Primary, primaryKey, either(x.IsExclusion(), exclusion, unique)),
				name: x.Name, comment: x.ConstraintComment,
				table: table, columns: keyColumnIDs(&x), Deferral: x.Deferral, index: &table.Indexes()[i],
			})
		}
	}
	for i, k := range table.ForeignKeys() {
		list = append(list, constraint{
			id: k.ID, kind: foreignKey, name: k.Name, comment: k.Comment,
			table: table, columns: k.Columns, notValid: k.NotValid, Deferral: k.Deferral, key: &table.ForeignKeys()[i],
		})
	}
	for _, t := range table.Triggers {
		if t.Constraint != 0 {
			list = append(list, constraint{id: t.Constraint, kind: byTrigger, name: t.Name, table: table, Deferral: t.Deferral})
		}
	}
	return list
}

func constraintRows(r *reader, table *catalog.Relation, emit func(row)) {
	for _, c := range constraintsOf(table) {
		values := row{
			"oid": number(c.id), "conname": text(c.name), "connamespace": number(table.Parent), "contype": text(c.kind),
			"conrelid": number(table.ID), "conkey": onlyIf(len(c.columns) > 0, array(types.Int2, c.columns, number)),
			"condeferrable": flag(c.Deferrable), "condeferred": flag(c.InitiallyDeferred),
			"convalidated": flag(!c.notValid),
			"connoinherit": flag(c.noInherit || c.kind != check && c.kind != notNull),
			"conbin":       onlyIf(c.kind == check, nodeTree(checkNode, table.ID, c.id)),
			"confupdtype":  text(" "), "confdeltype": text(" "), "confmatchtype": text(" "),
		}
		if whole := r.inherited(c); whole != 0 {
			values["conislocal"], values["coninhcount"] = flag(false), number(1)
			if c.index != nil || c.key != nil {
				values["conparentid"], values["connoinherit"] = number(whole), flag(false)
			}
		}
		if c.index != nil {
			values["conindid"] = number(c.index.ID)
		}
		if c.kind == exclusion {
			values["conexclop"] = r.exclusionOperators(table, c.index)
		}
		if key := c.key; key != nil {
			values["conindid"] = number(key.Index)
			values["confrelid"] = number(key.Table)
			values["confkey"] = array(types.Int2, key.Referenced, number)
			values["confdelsetcols"] = onlyIf(key.Cleared != nil, array(types.Int2, key.Cleared, number))
			values["confupdtype"] = text(cmp.Or(key.OnUpdate, "a"))
			values["confdeltype"] = text(cmp.Or(key.OnDelete, "a"))
			values["confmatchtype"] = text(either(key.MatchFull, "f", "s"))
		}
		emit(values)
	}
}

func (r *reader) exclusionOperators(table *catalog.Relation, index *catalog.Index) types.Value {
	var ids []catalog.OID
	columns := r.indexColumns(table, slices.IndexFunc(table.Indexes(), func(x catalog.Index) bool {
		return x.ID == index.ID
	}))
	for n, column := range columns[:min(len(columns), len(index.Keys))] {
		class := opclass.Of(index.Method, index.Keys[n].Class, column.Type)
		operator := builtin.Function{Name: index.Keys[n].Operator, Args: []*types.Type{class.Input, class.Input}}
		ids = append(ids, newRoutine(&operator).id)
	}
	return array(types.Oid, ids, number)
}

func (r *reader) constraint(id catalog.OID) (constraint, bool) {
	if table := r.cat.TableOfConstraint(id); table != nil && r.cat.DatabaseOf(table) == r.Path().Database {
		for _, c := range constraintsOf(table) {
			if c.id == id {
				return c, true
			}
		}
	}
	return constraint{}, false
}

func getConstraintDefinition(r *reader, args []types.Value) types.Value {
	if domain, c := r.domainConstraint(oidOf(args[0])); c != nil {
		return text(r.domainConstraintDefinition(domain, c, isSet(args, 1)))
	}
	c, found := r.constraint(oidOf(args[0]))
	if !found {
		return types.Null
	}
	return text(r.constraintDefinition(c, isSet(args, 1)) + either(c.notValid, " NOT VALID", ""))
}

func (r *reader) constraintDefinition(c constraint, pretty bool) string {
	switch c.kind {
	case notNull:
		return "NOT NULL " + quote(columnOf(c.table, c.columns[0]).Name)
	case check:
		return "CHECK (" + r.storedSQL(checkNode, c.table, c.id, pretty) + ")" + either(c.noInherit, " NO INHERIT", "")
	case byTrigger:
		return "TRIGGER" + either(c.Deferrable, " DEFERRABLE", "") + either(c.InitiallyDeferred, " INITIALLY DEFERRED", "")
	case exclusion:
		return spell.ExclusionDefinition(r.Env, c.table, c.index, r.indexText(c.table, c.index, pretty))
	case foreignKey:
		return spell.ForeignKeyDefinition(r.Env, c.table, c.key)
	default:
		return spell.KeyDefinition(c.table, c.index)
	}
}
