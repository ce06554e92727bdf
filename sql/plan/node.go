package plan

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/opclass"
	"github.com/freshetdb/freshet/sql/types"
)

// Node is a relational operator. Any tree from the binder can run as it is; the fields that the
// optimiser fills in only make it faster.
type Node interface {
	// Output lists the columns of the node's batches, in order.
	Output() []*Column
}

// Scan reads a stored table. Each of Columns names its source by ID.
type Scan struct {
	Table   *catalog.Relation
	Alias   string
	Columns []*Column
	// Locator, if set, is a last column of opaque bytes by which a write finds the row again.
	Locator *Column
	// Access is nil for a scan of the whole table.
	Access *Access
	// Size is the table's number of rows as the optimiser measured it, or zero.
	Size float64
	// Distinct has the optimiser's guesses at columns' distinct values, if the table's statistics are missing or stale.
	Distinct map[catalog.ColumnID]float64
}

// Access reads just those rows whose index keys meet its conditions, in the index's order. Its
// expressions are evaluated when the scan opens, and share the key encoding of their index
// columns. A NULL among them matches nothing, and a bound excludes NULL keys.
type Access struct {
	Index *catalog.Index
	// Equal fixes the leading key columns.
	Equal []Probe
	// Lower and Upper bound the next key column's value, whatever its direction.
	Lower, Upper *Bound
	Backward     bool
	// Ordered is set if the plan relies on the index's order.
	Ordered bool
	// Searches stand in for all that if the index is inverted. Such an access may yield more rows, in any order, and
	// the filter above it still has their conditions.
	Searches []Search
}

// Search is a condition on one key of an inverted index.
type Search struct {
	Key int
	By  *opclass.Search
	Probe
	// Condition is the one that the search was made from. It is only for recognising that in the filter.
	Condition Expr
}

// OperandType is the type of the search's value, or of each of its values.
func (s Search) OperandType() *types.Type {
	if s.List {
		return s.Value.Type().Elem
	}
	return s.Value.Type()
}

// Probe is the value that a key column must have, or with List an array of such values.
type Probe struct {
	Value Expr
	List  bool
}

// Bound is one end of a range.
type Bound struct {
	Value     Expr
	Inclusive bool
}

// Foreign reads rows that are not in a stored table: an external table, a system catalog, the
// CHANGES of a table, or the changes that a stream feeds through its query.
type Foreign struct {
	Table   *catalog.Relation
	Alias   string
	Columns []*Column
	// Args are evaluated when the scan opens and given to Request.
	Args    []Expr
	Request Request
	// Local, if set, yields the same rows with the last work that Request took over done here. It has at least Columns,
	// and runs if Request gives [ErrDeclined]. It is none of the node's inputs, and has only Args' outer references.
	Local Node
}

// Values yields its rows. One row of no columns stands for an absent FROM.
type Values struct {
	Columns []*Column
	Rows    [][]Expr
}

// Filter keeps the rows for which Condition is true.
type Filter struct {
	Input     Node
	Condition Expr
}

// Project yields its items and nothing else.
type Project struct {
	Input Node
	Items []Item
}

// Item gives Column the value of Expr. An item that passes a column on has it as both.
type Item struct {
	Column *Column
	Expr   Expr
}

// Join pairs rows for which Keys match and On is true. Right is read first and kept, and Left is
// streamed past it, in its own order; except in a lateral join.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	// On may be nil.
	On Expr
	// Lateral runs Right anew for each row of Left, whose columns it may use. It has no Keys.
	Lateral bool
	// Keys make it a hash join.
	Keys []KeyPair
	// Spatial lets an index over Right propose the pairs. On still decides.
	Spatial *SpatialKey
}

// JoinKind says which rows a join yields.
type JoinKind uint8

// The joins. Semi and Anti yield Left's columns alone.
const (
	Inner JoinKind = iota
	LeftOuter
	RightOuter
	FullOuter
	Semi
	Anti
)

