package bind

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// overloads lists the functions that a name may mean. Of two with one signature, the earlier hides the later.
func (b *binder) overloads(name []string) []*builtin.Function {
	builtIn := b.session.Functions().Lookup(strings.Join(name[:len(name)-1], "."), last(name))
	if more := b.extensionFunctions(name); more != nil {
		builtIn = slices.Concat(builtIn, more)
	}
	if len(builtIn) == 0 {
		builtIn = b.rangeConstructors(name)
	}
	routines := b.routines(name)
	if len(routines) == 0 {
		return builtIn
	}
	declared, ahead := mapped(routines, b.declaration), len(routines)
	if !b.stored { // where a text has recorded a routine, that is the one that it chose
		path := b.session.Path().Schemas
		after := path[slices.Index(path, catalog.PgCatalog):]
		isAfter := func(r *catalog.Routine) bool { return slices.Contains(after, r.Parent) }
		if i := slices.IndexFunc(routines, isAfter); i >= 0 {
			ahead = i
		}
	}
	return slices.Concat(declared[:ahead], builtIn, declared[ahead:])
}

// routines are the users' own of a name. Stored text sees only those that it called when it was written.
func (b *binder) routines(name []string) (found []*catalog.Routine) {
	current := b.session.Catalog()
	if !b.stored {
		found, err := current.FindRoutines(b.session.Path(), name)
		if pgerr.Is(err, pgerr.InsufficientPrivilege) {
			check(err, nowhere)
		}
		return found
	}
	for _, meant := range b.frozen {
		if meant.IsFunction && slices.Equal(meant.Written, name) && current.Routine(meant.ID) != nil {
			found = append(found, current.Routine(meant.ID))
		}
	}
	return found
}

func (b *binder) declaration(routine *catalog.Routine) *builtin.Function {
	function, err := b.session.Catalog().Declaration(routine)
	check(err, nowhere)
	return function
}

// noteFunction records a call in the text that is being stored or rendered.
func (b *binder) noteFunction(node *pg.FuncCall, function *builtin.Function) {
	if isUsersConstructor(function) {
		b.noteConstructor(node, function.Result)
		return
	}
	if function.ID != 0 {
		b.mentions.add(catalog.FrozenName{Written: words(node.Funcname), IsFunction: true, ID: function.ID})
	}
	b.noteExtension(function, words(node.Funcname))
	b.renamer.function(node, function)
}

// sameFunction holds for two calls of a routine too, though each has a copy of its declaration.
func sameFunction(a, b *builtin.Function) bool {
	return a == b || a.ID != 0 && a.ID == b.ID || a.Letters != nil && a.IsNamedLike(b)
}

// VariadicElement is the type of the values that a routine's VARIADIC parameter gathers.
func VariadicElement(array *types.Type) *types.Type {
	switch array {
	case types.AnyArray:
		return types.AnyElement
	case types.AnyCompatibleArray:
		return types.AnyCompatible
	}
	return cmp.Or(array.Elem, array)
}

// withoutHidden settles, among candidates that want the same types, which one a call means: the one earlier on
// the path, and in one schema the one that gathers no arguments. Any other tie is ambiguous.
func withoutHidden(candidates []candidate) (kept []candidate) {
	for _, c := range candidates {
		twin := lists.First(kept, func(earlier candidate) bool { return slices.Equal(earlier.wants, c.wants) })
		switch {
		case twin == nil:
			kept = append(kept, c)
		case c.function.ID == 0 || twin.function.ID == 0 || twin.function.Schema != c.function.Schema:
		case twin.gathers && !c.gathers:
			*twin = c
		case twin.gathers == c.gathers:
			twin.ambiguous = true
		}
	}
	return kept
}

// invokeRoutine is invoke for a user's routine. The call gets a copy of the declaration in which no type is
// polymorphic, so that running it needs nothing else.
func (b *binder) invokeRoutine(c candidate, args []plan.Expr, at int32) invocation {
	routine, function := b.session.Catalog().Routine(c.function.ID), *c.function
	if !b.neverRuns { // even a view's functions run as whoever reads it
		check(b.session.Catalog().Authorize(b.session.Role(), routine, catalog.Execute), nowhere)
	}
	wants, values := b.withDefaults(c, args)
	p, consistent := b.polymorphism(wants, typesOf(values))
	if !consistent {
		fail(pgerr.DatatypeMismatch, at, "the defaults of %s do not agree with its arguments", function.Name)
	}
	for i, want := range wants {
		if want == types.Any {
			values[i] = b.known(values[i])
		} else if want != types.Row || values[i].Type().Rep != types.RepRecord {
			values[i] = b.implicitly(values[i], p.resolve(want, at))
		}
	}
	if fixed := len(function.Args) - 1; c.gathers {
		array := makeArray(p.resolve(function.Args[fixed], at), slices.Clone(values[fixed:]))
		values = append(values[:fixed], array)
	}
	function.Args, function.Result = typesOf(values), p.resolve(function.Result, at)
	function.Columns = p.resolveFields(function.Columns, at)
	if function.Result.Rep == types.RepRecord && c.function.Result != types.Row {
		function.Columns = nil // the name of a lone output gives way to its fields
	}
	switch {
	case routine.Aggregate != nil:
		b.fold(&function, routine.Aggregate, p, at)
	case routine.Set:
		function.Rows = builtin.HostedRows(&function)
	default:
		function.Scalar = builtin.HostedScalar(&function)
	}
	return invocation{function: &function, args: values, result: function.Result, columns: function.Columns}
}

// withDefaults puts a call's arguments in the order of the declaration, and fills the gaps.
func (b *binder) withDefaults(c candidate, args []plan.Expr) (wants []*types.Type, values []plan.Expr) {
	if c.gathers {
		return c.wants, slices.Clone(args)
	}
	values = make([]plan.Expr, len(c.function.Args))
	for i, arg := range args {
		values[c.slot(i)] = arg
	}
	for slot, value := range values {
		if value == nil {
			values[slot] = b.parameterDefault(c.function, slot, c.function.Args[slot])
		}
	}
	return c.function.Args, values
}

// callProcedure binds CALL. A user's procedure may commit, so its plan only computes the arguments.
func (b *binder) callProcedure(node *pg.FuncCall) output {
	args, names := b.arguments(node, newScope(nil).in("CALL arguments", forbidSubqueries))
	call := b.resolveCall(node, args, names, "procedure")
	switch {
	case !call.function.Procedure:
		panic(problem(pgerr.WrongObjectType, node.Location, "%s is not a procedure", call.function.Name).
			hint("To call a function, use SELECT."))
	case call.function.ID == 0:
		set := b.setCall(call)
		b.writes = call.function.Volatility == builtin.Volatile
		return output{node: &plan.Expand{Input: plan.OneRow(), Calls: []plan.SetCall{set}}, columns: set.Columns}
	}
	b.procedure = call.expr()
	values, result := slices.Clone(call.args), output{}
	for i, param := range b.session.Catalog().Routine(call.function.ID).Params {
		if !param.IsInput() {
			values[i] = plan.Null(values[i].Type())
		}
	}
	for _, column := range call.columns {
		result.columns = append(result.columns, plan.NewColumn(column.Name, column.Type))
	}
	columns := mapped(values, func(e plan.Expr) *plan.Column { return b.columnFor("", e) })
	result.node = project(plan.OneRow(), columns, values)
	return result
}
