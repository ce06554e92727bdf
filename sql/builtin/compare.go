package builtin

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

func init() { register(comparisonOperators(), choiceFunctions) }

var comparisonSymbols = [...]string{
	Equal: "=", NotEqual: "<>", Less: "<", LessOrEqual: "<=", Greater: ">", GreaterOrEqual: ">=",
}

// String is the operator's symbol.
func (op Comparison) String() string { return comparisonSymbols[op] }

// Holds reports whether the comparison is true of two values that are in this order.
func (op Comparison) Holds(order int) bool {
	switch op {
	case Equal:
		return order == 0
	case NotEqual:
		return order != 0
	case Less:
		return order < 0
	case LessOrEqual:
		return order <= 0
	case Greater:
		return order > 0
	default:
		return order >= 0
	}
}

// Comparer returns a comparison of two values of one type, or nil if the type has no order.
func Comparer(op Comparison, t *types.Type) *Function {
	if !t.Ordered() {
		return nil
	}
	return new(comparisonOperator(op, t, t))
}

func comparisonOperator(op Comparison, left, right *types.Type) Function {
	function := fn(op.String(), types.Bool, comparing(op), left, right)
	function.Comparison = op
	return function
}

// Comparisons declares the six ordering operators for each pair of types that have the same keys.
func Comparisons(family ...*types.Type) (operators []Function) {
	for left, right := range pairs(family) {
		for op := Equal; op <= GreaterOrEqual; op++ {
			operators = append(operators, comparisonOperator(op, left, right))
		}
	}
	return operators
}

// comparisonOperators leaves out varchar and the reg types, which compare as text and oid.
func comparisonOperators() []Function {
	families := [][]*types.Type{
		integerTypes, floatTypes, {types.Text, types.Name}, {types.Numeric}, {types.Bool}, {types.Bpchar}, {types.Char},
		{types.Bytea}, {types.UUID}, {types.Date}, {types.Time}, {types.Timestamp}, {types.Timestamptz},
		{types.Interval},
		{types.JSONB}, {types.Oid}, {types.OidVector}, {types.AnyArray}, {types.AnyEnum}, {types.Row},
	}
	if types.Geometry.Ordered() {
		families = append(families, []*types.Type{types.Geometry})
	}
	var operators []Function
	for _, family := range families {
		operators = append(operators, Comparisons(family...)...)
	}
	for _, op := range []Comparison{Equal, NotEqual} {
		operators = append(operators, comparisonOperator(op, types.Xid, types.Xid),
			fn(op.String(), types.Bool, comparing(op), types.Xid, types.Int4))
	}
	return append(operators, comparisonOperator(Equal, types.AclItem, types.AclItem))
}

var (
	integerTypes = []*types.Type{types.Int2, types.Int4, types.Int8}
	floatTypes   = []*types.Type{types.Float4, types.Float8}
)

// pairs yields every ordered pair of a family's types.
func pairs(family []*types.Type) func(yield func(left, right *types.Type) bool) {
	return func(yield func(left, right *types.Type) bool) {
		for _, left := range family {
			for _, right := range family {
				if !yield(left, right) {
					return
				}
			}
		}
	}
}

// comparing picks the tightest loop for the resolved type.
func comparing(op Comparison) Scalar {
	return PerCall(func(call *Call) Scalar {
		switch t := call.Args[0].Base(); {
		case t == types.Row || t.Rep == types.RepRecord && t.OID != call.Args[1].Base().OID:
			return Binary(func(a, b *types.Record) (bool, error) {
				return op.Holds(types.Row.Compare(types.Of(a), types.Of(b))), a.CheckComparable(b)
			})
		case !t.Ordered():
			return failing(errUnordered(t))
		case t.Rep == types.RepInt:
			return compareNatively[int64](op)
		case t.OrdersByBytes():
			return compareNatively[string](op)
		case t.Rep == types.RepFloat:
			return compareBy(op, types.CompareFloats)
		}
		return compareByCodec(op)
	})
}

func errUnordered(t *types.Type) error {
	if t.Elem != nil {
		t = t.Elem
	}
	return pgerr.New(pgerr.UndefinedFunction, "could not identify a comparison function for type %s", t)
}

func failing(err error) Scalar {
	return OnValues(func(*Call, []types.Value) (types.Value, error) { return types.Null, err })
}

// compareNatively needs only two loops: the others swap the arguments or negate the outcome.
func compareNatively[T int64 | string](op Comparison) Scalar {
	left, right := 0, 1
	if op == Greater || op == LessOrEqual {
		left, right = 1, 0
	}
	negate := op == NotEqual || op == LessOrEqual || op == GreaterOrEqual
	return func(*Call) Kernel {
		return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
			a, b, r := types.Data[T](args[left]), types.Data[T](args[right]), types.Data[bool](out)
			if op == Equal || op == NotEqual {
				for _, i := range rows {
					r[i] = (a[i] == b[i]) != negate
				}
				return nil
			}
			for _, i := range rows {
				r[i] = (a[i] < b[i]) != negate
			}
			return nil
		}
	}
}

func compareBy[T types.Native](op Comparison, compare func(a, b T) int) Scalar {
	return pure2(func(a, b T) bool { return op.Holds(compare(a, b)) })
}

func compareByCodec(op Comparison) Scalar {
	return func(*Call) Kernel {
		return func(args []*types.Vector, rows types.Selection, out *types.Vector) error {
			compare, r := args[0].Comparer(args[1]), types.Data[bool](out)
			for _, i := range rows {
				r[i] = op.Holds(compare(i, i))
			}
			return nil
		}
	}
}

var choiceFunctions = []Function{
	fn("greatest", types.AnyCompatible, extreme(Greater), types.AnyCompatible).variadic().seesNull(),
	fn("least", types.AnyCompatible, extreme(Less), types.AnyCompatible).variadic().seesNull(),
	fn("num_nulls", types.Int4, countArgs(true), types.Any).variadic().seesNull(),
	fn("num_nonnulls", types.Int4, countArgs(false), types.Any).variadic().seesNull(),
}

// extreme picks the argument that beats the others, ignoring NULLs.
func extreme(beats Comparison) Scalar {
	return func(call *Call) Kernel {
		var better types.Selection
		return func(args []*types.Vector, rows types.Selection, best *types.Vector) error {
			if !call.Result.Ordered() {
				return errUnordered(call.Result)
			}
			best.Copy(args[0], rows)
			for _, arg := range args[1:] {
				compare := arg.Comparer(best) // only the argument has a collation
				better = better[:0]
				for _, i := range rows {
					if best.Nulls[i] || !arg.Nulls[i] && beats.Holds(compare(i, i)) {
						better = append(better, i)
					}
				}
				best.Copy(arg, better)
			}
			return nil
		}
	}
}

func countArgs(null bool) Scalar {
	return OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		return types.Int(len(slices.DeleteFunc(args, func(arg types.Value) bool { return arg.IsNull() != null }))), nil
	})
}
