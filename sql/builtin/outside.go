package builtin

import "github.com/freshetdb/freshet/sql/types"

// This file is how another package, such as a type's, declares functions as this one's families do.

// Register adds functions, operators, casts and aggregates to every [Library]. It is for a package's init.
func Register(families ...[]Function) { register(families...) }

// Fn declares a scalar function or an operator: immutable, and NULL if any argument is.
func Fn(name string, result *types.Type, scalar Scalar, args ...*types.Type) Function {
	return fn(name, result, scalar, args...)
}

// RowsFn declares a set-returning function.
func RowsFn(name string, result *types.Type, rows RowSource, args ...*types.Type) Function {
	return rowsFn(name, result, rows, args...)
}

// AggregateFn declares an aggregate that skips the rows with a NULL argument.
func AggregateFn(name string, result *types.Type, aggregate Aggregate, args ...*types.Type) Function {
	return aggregateFn(name, result, aggregate, args...)
}

// CastFn declares a cast, which can also be called by the name of its result. A nil scalar leaves the value as it is.
func CastFn(from, to *types.Type, context CastContext, scalar Scalar) Function {
	return castFn(from, to, context, scalar)
}

// Pure lifts a function of one value that cannot fail.
func Pure[A, R types.Native](f func(A) R) Scalar { return pure(f) }

// Pure2 lifts a function of two values that cannot fail.
func Pure2[A, B, R types.Native](f func(A, B) R) Scalar { return pure2(f) }

// Reduce makes an aggregate that starts with a group's first value and combines it with each of the others, in any
// grouping.
func Reduce[T types.Native](combine func(kept, next T) T) Aggregate { return reduce(combine) }

// With gives the function a volatility.
func (f Function) With(volatility Volatility) Function { f.Volatility = volatility; return f }

// CalledOnNull passes NULL arguments to the implementation.
func (f Function) CalledOnNull() Function { return f.seesNull() }
