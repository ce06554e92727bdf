// Package plan is the typed tree that the binder builds, the optimiser rewrites and the executor
// runs: relational nodes over scalar expressions.
//
// A tree is read-only once built, so rewrites copy what they change and one tree can serve many
// runs. An expression refers to a value by its [Column], never by position. A column that a
// node's input does not supply is an outer reference: it holds still while that node runs, and is
// supplied by an enclosing subquery expression or lateral join.
package plan

import (
	"cmp"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// Expr is a scalar expression.
type Expr interface{ Type() *types.Type }

// Column is a value that some node produces. Its identity is its address.
type Column struct {
	Name string
	T    *types.Type
	Mod  types.Mod
	// Collating is of use only while binding.
	Collating Collating
	// Qualifier is the alias under which EXPLAIN shows the column.
	Qualifier string
	// Table and ID say which column of which relation this is, unchanged, or are zero.
	Table catalog.OID
	ID    catalog.ColumnID
}

// NewColumn makes a computed column.
func NewColumn(name string, t *types.Type) *Column {
	return &Column{Name: name, T: t, Mod: types.NoMod}
}

// Const is a constant.
type Const struct {
	Value types.Value
	T     *types.Type
}

// Param is a statement's parameter, counted from zero.
type Param struct {
	Index int
	T     *types.Type
	// Fields describes a value of type record, if they are known.
	Fields []types.Field
}

// Call applies a scalar function or operator. Args have the types that the function wants.
type Call struct {
	Func *builtin.Function
	Args []Expr
	T    *types.Type
}

// Cast converts Arg with Convert and then fits it to Mod with Fit, which also checks the constraints
// of any domains in T. Either may be nil.
type Cast struct {
	Arg          Expr
	T            *types.Type
	Mod          types.Mod
	Convert, Fit *builtin.Function
	// Implicit marks a cast that the text does not spell out.
	Implicit bool
	// Keyword is set when the text spells the whole expression as a word, such as CURRENT_DATE.
	Keyword string
	// Collate is set when the whole cast is a COLLATE clause.
	Collate *collation.Collation
}

// Logic is AND or OR. A row that one argument decides is not shown to the later ones.
type Logic struct {
	Or   bool
	Args []Expr
}

// Not is NOT.
type Not struct{ Arg Expr }

// Test is IS [NOT] NULL, TRUE or FALSE, and is never NULL. A row value IS NULL when all its
// fields are, and IS NOT NULL when none is.
type Test struct {
	Arg     Expr
	Is      Truth
	Negated bool
}

// Truth is what a Test looks for.
type Truth uint8

// The tests.
const (
	IsNull Truth = iota
	IsTrue
	IsFalse
)

// Same is IS NOT DISTINCT FROM.
type Same struct {
	Equal       *builtin.Function
	Left, Right Expr
}

// Case evaluates a branch only for the rows that take it. Else is never nil.
type Case struct {
	Whens []When
	Else  Expr
}

// When is a branch of a Case.
type When struct{ If, Then Expr }

// Coalesce evaluates an argument only for the rows that are still NULL.
type Coalesce struct{ Args []Expr }

// Let evaluates Value once, and then Body, which may use it many times as Column.
type Let struct {
	Column      *Column
	Value, Body Expr
}

// Quantified is Left Op ANY (Array), or ALL. An IN list is one too.
type Quantified struct {
	Op          *builtin.Function
	Left, Array Expr
	All         bool
}

// MakeArray is ARRAY[...]. Arguments that are themselves arrays add a dimension.
type MakeArray struct {
	Args []Expr
	T    *types.Type
}

// MakeRow is ROW(...), or a whole row of a relation.
type MakeRow struct {
	Fields []types.Field
	Args   []Expr
	// T is a composite type, whose Fields these are, or nil for record.
	T *types.Type
}

// Field picks one field of a row value.
type Field struct {
	Arg   Expr
	Index int
	T     *types.Type
}

// Subscript reads an element or a slice of an array. With Assign it instead gives a copy of the
// array in which that part is replaced.
type Subscript struct {
	Array Expr
	// Upper has a subscript for each dimension. A slice has Lower too; nil there is an open end.
	Lower, Upper []Expr
	Assign       Expr
	T            *types.Type
}

// Subquery runs Plan for each row, or only once when it has no outer reference to that row.
type Subquery struct {
	Kind SubqueryKind
	Plan Node
	// Test, for AnyRow, compares the current row with a row of Plan.
	Test Expr
	// Keys restate Test as equalities, Left over the current row and Right over Plan's. The
	// optimiser sets them when Plan's rows can be hashed once.
	Keys []KeyPair
	T    *types.Type
}

// SubqueryKind says what a subquery's rows are turned into.
type SubqueryKind uint8

// The kinds of subquery. ALL is the negation of an AnyRow.
const (
	OneValue SubqueryKind = iota // the only row's value, or NULL
	Exists
	AnyRow    // the OR of Test over all rows
	AllValues // ARRAY(subquery)
)

// Type implements Expr.
func (e *Column) Type() *types.Type { return e.T }

// Type implements Expr.
func (e *Const) Type() *types.Type { return e.T }

// Type implements Expr.
func (e *Param) Type() *types.Type { return e.T }

// Type implements Expr.
func (e *Call) Type() *types.Type { return e.T }

// Type implements Expr.
func (e *Cast) Type() *types.Type { return e.T }

// Type implements Expr.
func (*Logic) Type() *types.Type { return types.Bool }

// Type implements Expr.
func (*Not) Type() *types.Type { return types.Bool }

// Type implements Expr.
func (*Test) Type() *types.Type { return types.Bool }

// Type implements Expr.
func (*Same) Type() *types.Type { return types.Bool }

// Type implements Expr.
func (e *Case) Type() *types.Type { return e.Else.Type() }

// Type implements Expr.
func (e *Coalesce) Type() *types.Type { return e.Args[0].Type() }

// Type implements Expr.
func (e *Let) Type() *types.Type { return e.Body.Type() }

// Type implements Expr.
func (*Quantified) Type() *types.Type { return types.Bool }

// Type implements Expr.
func (e *MakeArray) Type() *types.Type { return e.T }

// Type implements Expr.
func (e *MakeRow) Type() *types.Type { return cmp.Or(e.T, types.Row) }

// Type implements Expr.
func (e *Field) Type() *types.Type { return e.T }

// Type implements Expr.
func (e *Subscript) Type() *types.Type { return e.T }

// Type implements Expr.
func (e *Subquery) Type() *types.Type { return e.T }
