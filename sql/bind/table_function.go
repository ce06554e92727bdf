package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// tableCall is one function in FROM.
type tableCall struct {
	invocation
	// label names a lone column that the function does not name.
	label string
	// mods are those of a column definition list.
	mods []types.Mod
}

// tableFunction binds functions in FROM. Several, in ROWS FROM or unnest, run in step.
func (b *binder) tableFunction(node *pg.RangeFunction, s *scope) (plan.Node, *fromItem) {
	calls := b.tableCalls(node, s)
	first := calls[0]
	isScalar := len(calls) == 1 && len(first.columns) <= 1 && first.result.Rep != types.RepRecord
	var rows plan.Node
	var targets []target
	if len(calls) == 1 && !node.Ordinality {
		var value plan.Expr
		if rows, value = b.inlinedRows(first.invocation); rows != nil {
			targets = b.callTargets(first, []plan.Expr{value})
		}
	}
	if rows == nil {
		rows, targets = b.expandCalls(calls, node.Ordinality)
	}
	if isScalar && len(first.columns) == 0 && node.Alias != nil {
		targets[0].name = node.Alias.Aliasname
	}
	result := b.projectTargets(rows, targets)
	item := newItem(first.label, result.columns).rename(node.Alias)
	item.scalar = isScalar && !node.Ordinality
	b.renamer.functionAlias(node.Alias, item)
	if len(calls) == 1 && !node.Ordinality && first.result.Base().IsComposite() &&
		len(targets) == len(first.result.Fields) {
		item.row, item.rowType = exprsOf(result.columns), first.result.Base()
	}
	return result.node, item
}

func (b *binder) tableCalls(node *pg.RangeFunction, s *scope) (calls []tableCall) {
	for _, entry := range node.Functions {
		pair := entry.GetList().Items
		definitions := pair[1].GetList().GetItems()
		if len(definitions) > 0 && len(node.Coldeflist) > 0 {
			fail(pgerr.SyntaxError, nowhere, "multiple column definition lists are not allowed for the same function")
		}
		for _, written := range splitUnnest(pair[0]) {
			call := tableCall{invocation: b.functionInFrom(written, s), label: Label(written)}
			b.defineColumns(&call, slices.Concat(node.Coldeflist, definitions), location(written))
			calls = append(calls, call)
		}
	}
	if len(node.Coldeflist) > 0 && (len(calls) > 1 || node.Ordinality) {
		fail(pgerr.SyntaxError, nowhere,
			"WITH ORDINALITY or several functions cannot be used with a column definition list")
	}
	return calls
}

func (b *binder) expandCalls(calls []tableCall, withOrdinality bool) (_ plan.Node, targets []target) {
	expand := &plan.Expand{Input: plan.OneRow()}
	for _, call := range calls {
		var set plan.SetCall
		if call.function.Rows != nil {
			set = b.setCall(call.invocation)
		} else {
			set = plan.SetCall{Func: onlyRow, Args: call.args}
			if call.function != asValue {
				set.Args = []plan.Expr{b.callValue(call.invocation)}
			}
			set.Columns = []*plan.Column{b.columnFor("", set.Args[0])}
		}
		expand.Calls, targets = append(expand.Calls, set), append(targets, b.callTargets(call, exprsOf(set.Columns))...)
	}
	if withOrdinality {
		expand.Ordinality = plan.NewColumn("ordinality", types.Int8)
		targets = append(targets, target{"ordinality", expand.Ordinality})
	}
	return expand, targets
}

// callTargets names what a function yields, and spreads a row value over columns.
func (b *binder) callTargets(call tableCall, values []plan.Expr) (targets []target) {
	row := values[0]
	isSpread := call.function.ID == 0 && call.function.Rows != nil && len(call.columns) > 0
	if !isSpread && row.Type().Rep == types.RepRecord && b.fieldsOf(row) != nil {
		fields := b.rowFieldsOf(row, nowhere)
		values = mapped(fields, func(f field) plan.Expr { return f.expr })
		call.columns = mapped(fields, func(f field) types.Field { return types.Field{Name: f.name} })
	}
	if len(call.columns) == 0 {
		return []target{{call.label, row}}
	}
	for i, value := range values {
		if call.mods != nil {
			value = b.coerce(value, value.Type(), call.mods[i], builtin.Assignment)
		}
		targets = append(targets, target{call.columns[i].Name, value})
	}
	return targets
}

// defineColumns applies a column definition list, as in json_to_record(j) AS r(a int).
func (b *binder) defineColumns(call *tableCall, definitions []*pg.Node, at int32) {
	defined := *call.function
	isOpen := call.result == types.Row && (defined.WithColumns != nil || defined.ID != 0 && len(call.columns) == 0)
	switch {
	case len(definitions) == 0 && !isOpen:
		return
	case len(definitions) == 0:
		fail(pgerr.SyntaxError, at, "a column definition list is required for functions returning \"record\"")
	case !isOpen && call.result == types.Row && len(call.columns) == 0:
		panic(unsupported(at, "a column definition list for %s", call.label))
	case !isOpen:
		fail(pgerr.SyntaxError, at, "a column definition list is only allowed for functions returning \"record\"")
	}
	defined.Columns = nil
	for _, definition := range definitions {
		name := definition.GetColumnDef().Colname
		if slices.ContainsFunc(defined.Columns, func(f types.Field) bool { return f.Name == name }) {
			fail(pgerr.DuplicateColumn, at, "column name \"%s\" specified more than once", name)
		}
		t, mod := b.typeName(definition.GetColumnDef().TypeName)
		defined.Columns, call.mods = append(defined.Columns, types.Field{Name: name, Type: t}), append(call.mods, mod)
	}
	switch {
	case defined.WithColumns != nil:
		defined.Rows, call.mods = defined.WithColumns(defined.Columns, call.mods), nil
	case defined.Rows != nil:
		defined.Rows = builtin.HostedRows(&defined)
	default:
		defined.Scalar = builtin.HostedScalar(&defined)
	}
	call.function, call.columns = &defined, defined.Columns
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

// asValue stands for any expression in FROM but the call of a set-returning or user's function. That expression
// is its argument.
var asValue = &builtin.Function{}

func (b *binder) functionInFrom(node *pg.Node, s *scope) invocation {
	call := node.GetFuncCall()
	if call != nil && call.Over == nil && slices.ContainsFunc(b.overloads(words(call.Funcname)),
		func(f *builtin.Function) bool {
			return f.Rows != nil || f.WithColumns != nil || f.ID != 0 && f.Aggregate == nil
		}) {
		args, names := b.arguments(call, s)
		resolved := b.resolveCall(call, args, names, "function")
		requirePlainCall(call, resolved)
		if resolved.function.Aggregate == nil {
			b.noteFunction(call, resolved.function)
			return resolved
		}
	}
	value := b.known(b.expr(node, s))
	return invocation{function: asValue, args: []plan.Expr{value}, result: value.Type()}
}
