package bind

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

func (b *binder) funcCall(node *pg.FuncCall, s *scope) plan.Expr {
	overloads := b.overloads(words(node.Funcname))
	switch {
	case node.Over != nil:
		return b.windowCall(node, s)
	case b.isAggregateCall(node, overloads, s):
		return b.aggregateCall(node, s)
	}
	args, names := b.arguments(node, s)
	if node.FuncVariadic && !slices.ContainsFunc(overloads, isRoutine) {
		return b.variadicCall(node, args)
	}
	if e := b.typeFunction(node, overloads, args); e != nil {
		return e
	}
	call := b.resolveCall(node, args, names, "function")
	requirePlainCall(node, call)
	b.noteFunction(node, call.function)
	if call.function.Rows != nil {
		return b.setReturning(call, s, node.Location)
	}
	return b.callValue(call)
}

func isAggregate(f *builtin.Function) bool { return f.Aggregate != nil }

func isRoutine(f *builtin.Function) bool { return f.ID != 0 }

// isAggregateCall must bind the arguments, to no effect, where users have given a name to both kinds of function.
func (b *binder) isAggregateCall(node *pg.FuncCall, overloads []*builtin.Function, s *scope) bool {
	mayBe := slices.ContainsFunc(overloads, isAggregate)
	if !mayBe || node.AggWithinGroup || !slices.ContainsFunc(overloads, isRoutine) ||
		!slices.ContainsFunc(overloads, func(f *builtin.Function) bool { return !isAggregate(f) }) {
		return mayBe
	}
	args, names := b.arguments(proto.CloneOf(node), s)
	return isAggregate(b.resolveCall(node, args, names, "function").function)
}

func requirePlainCall(node *pg.FuncCall, call invocation) {
	name := call.function.Name
	switch {
	case call.function.Procedure:
		panic(problem(pgerr.WrongObjectType, node.Location, "%s is a procedure", name).
			hint("To call a procedure, use CALL."))
	case call.function.Window != nil:
		fail(pgerr.WrongObjectType, node.Location, "window function %s requires an OVER clause", name)
	case node.AggStar || node.AggDistinct || node.AggFilter != nil || len(node.AggOrder) > 0:
		fail(pgerr.WrongObjectType, node.Location,
			"*, DISTINCT, ORDER BY or FILTER specified, but %s is not an aggregate function", name)
	}
}

// arguments binds a call's arguments, and gives the names of the trailing ones that have names.
func (b *binder) arguments(node *pg.FuncCall, s *scope) (args []plan.Expr, names []string) {
	if node.FuncVariadic && !slices.ContainsFunc(b.overloads(words(node.Funcname)),
		func(f *builtin.Function) bool { return f.Scalar != nil || isRoutine(f) }) {
		panic(unsupported(node.Location, "VARIADIC in a call of %s", lastWord(node.Funcname)))
	}
	for _, arg := range node.Args {
		if named := arg.GetNamedArgExpr(); named != nil {
			if slices.Contains(names, named.Name) {
				fail(pgerr.SyntaxError, named.Location, "argument name \"%s\" used more than once", named.Name)
			}
			names, arg = append(names, named.Name), named.Arg
		} else if len(names) > 0 {
			fail(pgerr.SyntaxError, location(arg), "positional argument cannot follow named argument")
		}
		value := b.expr(arg, s)
		// JDBC sends a void parameter to stand for the result of {? = call f(?)}.
		if _, isParam := value.(*plan.Param); !isParam || value.Type() != types.Void || len(names) > 0 {
			args = append(args, value)
		}
	}
	return args, names
}

// typeFunction binds the calls that are about types: pg_typeof(x), a cast written as date(x),
// and a field written as name(row).
func (b *binder) typeFunction(node *pg.FuncCall, overloads []*builtin.Function, args []plan.Expr) plan.Expr {
	if len(args) != 1 {
		return nil
	}
	name := words(node.Funcname)
	if len(name) == 1 && args[0].Type().Rep == types.RepRecord && !slices.ContainsFunc(overloads, takesOnly(args[0])) {
		if e := b.findField(args[0], node.Funcname[0].GetString_()); e != nil {
			return e
		}
	}
	if last(name) == "pg_collation_for" {
		return b.collationName(args[0], node.Location)
	}
	if last(name) == "pg_typeof" {
		if _, isParam := args[0].(*plan.Param); isParam {
			args[0] = b.known(args[0])
		}
		return &plan.Const{Value: types.Int(args[0].Type().OID), T: types.Regtype}
	}
	declared := slices.ContainsFunc(overloads, func(f *builtin.Function) bool {
		return len(f.Args) == 1 && f.Args[0] == args[0].Type()
	})
	t := types.ByName(last(name))
	switch {
	case declared:
		return nil
	case types.InExtension(last(name)) != nil:
		t = b.findType(name, node.Location)
	case len(name) > 1 && name[0] != "pg_catalog":
		return nil
	}
	if t != nil && t.Name == last(name) {
		if args[0].Type().Rep == types.RepRecord && t.Category == types.CategoryString {
			return nil // or else a row would seem to have a field called name or text
		}
		return b.coerce(args[0], t, types.NoMod, builtin.Explicit)
	}
	return nil
}

