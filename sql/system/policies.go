package system

import (
	"slices"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

const policyCatalog catalog.OID = 3256

var policyRelations = []relation{
	{name: "pg_policy", id: policyCatalog, rows: eachRelation(policyRows),
		columns: `oid oid, polname name, polrelid oid, polcmd char, polpermissive bool, polroles _oid,
		polqual pg_node_tree, polwithcheck pg_node_tree`},
	{name: "pg_policies", rows: eachRelation(policyViewRows),
		columns: `schemaname name, tablename name, policyname name, permissive text, roles _name, cmd text,
		qual text, with_check text`},
}

var policyFunctions = []declaration{
	function("row_security_active", types.Bool, rowSecurityActive, types.Oid),
	function("row_security_active", types.Bool, rowSecurityActive, types.Text),
}

var policyLetters = map[catalog.Privilege]string{
	catalog.AllCommands: "*", catalog.Select: "r", catalog.Insert: "a", catalog.Update: "w", catalog.Delete: "d",
}

func policyRows(_ *reader, table *catalog.Relation, emit func(row)) {
	for _, p := range table.Policies() {
		emit(row{
			"oid": number(p.ID), "polname": text(p.Name), "polrelid": number(table.ID),
			"polcmd": text(policyLetters[p.Commands]), "polpermissive": flag(!p.Restrictive),
			"polroles":     array(types.Oid, p.Roles, number),
			"polqual":      onlyIf(p.Using != nil, nodeTree(usingNode, table.ID, p.ID)),
			"polwithcheck": onlyIf(p.Check != nil, nodeTree(withCheckNode, table.ID, p.ID)),
		})
	}
}

func policyViewRows(r *reader, table *catalog.Relation, emit func(row)) {
	for _, p := range table.Policies() {
		names := mapped(p.Roles, func(id catalog.OID) string { return either(id == 0, "public", r.nameOf(id).Text()) })
		slices.Sort(names)
		emit(row{
			"schemaname": r.nameOf(table.Parent), "tablename": text(table.Name), "policyname": text(p.Name),
			"permissive": text(either(p.Restrictive, "RESTRICTIVE", "PERMISSIVE")),
			"roles":      array(types.Name, slices.Compact(names), text), "cmd": text(spell.PolicyCommand(&p)),
			"qual": r.policySQL(table, p.Using, false), "with_check": r.policySQL(table, p.Check, false),
		})
	}
}

// policySQL is NULL for an expression that is absent. One with a subquery is given as a view's query would be.
func (r *reader) policySQL(table *catalog.Relation, stored *catalog.Text, pretty bool) types.Value {
	if stored == nil {
		return types.Null
	}
	switch sql, e, err := bind.RenderPolicy(r.Env, table, *stored); {
	case err != nil:
		return r.fail(err)
	case plan.HasSubquery(e):
		return text("(" + sql + ")")
	default:
		return text(r.sql(e, pretty))
	}
}

func rowSecurityActive(r *reader, args []types.Value) types.Value {
	table := r.cat.Relation(r.identify(args[0], byReg(types.Regclass)))
	return flag(table != nil && r.cat.Restricted(r.Role(), table))
}

func (w dependencyWriter) addPolicies(table *catalog.Relation) {
	for _, p := range table.Policies() {
		self := address{listedIn: policyCatalog, id: p.ID}
		w.add(self, columnAddress(table.ID, 0), automatic)
		for _, stored := range p.Texts() {
			w.addColumns(self, table.ID, stored.OwnColumns(), normal)
			w.addText(self, stored)
		}
	}
}
