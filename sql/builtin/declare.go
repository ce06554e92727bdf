package builtin

import "github.com/freshetdb/freshet/sql/types"

// fn declares a scalar function or an operator: immutable, and NULL if any argument is.
func fn(name string, result *types.Type, scalar Scalar, args ...*types.Type) Function {
	return Function{Name: name, Args: args, Result: result, Scalar: scalar}
}

// rowsFn declares a set-returning function.
func rowsFn(name string, result *types.Type, rows RowSource, args ...*types.Type) Function {
	return Function{Name: name, Args: args, Result: result, Rows: rows}
}

// aggregateFn declares an aggregate that skips the rows with a NULL argument.
func aggregateFn(name string, result *types.Type, aggregate Aggregate, args ...*types.Type) Function {
	return Function{Name: name, Args: args, Result: result, Aggregate: aggregate}
}

// castFn declares a cast, which can also be called by the name of its result. A nil scalar leaves
// the value as it is.
func castFn(from, to *types.Type, context CastContext, scalar Scalar) Function {
	return Function{Name: to.Name, Args: []*types.Type{from}, Result: to, Cast: context, Scalar: scalar}
}

func (f Function) isRelabel() bool { return f.Cast != 0 && f.Scalar == nil }

func (f Function) zoned() Function    { f.Volatility = Zoned; return f }
func (f Function) stable() Function   { f.Volatility = Stable; return f }
func (f Function) volatile() Function { f.Volatility = Volatile; return f }
func (f Function) seesNull() Function { f.SeesNull = true; return f }
func (f Function) costly() Function   { f.Costly = true; return f }
func (f Function) variadic() Function { f.Variadic = true; return f }

func (f Function) named(args ...string) Function           { f.ArgNames = args; return f }
func (f Function) defaults(values ...types.Value) Function { f.Defaults = values; return f }
