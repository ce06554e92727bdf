package plan

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

// Statement is a bound query or write. It holds for the catalog version, role and search path
// under which it was bound.
type Statement struct {
	Root Node
	// Command is SELECT, INSERT, UPDATE, DELETE, MERGE or CALL.
	Command string
	// Columns are the result, which is Root's output. They are nil for a write without RETURNING,
	// and empty for a SELECT of no columns.
	Columns []*Column
	// Places, in a cursor's query, are the tables for whose rows Root yields a locator each, after Columns.
	Places []catalog.OID
	// Procedure is the call, in a CALL of a user's procedure. Root then gives its arguments, and not Columns.
	Procedure *Call
	// Writes says that the statement changes or locks rows, at any level.
	Writes bool
	Locks  []TableLock
	// Params are the types of $1, $2, ...
	Params []*types.Type
	// Literals are further parameters, numbered after Params, that stand for literals of the text.
	Literals []Literal
	// Dated says that a constant holds the time that the statement was bound with, so no other may use the plan.
	Dated bool
}

// Literal is a literal that became a parameter. Its value is its text read as Type.
type Literal struct {
	Location int32
	Type     *types.Type
}