func (b *binder) resolve(name []string, args []plan.Expr, names []string, at int32) invocation {
	return b.resolveAmong(b.overloads(name), name, args, names, "function", at)
}

// resolveCall is resolve for a call as it is written, which may say VARIADIC.
func (b *binder) resolveCall(node *pg.FuncCall, args []plan.Expr, names []string, noun string) invocation {
	name := words(node.Funcname)
	overloads := b.overloads(name)
	if node.FuncVariadic {
		overloads = ungathered(slices.DeleteFunc(slices.Clone(overloads), func(f *builtin.Function) bool {
			return f.Variadic && !isRoutine(f)
		}))
	}
	return b.resolveAmong(overloads, name, args, names, noun, node.Location)
}

// ungathered has each VARIADIC parameter of a routine take an array, as any other would.
func ungathered(overloads []*builtin.Function) []*builtin.Function {
	return mapped(overloads, func(f *builtin.Function) *builtin.Function {
		if isRoutine(f) {
			f.Variadic = false // each look-up makes its own declarations
		}
		return f
	})
}

func signatureOf(name []string, args []plan.Expr) string {
	return fmt.Sprintf("%s(%s)", strings.Join(name, "."),
		strings.Join(mapped(args, func(e plan.Expr) string { return e.Type().Display }), ", "))
}

func (b *binder) resolveAmong(
	overloads []*builtin.Function, name []string, args []plan.Expr, names []string, noun string, at int32,
) invocation {
	var candidates []candidate
	for _, function := range overloads {
		if c, fits := fit(function, len(args), names); fits {
			candidates = append(candidates, c)
		}
	}
	if slices.ContainsFunc(overloads, isRoutine) {
		candidates = withoutHidden(candidates)
	}
	chosen := choose(candidates, typesOf(args))
	switch {
	case len(chosen) != 1 || chosen[0].ambiguous:
	case isRoutine(chosen[0].function):
		return b.invokeRoutine(chosen[0], args, at)
	default:
		return b.invoke(chosen[0], args, at)
	}
	isUnbuilt := b.extensionLacks(name) || len(names) == 0 && postgresAccepts("function", name, typesOf(args)) ||
		len(names) > 0 && len(candidates) == 0 && postgresAcceptsNamed(name, names)
	signature := noun + " " + signatureOf(name, args)
	if len(chosen) == 0 && isUnbuilt {
		panic(unsupported(at, "%s", signature))
	}
	if len(chosen) == 0 {
		panic(problem(pgerr.UndefinedFunction, at, "%s does not exist", signature).
			hint("No function matches the given name and argument types. You might need to add explicit type casts."))
	}
	panic(problem(pgerr.AmbiguousFunction, at, "%s is not unique", signature).
		hint("Could not choose a best candidate function. You might need to add explicit type casts."))
}

// callBuiltin calls a scalar function on which some piece of syntax rests.
func (b *binder) callBuiltin(name string, at int32, args ...plan.Expr) plan.Expr {
	return b.resolve([]string{"pg_catalog", name}, args, nil, at).expr()
}

// setCall gives a set-returning call its columns.
func (b *binder) setCall(call invocation) plan.SetCall {
	set := plan.SetCall{Func: call.function, Args: call.args}
	if isRoutine(call.function) { // which yields a row as one value
		set.Columns = []*plan.Column{b.columnFor(call.function.Name, call.expr())}
		return set
	}
	fields := call.columns
	if len(fields) == 0 && call.result == types.Row && b.fieldsAmong(call.args) != nil {
		column := plan.NewColumn(call.function.Name, types.Row)
		b.rowFields[column], set.Columns = b.fieldsAmong(call.args), []*plan.Column{column}
		return set
	}
	if len(fields) == 0 {
		fields = []types.Field{{Name: call.function.Name, Type: call.result}}
	}
	set.Columns = mapped(fields, func(f types.Field) *plan.Column { return resultColumn(f.Name, f.Type, call.args) })
	return set
}

// setReturning binds a set-returning call in a select list. It runs after those in its arguments,
// and in step with the others of its depth.
func (b *binder) setReturning(call invocation, s *scope, at int32) plan.Expr {
	if s.permits&permitSets == 0 {
		fail(pgerr.FeatureNotSupported, at, "set-returning functions are not allowed in %s", s.clause)
	}
	level, uses, depth := s.level, plan.Uses(call.args...), 0
	for i, calls := range level.sets {
		if slices.ContainsFunc(calls, func(c plan.SetCall) bool { return uses.Meets(plan.SetOf(c.Columns...)) }) {
			depth = i + 1
		}
	}
	if depth == len(level.sets) {
		level.sets = append(level.sets, nil)
	}
	index := slices.IndexFunc(level.sets[depth], func(c plan.SetCall) bool {
		return sameFunction(c.Func, call.function) && sameExprs(c.Args, call.args)
	})
	if index < 0 {
		index = len(level.sets[depth])
		level.sets[depth] = append(level.sets[depth], b.setCall(call))
	}
	columns := level.sets[depth][index].Columns
	if len(columns) == 1 {
		return columns[0]
	}
	return &plan.MakeRow{Fields: call.columns, Args: exprsOf(columns)}
}

func sameExprs(a, b []plan.Expr) bool { return slices.EqualFunc(a, b, plan.Equal) }
