package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// tableFunction binds functions in FROM. Several, in ROWS FROM or unnest, run in step.
func (b *binder) tableFunction(node *pg.RangeFunction, s *scope) (plan.Node, *fromItem) {
	expand := &plan.Expand{Input: plan.OneRow()}
	var targets []target
	isScalar := false
	for _, entry := range node.Functions {
		pair := entry.GetList().Items
		definitions := slices.Concat(node.Coldeflist, pair[1].GetList().GetItems())
		for _, call := range splitUnnest(pair[0]) {
			set := b.defineColumns(b.functionRows(call, s), definitions, location(call))
			expand.Calls, targets = append(expand.Calls, set), append(targets, b.functionTargets(set)...)
			isScalar = len(expand.Calls) == 1 && len(set.Columns) == 1 && set.Columns[0].T.Rep != types.RepRecord &&
				len(definitions) == 0
		}
	}
	// A function that names no result column lends it its own name, or the alias.
	if isScalar && len(expand.Calls[0].Func.Columns) == 0 && node.Alias != nil {
		targets[0].name = node.Alias.Aliasname
	}
	if node.Ordinality {
		expand.Ordinality = plan.NewColumn("ordinality", types.Int8)
		targets = append(targets, target{"ordinality", expand.Ordinality})
	}
	result := b.projectTargets(expand, targets)
	item := newItem(Label(node.Functions[0].GetList().Items[0]), result.columns).rename(node.Alias)
	item.scalar = isScalar && !node.Ordinality
	if first := expand.Calls[0].Columns; len(expand.Calls) == 1 && len(first) == 1 && !node.Ordinality &&
		first[0].T.Base().IsComposite() {
		item.row, item.rowType = exprsOf(result.columns), first[0].T.Base()
	}
	return result.node, item
}

// defineColumns applies a column definition list, as in json_to_record(j) AS r(a int).
func (b *binder) defineColumns(set plan.SetCall, definitions []*pg.Node, at int32) plan.SetCall {
	switch {
	case len(definitions) == 0 && set.Func.WithColumns == nil:
		return set
	case len(definitions) == 0:
		fail(pgerr.SyntaxError, at, "a column definition list is required for functions returning \"record\"")
	case set.Func.WithColumns == nil:
		fail(pgerr.SyntaxError, at, "a column definition list is only allowed for functions returning \"record\"")
	}
	defined := *set.Func
	var mods []types.Mod
	set.Func, set.Columns = &defined, nil
	for _, definition := range definitions {
		name := definition.GetColumnDef().Colname
		if slices.ContainsFunc(defined.Columns, func(f types.Field) bool { return f.Name == name }) {
			fail(pgerr.DuplicateColumn, at, "column name \"%s\" specified more than once", name)
		}
		t, mod := b.typeName(definition.GetColumnDef().TypeName)
		defined.Columns, mods = append(defined.Columns, types.Field{Name: name, Type: t}), append(mods, mod)
		set.Columns = append(set.Columns, plan.NewColumn(name, t))
	}
	defined.Rows = defined.WithColumns(defined.Columns, mods)
	return set
}

// splitUnnest reads unnest(a, b) as unnest(a) and unnest(b).
func splitUnnest(node *pg.Node) []*pg.Node {
	call := node.GetFuncCall()
	if lastWord(call.GetFuncname()) != "unnest" || len(call.Args) < 2 {
		return []*pg.Node{node}
	}
	return mapped(call.Args, func(arg *pg.Node) *pg.Node {
		return pg.MakeFuncCallNode(call.Funcname, []*pg.Node{arg}, call.Location)
	})
}

// onlyRow makes a set of a single value.
var onlyRow = &builtin.Function{
	Name: "values", Args: []*types.Type{types.AnyElement}, Result: types.AnyElement, SeesNull: true,
	Rows: func(_ *builtin.Call, args []types.Value) (builtin.Generator, error) {
		return builtin.Listed([][]types.Value{{args[0]}}), nil
	},
}

func (b *binder) functionRows(node *pg.Node, s *scope) plan.SetCall {
	call := node.GetFuncCall()
	if call != nil && slices.ContainsFunc(b.overloads(words(call.Funcname)),
		func(f *builtin.Function) bool { return f.Rows != nil }) {
		args, names := b.arguments(call, s)
		resolved := b.resolve(words(call.Funcname), args, names, call.Location)
		requirePlainCall(call, resolved)
		if resolved.function.Rows != nil {
			b.noteFunction(call, resolved.function)
			return b.setCall(resolved)
		}
	}
	value := b.known(b.expr(node, s))
	return plan.SetCall{
		Func: onlyRow, Args: []plan.Expr{value}, Columns: []*plan.Column{b.columnFor(Label(node), value)},
	}
}

// functionTargets spreads a function's row value over columns.
func (b *binder) functionTargets(set plan.SetCall) (targets []target) {
	if row := set.Columns[0]; len(set.Columns) == 1 && row.T.Rep == types.RepRecord && b.fieldsOf(row) != nil {
		for i, f := range b.fieldsOf(row) {
			targets = append(targets, target{f.Name, fieldOf(row, i, f.Type)})
		}
		return targets
	}
	return mapped(set.Columns, func(column *plan.Column) target { return target{column.Name, column} })
}
