// Package plsyntax parses PL/pgSQL. It leaves the SQL within as text, with the variables that each text can see.
//
// How a statement is read depends on its variables' types: `a.b := 1` sets a field if a is a row, and else a
// variable of the block labelled a. So declarations are resolved as they are parsed. That is why pg_query_go's
// PL/pgSQL parser cannot serve: it has no catalog, and its output has neither scopes nor the variable of a RETURN.
package plsyntax

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Function is a parsed body. It is read-only, and keeps nothing of any run.
type Function struct {
	Body *Block
	// Variables are by Slot, and start with those that the parser was given. Texts are by ID.
	Variables []*Variable
	Texts     []*SQL
	// Shadowing has the names of the variables that hide others.
	Shadowing []string
	// Conflict is the value of #variable_conflict, and PrintStrictParams that of its option, or empty.
	Conflict, PrintStrictParams string
}

// Variable is a declared name.
type Variable struct {
	// At has the line of the declaration, and no What.
	At   At
	Name string
	Slot int
	// Type is types.Row for a record, and nil for the subject of a CASE. Both take their value's type.
	Type              *types.Type
	Mod               types.Mod
	Constant, NotNull bool
	Default           *SQL
	// Cursor is set for one that is bound to a query.
	Cursor *Cursor
}

// IsRow reports whether the variable has fields.
func (v *Variable) IsRow() bool { return v.Type != nil && v.Type.Rep == types.RepRecord }

// Cursor is the query that a variable is declared for.
type Cursor struct {
	Params []*Variable
	Query  *SQL
	Scroll bool
}

// SQL is an embedded statement or expression.
type SQL struct {
	ID int
	// Text is a whole statement; that of an expression is a SELECT.
	Text string
	// Written is what messages show, and Noun what they call it, such as "SQL statement".
	Written, Noun string
	Scope         *Scope
}

// Query is a statement that is written out, or else computed by Dynamic and given Using for its parameters.
type Query struct {
	Static, Dynamic *SQL
	Using           []*SQL
}

// Target is a variable, or a part of one, that is assigned to.
type Target struct {
	Variable *Variable
	Path     []Step
}

// Step picks a field, or else an element or a slice.
type Step struct {
	Field string
	// Upper has a subscript for each dimension. A slice has Lower too; nil in either is an open end.
	Lower, Upper []*SQL
}

// Into is where a query's one row goes.
type Into struct {
	Targets []Target
	Strict  bool
}

// Statement is one of the types below, by pointer.
type Statement interface{ Place() *At }

// At is where a statement stands, and what an error's CONTEXT calls it.
type At struct {
	Line int
	What string
}

// Place makes whatever embeds an At a Statement.
func (a *At) Place() *At { return a }

// Label is a block or a loop, as EXIT and CONTINUE refer to it. Its identity is its address.
type Label struct {
	Name   string
	IsLoop bool
}

// Block is DECLARE … BEGIN … EXCEPTION … END.
type Block struct {
	At
	Label     *Label
	Variables []*Variable
	Body      []Statement
	Handlers  []Handler
	// State and Message are SQLSTATE and SQLERRM, in a block that has handlers.
	State, Message *Variable
}

// Handler is a WHEN of an EXCEPTION clause.
type Handler struct {
	Codes  []pgerr.Code
	Others bool
	Body   []Statement
}

// Assign is target := value.
type Assign struct {
	At
	Target Target
	Value  *SQL
}

// Choice is IF or CASE. A CASE with a subject keeps it in Holder, which its conditions use.
type Choice struct {
	At
	Subject  *SQL
	Holder   *Variable
	Branches []Branch
	Else     []Statement
	// Exhaustive makes it an error that no branch is taken.
	Exhaustive bool
}

// Branch is a condition and what it leads to.
type Branch struct {
	Condition *SQL
	Body      []Statement
}

// Loop is what all loops have.
type Loop struct {
	At
	Label *Label
	Body  []Statement
}

// While is a WHILE, or with no condition a plain LOOP.
type While struct {
	Loop
	Condition *SQL
}

// ForRange is FOR over integers. By may be nil.
type ForRange struct {
	Loop
	Counter      *Variable
	From, To, By *SQL
	Reverse      bool
}

// ForRows is FOR over a query's rows.
type ForRows struct {
	Loop
	Targets []Target
	Query   Query
}

// ForCursor is FOR over a bound cursor.
type ForCursor struct {
	Loop
	Targets []Target
	Open    *Open
}

// ForEach is FOREACH over an array's elements, or its slices of so many dimensions.
type ForEach struct {
	Loop
	Targets []Target
	Slice   int
	Array   *SQL
}

// Exit is EXIT or CONTINUE. When may be nil.
type Exit struct {
	At
	Label    *Label
	Continue bool
	When     *SQL
}

// Return is RETURN or RETURN NEXT. Value is nil where the result is the output parameters, or nothing.
type Return struct {
	At
	Next  bool
	Value *SQL
}

// ReturnQuery is RETURN QUERY.
type ReturnQuery struct {
	At
	Query Query
}

// Raise is RAISE. With nothing but its level it raises again the error being handled.
type Raise struct {
	At
	Level string
	// Condition is the name or the SQLSTATE as written, and Code what it means.
	Condition string
	Code      pgerr.Code
	// Format has the pieces of the message, between which the Args go.
	Format  []string
	Args    []*SQL
	Options []RaiseOption
}

// RaiseOption is an item of USING. Name is in lower case.
type RaiseOption struct {
	Name  string
	Value *SQL
}

// Assert is ASSERT. Message may be nil.
type Assert struct {
	At
	Condition, Message *SQL
}

// Execute runs a statement of SQL, or with Discard is PERFORM. Into may be nil.
type Execute struct {
	At
	Query   Query
	Into    *Into
	Discard bool
}

// Call is CALL or DO.
type Call struct {
	At
	SQL *SQL
}

// Diagnostics is GET DIAGNOSTICS.
type Diagnostics struct {
	At
	Stacked bool
	Items   []DiagnosticsItem
}

// DiagnosticsItem asks for one fact. Name is in lower case.
type DiagnosticsItem struct {
	Target Target
	Name   string
}

// Open is OPEN. Args has a value for each parameter of a bound cursor.
type Open struct {
	At
	Cursor *Variable
	Args   []*SQL
	Query  Query
	Scroll bool
}

// Fetch is FETCH or, with no targets, MOVE.
type Fetch struct {
	At
	Cursor    *Variable
	Direction Direction
	// Count takes the place of Rows unless it is nil.
	Rows    int64
	Count   *SQL
	Targets []Target
}

// Direction is where a cursor goes.
type Direction uint8

// The directions.
const (
	Forward Direction = iota
	Backward
	Absolute
	Relative
)

// Close is CLOSE.
type Close struct {
	At
	Cursor *Variable
}

// EndTransaction is COMMIT or ROLLBACK.
type EndTransaction struct {
	At
	Commit, Chain bool
}
