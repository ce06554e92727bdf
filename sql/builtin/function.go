// Package builtin declares the functions, operators, casts and aggregates, as data, one file for
// each family. A function is written once over Go types and lifted to vectors by generics.
package builtin

import (
	"strings"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// Function is one overload. An operator is a function named by its symbol, with one argument if
// it is a prefix. Exactly one of Scalar, Rows, Aggregate and Window is set.
type Function struct {
	// ID is zero except for a function that a user has created.
	ID types.OID
	// Schema is empty for pg_catalog. It may name a database too, as in "relationalai.api".
	Schema string
	Name   string
	// Extension names the extension that the function belongs to, if any. That stands in for Schema.
	Extension string
	// Args may hold polymorphic types, which the binder resolves as PostgreSQL does.
	Args []*types.Type
	// ArgNames allows named arguments; Defaults gives values to the last len(Defaults) arguments.
	ArgNames []string
	Defaults []types.Value
	// Variadic repeats the last of Args. The implementation receives the values one by one. A user's routine
	// instead has an array there, and receives them in that.
	Variadic bool
	// Result is types.Row when Columns names several result columns.
	Result  *types.Type
	Columns []types.Field
	// WithColumns is set for a function whose columns the query defines. It gives the Rows for them.
	WithColumns func(columns []types.Field, mods []types.Mod) RowSource

	Volatility Volatility
	// ReadsTables marks a user's routine that may read tables which the plan does not show.
	ReadsTables bool
	// SeesEffects marks a volatile function whose result tells what other calls have done for the present row.
	SeesEffects bool
	// SeesNull passes NULL arguments to the implementation. Otherwise a row with a NULL argument
	// gives NULL, yields no rows or is left out of the aggregate.
	SeesNull bool
	// Deferred counts the last arguments of a Scalar that are computed only when it asks [Call.Deferred] for them.
	Deferred int
	// Syntax is set when the function is written with keywords of its own, and not called by its name.
	Syntax *Syntax
	// Costly says that one row may take long, however small its arguments are.
	Costly bool
	// Comparison says that this is an ordering operator which agrees with the arguments' key
	// encoding, so that an index or a hash table can stand in for it.
	Comparison Comparison
	// Cast is set when the function is the cast from its argument's type to Result.
	Cast CastContext
	// Sized is set for a cast whose outcome depends on the modifier of its result. It gives the Scalar for one.
	Sized func(mod types.Mod) Scalar
	// Spatial is set when the function can be true only for a point within a geometry's envelope.
	Spatial *Spatial
	// Letters is set by [Function.Under].
	Letters *collation.Collation
	// NamesZone says that the last text argument is a time zone. The function counts as immutable, as in PostgreSQL,
	// although the session's zone has a say in an abbreviation.
	NamesZone bool
	// ConvertsTimes says that the function reads or prints times by the session's zone and styles. It too counts as
	// immutable, as in PostgreSQL, and uses the default settings for an index.
	ConvertsTimes bool
	// Procedure is run with CALL and not inside a query. It is implemented by Rows.
	Procedure bool
	// OrderedSet requires WITHIN GROUP, whose sort keys follow the direct arguments in Args.
	OrderedSet bool
	// TakesUnsorted says that such an aggregate heeds Call.Order itself, so its rows need no sort.
	TakesUnsorted bool
	// Collects says that an aggregate's state may grow with its input, whatever its result.
	Collects bool
	// Hypothetical says that there is one direct argument for each sort key, and of the same type.
	Hypothetical bool
	// Inverse is set for an aggregate from which a value can be taken out again. Picks is set for one whose
	// result is one of its values: the least (Less), the greatest (Greater) or any (Equal).
	Inverse *Inverse
	Picks   Comparison

	Scalar    Scalar
	Rows      RowSource
	Aggregate Aggregate
	Window    Window
}

// IsOperator reports whether the function is named by a symbol.
func (f *Function) IsOperator() bool {
	return f.ID == 0 && strings.ContainsAny(f.Name, "+-*/<>=~!@#%^&|`?")
}

// IsNamedLike reports whether two functions that take the same types are one.
func (f *Function) IsNamedLike(other *Function) bool {
	return f.Name == other.Name && f.Schema == other.Schema && collation.Alike(f.Letters, other.Letters)
}

// Volatility says on what a function's result depends.
type Volatility uint8

// The volatilities, from the most predictable to the least.
const (
	Immutable Volatility = iota // the arguments alone
	Zoned                       // also the session's time zone and output styles, and enums' labels
	Stable                      // anything that holds still for one statement
	Volatile                    // anything; or it has an effect
)

// Comparison is one of the six ordering operators, or zero.
type Comparison uint8

// The comparisons.
const (
	Equal Comparison = iota + 1
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
)

// Syntax is how a call is written. Calls of equal Syntax do the same.
type Syntax struct {
	// Format is for package fmt. Its first operand is the result's type, and the arguments follow.
	Format string
	// Typed is an argument, counted from 1, to which the syntax gives its type: a constant there needs no cast.
	Typed int
	// Mod is the modifier that the result meets.
	Mod types.Mod
}

// Spatial gives the positions of a point's coordinates and of a geometry among the arguments.
type Spatial struct{ X, Y, Shape int }

// Call is one place in a plan where a function is called, with the polymorphic types resolved.
// An implementation is set up once for each Call, and may keep state such as a compiled pattern.
// It outlives a statement, so settings are read from Env when it runs.
type Call struct {
	Args   []*types.Type
	Result *types.Type
	Env    Env
	// Indexed says that the result goes into an index, and so must be the same for every session.
	Indexed bool

	// Order is how an aggregate's input is sorted.
	Order []Direction
	// Deferred computes one of the arguments that the kernel was not given, for one row.
	Deferred func(arg int, row int32) (types.Value, error)

	// ignoresCase makes that the default of a pattern.
	ignoresCase bool
	// letters is nil for those of ASCII.
	letters  *collation.Collation
	patterns regexCache
}

// Direction is the way in which one key is sorted.
type Direction struct{ Descending, NullsFirst bool }

// Scalar sets up a function of one row.
type Scalar func(call *Call) Kernel

// Kernel computes the selected rows. out arrives long enough, with none of those rows NULL.
type Kernel func(args []*types.Vector, rows types.Selection, out *types.Vector) error

// RowSource starts a set-returning function for one row of arguments.
type RowSource func(call *Call, args []types.Value) (Generator, error)

// Generator appends up to limit rows to out, which has a vector for each result column, and
// returns how many. Zero means that there are no more.
type Generator func(out []*types.Vector, limit int) (int, error)

// Aggregate sets up an aggregate function.
type Aggregate func(call *Call) Accumulator

// Accumulator holds an aggregate's state for many groups, numbered from zero.
type Accumulator interface {
	// Reset forgets all groups; Grow adds empty ones until there are n.
	Reset()
	Grow(n int)
	// Add folds each selected row i into group groups[i]. Any ORDER BY has been applied.
	Add(groups []int32, args []*types.Vector, rows types.Selection) error
	// Result leaves the state as it is, so that a window can go on adding rows.
	Result(group int) (types.Value, error)
}

// Combiner is an accumulator whose rows may be divided among several, in any way.
type Combiner interface {
	// Combine folds each group n of another accumulator of the same call into groups[n].
	Combine(groups []int32, other Accumulator) error
}

// Merger is an accumulator with which a sliding window can piece its frames together.
type Merger interface {
	// Merge folds one group, of later rows, into another.
	Merge(into, from int) error
	// Clear empties a group.
	Clear(group int)
}

// Window computes a window function for one row of a partition.
type Window func(partition Partition, row int) (types.Value, error)

// Partition is the sorted rows that a window function looks at, numbered from zero.
type Partition interface {
	Len() int
	// Arg is the function's argument as evaluated for a row.
	Arg(arg, row int) types.Value
	// Peers gives the rows [start, end) that tie with the present one, and how many such groups precede them.
	Peers() (start, end, group int)
	// FrameRow finds the nth row of the present row's frame, counted from zero, or from -1 at the end.
	FrameRow(n int) (int, bool)
}
