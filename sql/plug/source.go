package plug

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Source serves the relations whose descriptors name it as their engine.
type Source interface {
	// Scan describes a read of the whole relation. It must not contact a remote server.
	Scan(table *catalog.Relation) (Request, error)
}

// Request is the read-only description of a foreign scan.
type Request interface {
	plan.Request
	// Open starts the scan, given the values of its Args. The batches have scan.Columns, which the
	// optimiser may have cut down to those that the query uses.
	Open(session Session, scan *plan.Foreign, args []types.Value) (Rows, error)
}

// Absorber is a Request that can take over work from the nodes above it.
type Absorber interface {
	// Absorb is offered a Filter, Aggregate, Sort or Limit whose input is scan. It returns a node
	// with the same rows and columns, or nil to decline. An expression that uses none of the scan's
	// columns, and is not volatile, can be moved into Args.
	Absorb(above plan.Node, scan *plan.Foreign) plan.Node
	// Hint tells the scan that only the rows whose column is among the values of keys, an array
	// that is NULL when unknown, are of use. It returns a scan that may leave out the others.
	Hint(scan *plan.Foreign, column, keys *plan.Column) *plan.Foreign
}

// Versioned is a Request whose rows are the same for as long as Version is. A join keeps what it
// built from such rows from one run of a Program to the next.
type Versioned interface{ Version() uint64 }

// Explainer is a Request with lines of its own in EXPLAIN, such as "Remote Filter: ...". An
// element of args is nil when its value is known only at run time. Rows that have been read may
// implement Reporter.
type Explainer interface {
	Explain(scan *plan.Foreign, args []*types.Value) []Property
}

// Reporter gives the figures of a finished scan to EXPLAIN ANALYZE.
type Reporter interface{ Report() []Property }

// Property is a line of EXPLAIN.
type Property struct{ Name, Value string }

// View is a read-only system relation whose rows are computed when it is read.
type View struct {
	// Schema is pg_catalog, information_schema, freshet or relationalai.api.
	Schema, Name string
	// ID is PostgreSQL's OID for the relation, where it has a fixed one, and otherwise zero.
	ID      catalog.OID
	Columns []types.Field
	// Private hides the rows from all but superusers.
	Private bool
	// FromCatalog says that the rows follow from the catalog version and the session's database, role,
	// search path and output styles alone, so that they can be kept and indexed.
	FromCatalog bool
	// Rows calls emit with a value for each column. emit copies them.
	Rows func(session Session, emit func(row ...types.Value)) error
	// Query, in place of Rows, defines the view in SQL. Its columns are cast to Columns' types.
	Query string
}

// ChangesMode is the INFORMATION of a CHANGES clause.
type ChangesMode uint8

// The modes.
const (
	NetChanges ChangesMode = iota
	AppendOnly
)

// Moment says how an end of a CHANGES clause is given.
type Moment uint8

// The moments, whose arguments are a timestamptz, a float8 of seconds and an int8.
const (
	AtTimestamp Moment = iota
	AtOffset
	AtPosition
)

// ChangesColumns follow a relation's own columns in a CHANGES clause. Their Column.ID is -1, -2, -3.
var ChangesColumns = []types.Field{
	{Name: "metadata$action", Type: types.Text},
	{Name: "metadata$isupdate", Type: types.Bool},
	{Name: "metadata$row_id", Type: types.Text},
}

// ChangesSource serves the CHANGES clause. ends has AT and, if given, END; the scan's Args match it.
type ChangesSource func(relation *catalog.Relation, mode ChangesMode, ends []Moment) (Request, error)
