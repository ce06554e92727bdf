package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/jsonpath"
	"github.com/freshetdb/freshet/sql/datatype/jsonpath/sqljson"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// jsonTable binds JSON_TABLE as a set-returning function that finds the items, beneath a projection that computes
// each column from its level's item.
type jsonTable struct {
	*binder
	scope     *scope
	variables passing
	// names are those of the columns and the paths so far.
	names map[string]bool
	// items are the function's columns.
	items      []*plan.Column
	targets    []target
	volatility builtin.Volatility
}

func (b *binder) jsonTable(node *pg.JsonTable, s *scope) (plan.Node, *fromItem) {
	onError := node.OnError.GetBtype()
	raises := onError == pg.JsonBehaviorType_JSON_BEHAVIOR_ERROR
	if node.OnError != nil && !raises && onError != pg.JsonBehaviorType_JSON_BEHAVIOR_EMPTY_ARRAY {
		panic(problem(pgerr.SyntaxError, node.OnError.Location, "invalid ON ERROR behavior").
			hint("JSON_TABLE takes one of EMPTY ARRAY, ERROR."))
	}
	document := b.jsonDocument(node.ContextItem, types.JSONB, s)
	t := &jsonTable{binder: b, scope: s, variables: b.passing(node.Passing, s), names: map[string]bool{}}
	input := t.computeVariables()
	root := t.level(node.Pathspec, node.Columns)
	table := &sqljson.Table{Root: root, Levels: len(t.items) / 2, Variables: t.variables.names, RaisesErrors: raises}
	args := append([]plan.Expr{document}, t.variables.values...)
	call := plan.SetCall{Func: table.Function(), Args: args, Columns: t.items}
	call.Func.Volatility = t.volatility
	result := b.projectTargets(&plan.Expand{Input: input, Calls: []plan.SetCall{call}}, t.targets)
	return result.node, newItem("json_table", result.columns).rename(node.Alias)
}

// computeVariables gives a row that has each variable's value, since every column uses them.
func (t *jsonTable) computeVariables() plan.Node {
	values := t.variables.values
	if len(values) == 0 {
		return plan.OneRow()
	}
	columns := mapped(values, func(value plan.Expr) *plan.Column { return t.columnFor("passing", value) })
	t.variables.values = exprsOf(columns)
	return project(plan.OneRow(), columns, values)
}

func (t *jsonTable) claim(name string, at int32) {
	if t.names[name] && name != "" {
		fail(pgerr.DuplicateAlias, at, "duplicate JSON_TABLE column or path name: %s", name)
	}
	t.names[name] = true
}

func (t *jsonTable) path(spec *pg.JsonTablePathSpec) plan.Expr {
	return t.giveType(t.expr(spec.String_, t.scope), jsonpath.Type)
}

// level binds a path and its columns. Its own come before those of the paths nested in it.
func (t *jsonTable) level(spec *pg.JsonTablePathSpec, columns []*pg.Node) *sqljson.Level {
	t.descend()
	defer t.ascend()
	t.claim(spec.Name, spec.NameLocation)
	level := &sqljson.Level{Path: constantPath(t.path(spec)), Index: len(t.items) / 2}
	item, number := plan.NewColumn("item", types.JSONB), plan.NewColumn("ordinality", types.Int4)
	t.items, t.volatility = append(t.items, item, number), max(t.volatility, t.variables.volatility(level.Path))
	isNumbered := false
	for _, node := range columns {
		column := node.GetJsonTableColumn()
		t.claim(column.Name, column.Location)
		switch {
		case column.Coltype == pg.JsonTableColumnType_JTC_NESTED:
		case column.Coltype != pg.JsonTableColumnType_JTC_FOR_ORDINALITY:
			t.targets = append(t.targets, target{column.Name, t.column(column, item)})
		case isNumbered:
			fail(pgerr.SyntaxError, column.Location, "only one FOR ORDINALITY column is allowed")
		default:
			t.targets, isNumbered = append(t.targets, target{column.Name, number}), true
		}
	}
	for _, node := range columns {
		if column := node.GetJsonTableColumn(); column.Coltype == pg.JsonTableColumnType_JTC_NESTED {
			level.Nested = append(level.Nested, t.level(column.Pathspec, column.Columns))
		}
	}
	return level
}

func (t *jsonTable) column(column *pg.JsonTableColumn, item plan.Expr) plan.Expr {
	var path plan.Expr = &plan.Const{Value: types.Of(jsonpath.Field(column.Name)), T: jsonpath.Type}
	if column.Pathspec != nil {
		path = t.path(column.Pathspec)
	}
	output := &pg.JsonOutput{TypeName: column.TypeName, Returning: &pg.JsonReturning{Format: column.Format}}
	result, mod := t.jsonOutput(output, nil)
	return t.jsonQuery(&pg.JsonFuncExpr{
		Op: columnOp(column, result), ColumnName: column.Name, Location: column.Location,
		OnEmpty: column.OnEmpty, OnError: column.OnError, Wrapper: column.Wrapper, Quotes: column.Quotes,
	}, jsonSearch{item, path, t.variables, result, mod}, t.scope)
}

// columnOp is JSON_VALUE unless the column's type or its clauses ask for more than a scalar.
func columnOp(column *pg.JsonTableColumn, declared *types.Type) pg.JsonExprOp {
	switch base := declared.Base(); {
	case column.Coltype == pg.JsonTableColumnType_JTC_EXISTS:
		return pg.JsonExprOp_JSON_EXISTS_OP
	case column.Coltype == pg.JsonTableColumnType_JTC_FORMATTED, isJSONType(base), base.IsArray(), base.IsComposite(),
		column.Quotes > pg.JsonQuotes_JS_QUOTES_UNSPEC, column.Wrapper > pg.JsonWrapper_JSW_UNSPEC:
		return pg.JsonExprOp_JSON_QUERY_OP
	}
	return pg.JsonExprOp_JSON_VALUE_OP
}
