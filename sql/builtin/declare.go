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
func (f Function) variadic() Function { f.Variadic = true; return f }

func (f Function) named(args ...string) Function           { f.ArgNames = args; return f }
func (f Function) defaults(values ...types.Value) Function { f.Defaults = values; return f }

// Fold makes an aggregate from a state for each group, which starts as S's zero value. step adds
// a row and must not keep args; final must leave the state as it is.
func Fold[S any](
	step func(call *Call, state *S, args []types.Value) error,
	final func(call *Call, state *S) (types.Value, error),
) Aggregate {
	return func(call *Call) Accumulator {
		values := make([]types.Value, len(call.Args))
		add := func(states []S, groups []int32, args []*types.Vector, rows types.Selection) error {
			for _, i := range rows {
				for n, arg := range args {
					values[n] = arg.Get(int(i))
				}
				if err := step(call, &states[groups[i]], values); err != nil {
					return err
				}
			}
			return nil
		}
		return &accumulator[S]{add: add, final: func(state *S) (types.Value, error) { return final(call, state) }}
	}
}

// foldBatches is Fold for the hot aggregates, which loop over typed vectors themselves.
func foldBatches[S any](
	add func(states []S, groups []int32, args []*types.Vector, rows types.Selection) error,
	final func(state *S) (types.Value, error),
) Aggregate {
	return func(*Call) Accumulator { return &accumulator[S]{add: add, final: final} }
}

type accumulator[S any] struct {
	states []S
	add    func(states []S, groups []int32, args []*types.Vector, rows types.Selection) error
	final  func(state *S) (types.Value, error)
}

func (a *accumulator[S]) Reset() { a.states = a.states[:0] }

func (a *accumulator[S]) Grow(n int) {
	a.states = append(a.states, make([]S, max(0, n-len(a.states)))...)
}

func (a *accumulator[S]) Add(groups []int32, args []*types.Vector, rows types.Selection) error {
	return a.add(a.states, groups, args, rows)
}

func (a *accumulator[S]) Result(group int) (types.Value, error) {
	return a.final(&a.states[group])
}

// pure lifts a function of one value that cannot fail.
func pure[A, R types.Native](f func(A) R) Scalar {
	return func(*Call) Kernel {
		return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
			a, r := types.Data[A](args[0]), types.Data[R](out)
			for _, i := range rows {
				r[i] = f(a[i])
			}
			return nil
		}
	}
}

// pure2 lifts a function of two values that cannot fail.
func pure2[A, B, R types.Native](f func(A, B) R) Scalar {
	return func(*Call) Kernel {
		return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
			a, b, r := types.Data[A](args[0]), types.Data[B](args[1]), types.Data[R](out)
			for _, i := range rows {
				r[i] = f(a[i], b[i])
			}
			return nil
		}
	}
}

// unchanged returns its first argument.
func unchanged(*Call) Kernel {
	return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
		out.Copy(args[0], rows)
		return nil
	}
}
