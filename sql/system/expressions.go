package system

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/explain"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

var expressionFunctions = []declaration{
	function("pg_get_expr", types.Text, getExpr, types.NodeTree, types.Oid),
	function("pg_get_expr", types.Text, getExpr, types.NodeTree, types.Oid, types.Bool),
}

// A pg_node_tree is opaque to clients. Here it only says where an expression is kept, so that
// nothing is bound until pg_get_expr asks.
const (
	nodeTreeFormat = "{%s %d %d}"

	defaultNode   = "DEFAULT"   // of a column
	checkNode     = "CHECK"     // of a constraint
	keysNode      = "KEYS"      // of an index
	predicateNode = "PREDICATE" // of an index
	conditionNode = "WHEN"      // of a trigger
	queryNode     = "QUERY"     // of a view
	usingNode     = "USING"     // of a policy
	withCheckNode = "WITHCHECK" // of a policy

	partitionKeyNode = "PARTITIONKEY" // of a partitioned table
	boundNode        = "BOUND"        // of a partition
)

func nodeTree(kind string, table, part catalog.OID) types.Value {
	return text(fmt.Sprintf(nodeTreeFormat, kind, table, part))
}

func getExpr(r *reader, args []types.Value) types.Value {
	var kind string
	var id, part catalog.OID
	_, err := fmt.Sscanf(args[0].Text(), nodeTreeFormat, &kind, &id, &part)
	if domain := r.cat.Domain(id); err == nil && domain != nil {
		return r.domainExpr(kind, domain, part, isSet(args, 2))
	}
	table := r.cat.Relation(id)
	if err != nil || table == nil {
		return types.Null
	}
	if kind == boundNode {
		return r.partitionBound(table)
	}
	if policy := table.Policy(part); policy != nil && (kind == usingNode || kind == withCheckNode) {
		return r.policySQL(table, either(kind == usingNode, policy.Using, policy.Check), isSet(args, 2))
	}
	exprs := r.storedExprs(kind, table, part)
	return onlyIf(len(exprs) > 0,
		text(strings.Join(mapped(exprs, func(e plan.Expr) string { return r.sql(e, isSet(args, 2)) }), ", ")))
}

func (r *reader) storedExprs(kind string, table *catalog.Relation, part catalog.OID) []plan.Expr {
	rules := r.rules(table)
	if rules == nil {
		return nil
	}
	column := table.Position(catalog.ColumnID(part))
	check := slices.IndexFunc(table.Checks(), func(c catalog.Check) bool { return c.ID == part })
	index := slices.IndexFunc(table.Indexes(), func(x catalog.Index) bool { return x.ID == part })
	switch {
	case kind == defaultNode && column >= 0 && table.Columns[column].Default != nil:
		return []plan.Expr{asWritten(rules.Defaults[column])}
	case kind == checkNode && check >= 0:
		return rules.Checks[check : check+1]
	case kind == predicateNode && index >= 0 && table.Indexes()[index].Predicate != nil:
		return []plan.Expr{rules.Indexes[index].Predicate}
	case kind == partitionKeyNode:
		return slices.DeleteFunc(slices.Clone(rules.PartitionKey), func(key plan.Expr) bool {
			_, isColumn := key.(*plan.Column)
			return isColumn
		})
	case kind == keysNode && index >= 0:
		var keys []plan.Expr
		for i, key := range table.Indexes()[index].Keys {
			if key.Expr != nil {
				keys = append(keys, rules.Indexes[index].Keys[i])
			}
		}
		return keys
	}
	return nil
}

// storedSQL is the text of one expression that is known to exist.
func (r *reader) storedSQL(kind string, table *catalog.Relation, part catalog.OID, pretty bool) string {
	if exprs := r.storedExprs(kind, table, part); len(exprs) > 0 {
		return r.sql(exprs[0], pretty)
	}
	return ""
}

func (r *reader) sql(e plan.Expr, pretty bool) string {
	return either(pretty, explain.PrettySQL, explain.SQL)(r.Env, e)
}

// rules is nil after a failure.
func (r *reader) rules(table *catalog.Relation) *plan.Rules {
	rules, err := r.Rules(table)
	r.fail(err)
	return rules
}

// asWritten takes off the cast that assignment to its column has added to a default.
func asWritten(value plan.Expr) plan.Expr {
	if cast, ok := value.(*plan.Cast); ok && cast.Implicit {
		return either(cast.T.Constrained(), asWritten(cast.Arg), cast.Arg)
	}
	return value
}
