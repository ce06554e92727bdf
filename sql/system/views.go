package system

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

var viewRelations = []relation{
	{
		name: "pg_views", rows: eachOfKind(catalog.ViewKind, viewRow),
		columns: "schemaname name, viewname name, viewowner name, definition text",
	},
	{name: "pg_matviews", rows: eachOfKind(catalog.MaterializedViewKind, materializedViewRow),
		columns: `schemaname name, matviewname name,
		matviewowner name, tablespace name, hasindexes bool, ispopulated bool, definition text`},
	// PostgreSQL keeps a view's query in a rule. Here the rule shares the view's OID.
	{name: "pg_rewrite", id: ruleCatalog, rows: eachRelation(ruleRows),
		columns: `oid oid, rulename name=_RETURN, ev_class oid, ev_type char=1,
		ev_enabled char=O, is_instead bool=t, ev_qual pg_node_tree, ev_action pg_node_tree`},
}

var viewFunctions = []declaration{
	function("pg_get_viewdef", types.Text, getViewDefinition, types.Oid),
	function("pg_get_viewdef", types.Text, getViewDefinition, types.Oid, types.Bool),
	function("pg_get_viewdef", types.Text, getViewDefinition, types.Oid, types.Int4),
	function("pg_get_viewdef", types.Text, getNamedViewDefinition, types.Text),
	function("pg_get_viewdef", types.Text, getNamedViewDefinition, types.Text, types.Bool),
	function("pg_get_ruledef", types.Text, getRuleDefinition, types.Oid),
	function("pg_get_ruledef", types.Text, getRuleDefinition, types.Oid, types.Bool),
}

func viewRow(r *reader, view *catalog.Relation) row {
	return row{
		"schemaname": r.nameOf(view.Parent), "viewname": text(view.Name), "viewowner": r.nameOf(view.Owner),
		"definition": r.viewDefinition(view),
	}
}

func materializedViewRow(r *reader, view *catalog.Relation) row {
	return row{
		"schemaname": r.nameOf(view.Parent), "matviewname": text(view.Name), "matviewowner": r.nameOf(view.Owner),
		"hasindexes": flag(len(view.Indexes()) > 0), "ispopulated": flag(!view.Unpopulated()),
		"definition": r.viewDefinition(view),
	}
}

func ruleRows(_ *reader, view *catalog.Relation, emit func(row)) {
	if view.Query() != nil {
		emit(row{
			"oid": number(view.ID), "ev_class": number(view.ID), "ev_qual": text("<>"),
			"ev_action": nodeTree(queryNode, view.ID, 0),
		})
	}
}

func getViewDefinition(r *reader, args []types.Value) types.Value {
	return r.viewDefinition(r.cat.Relation(oidOf(args[0])))
}

func getNamedViewDefinition(r *reader, args []types.Value) types.Value {
	return r.viewDefinition(r.cat.Relation(r.find(types.Regclass, args[0].Text())))
}

func getRuleDefinition(r *reader, args []types.Value) types.Value {
	view := r.cat.Relation(oidOf(args[0]))
	query := r.viewDefinition(view)
	if query.IsNull() {
		return query
	}
	return text(fmt.Sprintf("CREATE RULE \"_RETURN\" AS\n    ON SELECT TO %s DO INSTEAD %s",
		r.cat.QualifiedName(view), query.Text()))
}

// viewDefinition is a query that gives the view's rows and column names, or NULL if it has none.
func (r *reader) viewDefinition(view *catalog.Relation) types.Value {
	if view == nil || view.Query() == nil {
		return types.Null
	}
	sql, err := bind.Render(r.Env, nil, *view.Query())
	if err == nil {
		sql, err = withColumnNames(sql, view)
	}
	if err != nil {
		return r.fail(err)
	}
	return text(syntax.LayOut(sql) + ";")
}

// withColumnNames makes a query name its columns as the view does.
func withColumnNames(sql string, view *catalog.Relation) (string, error) {
	query, err := syntax.ParseQuery(sql)
	if err != nil {
		return "", err
	}
	if labelTargets(query.GetSelectStmt(), view.Columns) {
		return syntax.DeparseQuery(query)
	}
	names := strings.Join(mapped(view.Columns, func(c catalog.Column) string { return quote(c.Name) }), ", ")
	return fmt.Sprintf("SELECT %s FROM (%s) %s(%s)", names, sql, quote(view.Name), names), nil
}

// labelTargets fails where the query has no list of its columns, or where a name in ORDER BY, GROUP
// BY or DISTINCT ON could change its meaning.
func labelTargets(query *pg.SelectStmt, columns []catalog.Column) bool {
	var used []string
	for ; ; query = query.Larg {
		for _, item := range slices.Concat(query.SortClause, query.GroupClause, query.DistinctClause) {
			if item.GetGroupingSet() != nil {
				used = append(used,
					mapped(query.TargetList, func(n *pg.Node) string { return n.GetResTarget().Name })...)
			} else if parts := cmp.Or(item.GetSortBy().GetNode(), item).GetColumnRef().GetFields(); len(parts) == 1 {
				used = append(used, parts[0].GetString_().GetSval())
			}
		}
		if query.Larg == nil {
			break
		}
	}
	if len(query.TargetList) != len(columns) {
		return false
	}
	for i, node := range query.TargetList {
		target, name := node.GetResTarget(), columns[i].Name
		label := cmp.Or(target.Name, bind.Label(target.Val))
		if label != name && (slices.Contains(used, label) || slices.Contains(used, name)) {
			return false
		}
		if label != name || target.Val.GetColumnRef() == nil {
			target.Name = name
		}
	}
	return true
}
