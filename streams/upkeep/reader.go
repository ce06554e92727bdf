package upkeep

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// A query's result also depends on who reads it. Within an edition that holds still: the edition's copies of the
// tables have their policies pinned, and the role's name is a constant. A change to either starts the next.

// readers lists a role, and the owners of the views among some objects.
func readers(cat *catalog.Catalog, role catalog.OID, uses []catalog.OID) []catalog.OID {
	roles := []catalog.OID{role}
	for _, id := range uses {
		if view := cat.Relation(id); view != nil && view.Kind() == catalog.ViewKind && !slices.Contains(roles, view.Owner) {
			roles = append(roles, view.Owner)
		}
	}
	return roles
}

// rolesBehind lists the readers and their groups, on whom the query's rights rest.
func rolesBehind(cat *catalog.Catalog, role catalog.OID, uses []catalog.OID) (roles []catalog.OID) {
	for _, reader := range readers(cat, role, uses) {
		roles = append(roles, cat.Groups(reader)...)
	}
	return roles
}

// sightIn sums up which rows the role is shown, and what it is called. It is empty if neither matters.
func (a *analysis) sightIn(cat *catalog.Catalog, role catalog.OID) string {
	var policies, views bytes.Buffer
	roles := readers(cat, role, a.Uses)
	for _, id := range a.Uses {
		switch relation := cat.Relation(id); {
		case relation == nil:
		case relation.Kind() == catalog.ViewKind:
			fmt.Fprintln(&views, id, relation.Owner, relation.HasOption(catalog.SecurityInvoker))
		default:
			describePolicies(&policies, cat, relation, roles)
		}
	}
	if policies.Len() > 0 {
		policies.Write(views.Bytes())
	}
	if a.NamesRole {
		policies.WriteString(nameOf(cat, role))
	}
	if policies.Len() == 0 {
		return ""
	}
	return digest(policies.Bytes())
}

func describePolicies(all *bytes.Buffer, cat *catalog.Catalog, table *catalog.Relation, roles []catalog.OID) {
	for _, role := range roles {
		if !cat.Restricted(role, table) {
			continue
		}
		fmt.Fprintln(all, table.ID, role)
		for _, policy := range cat.PoliciesFor(role, table, catalog.Select) {
			if policy.Using != nil {
				fmt.Fprintln(all, policy.Restrictive, policy.Using.SQL, policy.Using.Names)
			}
		}
	}
}

func nameOf(cat *catalog.Catalog, role catalog.OID) string {
	if r := cat.Role(role); r != nil {
		return r.Name
	}
	return ""
}

// pinPolicies makes the copies of the tables independent of the roles.
func (s *study) pinPolicies(cat *catalog.Catalog, role catalog.OID) {
	roles := readers(cat, role, s.Uses)
	for i, object := range s.Copies {
		if table, isRelation := object.(*catalog.Relation); isRelation && table.RowSecurity().Enabled {
			s.Copies[i] = cat.PinPolicies(table, roles)
		}
	}
}

// asWorker restates what cannot change for a keeper's worker, so that it is no reason to recompute: the name of its
// role, and its settings with dotted names. It reports whether the tree had that name.
func asWorker(root plan.Node, user string) (_ plan.Node, namesRole bool) {
	settle := func(e plan.Expr) plan.Expr {
		call, isCall := e.(*plan.Call)
		switch {
		case !isCall || call.Func.ID != 0:
		case call.Func.Name == "current_user" || call.Func.Name == "session_user":
			namesRole = true
			return &plan.Const{Value: types.Of(user), T: call.T}
		case call.Func.Name == "current_setting" && isDotted(call.Args[0]):
			steady := *call.Func
			steady.Volatility = builtin.Zoned
			return &plan.Call{Func: &steady, Args: call.Args, T: call.T}
		}
		return e
	}
	return plan.Transform(root, func(n plan.Node) plan.Node {
		return plan.MapNode(n, nil, func(e plan.Expr) plan.Expr { return plan.Rewrite(e, settle) })
	}), namesRole
}

func isDotted(name plan.Expr) bool {
	constant, isConstant := plan.Unwrap(name).(*plan.Const)
	return isConstant && !constant.Value.IsNull() && strings.Contains(constant.Value.Text(), ".")
}