// KeyPair is an equality between expressions that share a key encoding.
type KeyPair struct {
	Left, Right Expr
	NullsMatch  bool
	// Seen, if set, is an outer reference for a join's Left: an array of Right's distinct values of
	// this key, or NULL when there are more than MaxSeenKeys.
	Seen *Column
}

// MaxSeenKeys bounds the array in KeyPair.Seen.
const MaxSeenKeys = 1000

// SpatialKey is a float8 point over a join's Left and a geometry over its Right.
type SpatialKey struct{ X, Y, Shape Expr }

// Aggregate yields Keys, then Calls, then SetIndex if there is one. With no keys it yields one row.
type Aggregate struct {
	Input Node
	Keys  []Item
	Calls []FuncCall
	// Sets are grouping sets, as positions in Keys; a key outside a row's set is NULL. SetIndex is
	// the int4 position of that set. Both are nil for a plain GROUP BY.
	Sets     [][]int
	SetIndex *Column
}

// FuncCall is a call of an aggregate or window function, whose result is Column.
type FuncCall struct {
	Column   *Column
	Func     *builtin.Function
	Args     []Expr
	Distinct bool
	Filter   Expr
	Order    []SortKey
}

// DirectArgs gives the arguments that precede WITHIN GROUP. Only an ordered-set call has any.
func (c FuncCall) DirectArgs() []Expr {
	if !c.Func.OrderedSet {
		return nil
	}
	return c.Args[:len(c.Args)-len(c.Order)]
}

// Distinct keeps the first row for each value of Keys, in the input's order.
type Distinct struct {
	Input Node
	Keys  []Expr
}

// Window sorts by Partition and Order, and appends a column for each call.
type Window struct {
	Input     Node
	Partition []Expr
	Order     []SortKey
	Frame     Frame
	Calls     []FuncCall
}

// Frame is the part of its partition that a row's window covers.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
	Exclude    FrameExclusion
}

// FrameUnit is what a frame's offsets count.
type FrameUnit uint8

// The units.
const (
	Range FrameUnit = iota
	Rows
	Groups
)

// FrameBound is one end of a frame: the current row if Offset is nil and it is not Unbounded.
type FrameBound struct {
	Unbounded bool
	Following bool
	// Offset is an int8 for Rows and Groups. It is the same for all rows.
	Offset Expr
	// Edge, for a Range with an Offset, is the row's sort key moved by the offset in the bound's
	// direction, and EdgeKey is the sort key as a value of Edge's type.
	Edge, EdgeKey Expr
}

// FrameExclusion is a frame's EXCLUDE clause.
type FrameExclusion uint8

