package builtin

import "github.com/freshetdb/freshet/sql/types"

// Unary lifts a function of one value to vectors.
func Unary[A, R types.Native](f func(A) (R, error)) Scalar {
	return func(*Call) Kernel {
		return func(args []*types.Vector, rows types.Selection, out *types.Vector) (err error) {
			a, r := types.Data[A](args[0]), types.Data[R](out)
			for _, i := range rows {
				if r[i], err = f(a[i]); err != nil {
					return err
				}
			}
			return nil
		}
	}
}

// Binary lifts a function of two values to vectors.
func Binary[A, B, R types.Native](f func(A, B) (R, error)) Scalar {
	return func(*Call) Kernel {
		return func(args []*types.Vector, rows types.Selection, out *types.Vector) (err error) {
			a, b, r := types.Data[A](args[0]), types.Data[B](args[1]), types.Data[R](out)
			for _, i := range rows {
				if r[i], err = f(a[i], b[i]); err != nil {
					return err
				}
			}
			return nil
		}
	}
}

// Ternary lifts a function of three values to vectors.
func Ternary[A, B, C, R types.Native](f func(A, B, C) (R, error)) Scalar {
	return func(*Call) Kernel {
		return func(args []*types.Vector, rows types.Selection, out *types.Vector) (err error) {
			a, b, c, r := types.Data[A](args[0]), types.Data[B](args[1]), types.Data[C](args[2]), types.Data[R](out)
			for _, i := range rows {
				if r[i], err = f(a[i], b[i], c[i]); err != nil {
					return err
				}
			}
			return nil
		}
	}
}

// PerCall builds an implementation anew for each call site, for one that needs the session, the
// resolved types or a cache of its own.
func PerCall(build func(call *Call) Scalar) Scalar {
	return func(call *Call) Kernel { return build(call)(call) }
}

// OnValues lifts a function that is polymorphic, variadic, or may take or return NULL. It must
// not keep args, which is reused.
func OnValues(f func(call *Call, args []types.Value) (types.Value, error)) Scalar {
	return func(call *Call) Kernel {
		values := make([]types.Value, len(call.Args))
		return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
			for _, i := range rows {
				for n, arg := range args {
					arg.GetInto(&values[n], int(i))
				}
				result, err := f(call, values)
				if err != nil {
					return err
				}
				out.Set(int(i), result)
			}
			return nil
		}
	}
}

// Listed yields rows that are already computed.
func Listed(rows [][]types.Value) Generator {
	return func(out []*types.Vector, limit int) (int, error) {
		n := min(limit, len(rows))
		for _, row := range rows[:n] {
			for column, value := range row {
				out[column].Append(value)
			}
		}
		rows = rows[n:]
		return n, nil
	}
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

// optionalArg reads an argument that shorter overloads leave out.
func optionalArg[T types.Native](args []types.Value, i int, fallback T) T {
	if i < len(args) {
		return types.As[T](args[i])
	}
	return fallback
}

// valueIf boxes a result that is NULL unless it is defined.
func valueIf[T types.Native](defined bool, x T) types.Value {
	if !defined {
		return types.Null
	}
	return types.Of(x)
}

// outcome is valueIf for a result that can only be computed when it is defined.
func outcome[T types.Native](defined bool, compute func() (T, error)) (types.Value, error) {
	if !defined {
		return types.Null, nil
	}
	result, err := compute()
	return types.Of(result), err
}
