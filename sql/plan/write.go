package plan

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage/lock"
)

// Target is a table whose rows a node writes or locks.
//
// The node's input names each row by Locator and need not carry Row: the node locks the row,
// reads its latest version into Row, and evaluates its expressions over Row and the input's other
// columns. It yields Row as it was left (a deleted row as it was), then the input's other columns.
type Target struct {
	Table *catalog.Relation
	// Row has a column for each of Table.Columns.
	Row []*Column
	// Locator is nil in an Insert. It is NULL where an outer join found no row. The locator of a view's row,
	// which INSTEAD OF triggers write, is that whole row.
	Locator *Column
	// Checks come from policies and from the views that are written through.
	Checks []RowCheck
}

// Assignment sets the column at Position of a target's Row. Value has the column's type and
// modifier. Generated columns are left to the writer.
type Assignment struct {
	Position int
	Value    Expr
}

// Insert adds the rows of Input, whose columns match Row by position. It yields Row, and then Old.
type Insert struct {
	Target
	Input    Node
	Conflict *Conflict
	// Old is nil or like Row. It has a row as it was before Conflict updated it, and else NULLs.
	Old []*Column
	// Returning is false when nothing reads the node's rows, which it then need not yield.
	Returning bool
}

// Conflict is ON CONFLICT. It is DO NOTHING when Set is nil.
type Conflict struct {
	// Arbiters are the unique indexes whose conflicts are handled. In a partitioned table, none means all.
	Arbiters []catalog.OID
	// Set and Where see the existing row as the target's Row, and the proposed one as Excluded.
	Excluded []*Column
	Set      []Assignment
	Where    Expr
}

// Modify is UPDATE, DELETE or MERGE: each input row takes the first action that applies to it.
type Modify struct {
	Target
	Input Node
	// Recheck, if set, must still hold for a row that another transaction changed meanwhile.
	Recheck Expr
	Actions []Action
	// Merge makes it an error to reach a row twice, which is otherwise skipped, and turns a row
	// that fails Recheck into one that is NotMatched.
	Merge bool
	// HasSource, in a MERGE with a NotMatchedBySource action, is NULL in the rows that have none.
	HasSource *Column
	// ActionName, if set, is a last output column: INSERT, UPDATE or DELETE.
	ActionName *Column
	Returning  bool
}

// Action is what to do with a row that meets Match and Condition, which may be nil.
type Action struct {
	Match     Match
	Condition Expr
	Do        Verb
	// Set covers every column in a DoInsert.
	Set []Assignment
}

// Match sorts the input rows of a Modify.
type Match uint8

// The matches.
const (
	Matched Match = iota
	NotMatched
	NotMatchedBySource
)

// Verb is what an Action does.
type Verb uint8

// The verbs.
const (
	DoNothing Verb = iota
	DoInsert
	DoUpdate
	DoDelete
)

// Event is the verb as triggers know it. It is zero for DoNothing.
func (v Verb) Event() catalog.Event {
	return [...]catalog.Event{DoInsert: catalog.OnInsert, DoUpdate: catalog.OnUpdate, DoDelete: catalog.OnDelete}[v]
}

// LockRows is FOR UPDATE and its kin. It locks one row at a time, so that a Limit above it locks
// no more than it yields. It yields each lock's Row, then the input's other columns.
type LockRows struct {
	Input   Node
	Locks   []RowLock
	Recheck Expr
}

// RowLock is the lock to take on one table's rows.
type RowLock struct {
	Target
	Strength           RowStrength
	NoWait, SkipLocked bool
}

// RowStrength is the mode of a row lock, from the weakest to the strongest.
type RowStrength uint8

// The strengths.
const (
	ForKeyShare RowStrength = iota
	ForShare
	ForNoKeyUpdate
	ForUpdate
)

// Output implements Node.
func (n *Insert) Output() []*Column { return slices.Concat(n.Row, n.Old) }

// Output implements Node.
func (n *Modify) Output() []*Column { return appendColumn(rowThenRest(n.Row, n.Input), n.ActionName) }

// Output implements Node.
func (n *LockRows) Output() []*Column {
	var rows []*Column
	for _, rowLock := range n.Locks {
		rows = append(rows, rowLock.Row...)
	}
	return rowThenRest(rows, n.Input)
}

func rowThenRest(row []*Column, input Node) []*Column {
	columns := slices.Clone(row)
	for _, column := range input.Output() {
		if !slices.Contains(row, column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// Rules are a table's own expressions, bound over Row, which every write must apply.
type Rules struct {
	Table *catalog.Relation
	Row   []*Column
	// Defaults has an expression for each column: a generated column's formula, or else its
	// default, which may be NULL.
	Defaults []Expr
	// Checks and Indexes match the table's by position.
	Checks  []Expr
	Indexes []IndexRules
	// PartitionKey is nil unless the table is partitioned.
	PartitionKey []Expr
	// Conditions has each trigger's WHEN, or nil. They are bound over Old and New, which are like Row.
	Conditions []Expr
	Old, New   []*Column
}

// IndexRules are an index's keys and its predicate, which may be nil.
type IndexRules struct {
	Keys      []Expr
	Predicate Expr
}

// TableLock is a lock that a statement needs before it runs.
type TableLock struct {
	Table catalog.OID
	Mode  lock.Mode
}