// The exclusions.
const (
	ExcludeNone FrameExclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Sort orders its input, stably.
type Sort struct {
	Input Node
	Keys  []SortKey
	// Keep, if set and not NULL, is an int8: only that many leading rows are wanted.
	Keep Expr
}

// Shortlist may drop a row if at least Keep others with the same Group come before it in Order. It promises
// nothing, and only spares work for the node above, which would drop those rows itself. Keep is an integer.
type Shortlist struct {
	Input Node
	Group []Expr
	Order []SortKey
	Keep  Expr
}

// SortKey is a term of an ORDER BY.
type SortKey struct {
	Expr                   Expr
	Descending, NullsFirst bool
}

// Limit skips Offset rows and yields Count; either int8 may be nil or NULL. Rows that equal the
// last one in Ties are yielded too.
type Limit struct {
	Input         Node
	Count, Offset Expr
	Ties          []Expr
}

// SetOp combines inputs whose outputs match Columns by position. Only a Union has more than two.
type SetOp struct {
	Kind    SetKind
	All     bool
	Inputs  []Node
	Columns []*Column
	// Pruning may be set in a Union of partitions.
	Pruning *Pruning
}

// Pruning chooses the inputs that may have rows, each time that a union opens.
type Pruning struct {
	Values []Expr
	// Inputs gives their positions, in the order of reading. It is given nil for a value that could not be computed.
	Inputs func(values []*types.Value) []int
}

// SetKind is a set operator.
type SetKind uint8

// The set operators. A Union is always All, under a Distinct if need be.
const (
	Union SetKind = iota
	Intersect
	Except
)

// Expand repeats each input row beside the rows of set-returning functions, which run in step,
// the shorter padded with NULL. It yields the input's columns, the calls', and then Ordinality.
type Expand struct {
	Input      Node
	Calls      []SetCall
	Ordinality *Column
}

// SetCall is a call of a set-returning function.
type SetCall struct {
	Func    *builtin.Function
	Args    []Expr
	Columns []*Column
}

// With makes Body's rows available to the SharedScans in Input. Body runs at most once for each
// run of the With, and only as far as it is read, unless it Writes: then it runs to its end.
type With struct {
	Shared      *Shared
	Body, Input Node
	Writes      bool
}

// Shared names the rows of a With or the latest round of a Recursive. Its identity is its address.
type Shared struct{ Name string }

// SharedScan reads shared rows. Columns[i] is the column at Positions[i] of those rows.
type SharedScan struct {
	Shared    *Shared
	Columns   []*Column
	Positions []int
}

// Recursive yields Seed, and then Step over the rows of the round before, until a round is empty.
type Recursive struct {
	Shared     *Shared
	Seed, Step Node
	Distinct   bool
	Columns    []*Column
}

// Output implements Node.
func (n *Scan) Output() []*Column { return appendColumn(n.Columns, n.Locator) }

// Output implements Node.
func (n *Foreign) Output() []*Column { return n.Columns }

// Output implements Node.
func (n *Values) Output() []*Column { return n.Columns }

// Output implements Node.
func (n *Filter) Output() []*Column { return n.Input.Output() }

// Output implements Node.
func (n *Project) Output() []*Column { return itemColumns(n.Items) }

// Output implements Node.
func (n *Join) Output() []*Column { return slices.Clip(appendOutput(nil, n)) }

// appendOutput fills one slice for a whole tree of joins, which would otherwise be copied at every level.
func appendOutput(columns []*Column, n Node) []*Column {
	join, ok := n.(*Join)
	if !ok {
		return append(columns, n.Output()...)
	}
	columns = appendOutput(columns, join.Left)
	if join.Kind == Semi || join.Kind == Anti {
		return columns
	}
	return appendOutput(columns, join.Right)
}

// Output implements Node.
func (n *Aggregate) Output() []*Column {
	return appendColumn(appendCalls(itemColumns(n.Keys), n.Calls), n.SetIndex)
}

// Output implements Node.
func (n *Distinct) Output() []*Column { return n.Input.Output() }

// Output implements Node.
func (n *Window) Output() []*Column { return appendCalls(n.Input.Output(), n.Calls) }

// Output implements Node.
func (n *Sort) Output() []*Column { return n.Input.Output() }

// Output implements Node.
func (n *Shortlist) Output() []*Column { return n.Input.Output() }

// Output implements Node.
func (n *Limit) Output() []*Column { return n.Input.Output() }

// Output implements Node.
func (n *SetOp) Output() []*Column { return n.Columns }

// Output implements Node.
func (n *Expand) Output() []*Column {
	columns := slices.Clip(n.Input.Output())
	for _, call := range n.Calls {
		columns = append(columns, call.Columns...)
	}
	return appendColumn(columns, n.Ordinality)
}

// Output implements Node.
func (n *With) Output() []*Column { return n.Input.Output() }

// Output implements Node.
func (n *SharedScan) Output() []*Column { return n.Columns }

// Output implements Node.
func (n *Recursive) Output() []*Column { return n.Columns }

func itemColumns(items []Item) []*Column {
	columns := make([]*Column, len(items))
	for i, item := range items {
		columns[i] = item.Column
	}
	return columns
}

func appendColumn(columns []*Column, optional *Column) []*Column {
	if optional == nil {
		return columns
	}
	return append(slices.Clip(columns), optional)
}

func appendCalls(columns []*Column, calls []FuncCall) []*Column {
	columns = slices.Clip(columns)
	for _, call := range calls {
		columns = append(columns, call.Column)
	}
	return columns
}
