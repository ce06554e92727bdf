package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// variadicCall binds f(..., VARIADIC array), whose number of arguments is known only row by row.
func (b *binder) variadicCall(node *pg.FuncCall, args []plan.Expr) plan.Expr {
	fixed, array := args[:len(args)-1], last(args)
	if array.Type() == types.Unknown {
		array = b.giveType(array, types.Text.Array)
	}
	if array.Type().Elem == nil {
		fail(pgerr.DatatypeMismatch, location(last(node.Args)), "VARIADIC argument must be an array")
	}
	call := b.resolve(words(node.Funcname), append(slices.Clip(fixed), plan.Null(array.Type().Elem)), nil, node.Location)
	if !call.function.Variadic && call.function.ID != 0 {
		panic(problem(pgerr.UndefinedFunction, node.Location, "function %s does not exist",
			signatureOf(words(node.Funcname), args)))
	}
	if !call.function.Variadic || call.function.Scalar == nil {
		panic(unsupported(node.Location, "VARIADIC in a call of %s", call.function.Name))
	}
	b.noteFunction(node, call.function)
	spreading := *call.function
	spreading.Scalar, spreading.SeesNull = builtin.OnValues(spread(call.function)), true
	call.function, call.args[len(fixed)] = &spreading, b.cast(array, arrayOf(last(call.args).Type(), node.Location),
		types.NoMod, node.Location)
	return call.expr()
}

// spread calls a function with the elements of its last argument in that argument's place.
func spread(function *builtin.Function) func(*builtin.Call, []types.Value) (types.Value, error) {
	return func(call *builtin.Call, args []types.Value) (types.Value, error) {
		fixed, array := len(args)-1, types.As[*types.Array](last(args))
		if array == nil && function.Name != "format" { // which alone takes NULL for no arguments
			return types.Null, nil
		}
		array = cmp.Or(array, &types.Array{})
		values := slices.Concat(args[:fixed], array.Values)
		if !function.SeesNull && slices.ContainsFunc(values, types.Value.IsNull) {
			return types.Null, nil
		}
		inner := *call
		inner.Args = slices.Concat(call.Args[:fixed], slices.Repeat([]*types.Type{array.Elem}, len(array.Values)))
		vectors, out := mapped(inner.Args, types.NewVector), types.NewVector(call.Result)
		for i, value := range values {
			vectors[i].Append(value)
		}
		out.Reset(1)
		err := function.Scalar(&inner)(vectors, types.All(1), out)
		return out.Get(0), err
	}
}
