package run

import (
	"context"
	"reflect"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
)

// Features is what the rest of the program has plugged into SQL, through package plug. It is filled
// before the first runner is made, and only read afterwards.
type Features struct {
	Functions *builtin.Library
	// Sources are by the name of their engine.
	Sources    map[string]Source
	Changes    ChangesSource
	Subscriber Subscriber
	Observers  []Observer
	// DDL gives the DDL that a frame may do.
	DDL   func(f *Frame) DDL
	Names Names
	Meter Meter
	// Fire runs a trigger's function.
	Fire func(f *Frame, firing *write.Firing) (types.Value, error)
	// NewRoutines makes what runs one runner's routines.
	NewRoutines func() Routines

	kinds  map[reflect.Type]*Kind
	hosted map[*builtin.Function]Function
}

// NewFeatures has the built-in functions, and the statements that need nothing but a runner.
func NewFeatures() *Features {
	features := &Features{
		Functions: builtin.NewLibrary(), Sources: map[string]Source{},
		kinds: map[reflect.Type]*Kind{}, hosted: map[*builtin.Function]Function{},
	}
	defineOwnKinds(features)
	return features
}

// Source serves the relations whose descriptors name it as their engine.
type Source interface {
	// Scan describes a read of the whole relation. It must not contact a remote server.
	Scan(table *catalog.Relation) (Request, error)
}

// Definer is a Source whose tables SHOW CREATE TABLE can recreate.
type Definer interface {
	// Definition is the text after the column list's closing parenthesis and a space, such as
	// "ENGINE = DATASTREAM WITH (…)", secrets aside.
	Definition(table *catalog.Relation) string
}

// Analyzer is a Source whose servers can say how many rows and values a table has.
type Analyzer interface {
	Analyze(ctx context.Context, table *catalog.Relation) (*catalog.Statistics, error)
}

// Request is the read-only description of a foreign scan.
type Request interface {
	plan.Request
	// Open starts the scan, given the values of its Args. The batches have scan.Columns, which the
	// optimiser may have cut down to those that the query uses.
	Open(f *Frame, scan *plan.Foreign, args []types.Value) (plan.Batches, error)
}

// ChangesSource serves the CHANGES clause. ends has AT and, if given, END; the scan's Args match it.
type ChangesSource func(relation *catalog.Relation, mode plan.ChangesMode, ends []plan.Moment) (Request, error)

// Observer is told of each descriptor that DDL creates (before is nil), changes or drops (after is
// nil), inside the DDL's transaction, once the draft has the change. It may refuse, or change more.
type Observer func(f *Frame, before, after catalog.Descriptor, cascade bool) error

// Names prints and reads the values of regclass and its kin.
type Names interface {
	ObjectName(f *Frame, regType *types.Type, id catalog.OID) (string, bool)
	ObjectID(f *Frame, regType *types.Type, name string) (catalog.OID, error)
}

// DDL is how features change the catalog. Each change is told to the observers. Only Target,
// DefineMaterializedView and Grant check the role's rights.
type DDL interface {
	// Target is the schema in which the role may create an object of this name.
	Target(name *pg.RangeVar) (*catalog.Schema, error)
	// Columns adds column definitions and constraints, as CREATE TABLE has them, to a new relation
	// whose Parent, Name and Kind are set. An external table refuses keys.
	Columns(table *catalog.Relation, definitions []*pg.Node) error
	// Create adds a new object, filling in the descriptor what is zero: its ID, its Owner (the role),
	// its Grants (the owner's defaults), and a relation's storage and the IDs and names of its indexes.
	// Add columns with [catalog.Relation.AddColumn]; a primary key is an Index with Keys and Primary.
	Create(object catalog.Descriptor) error
	// Alter replaces a descriptor with a changed copy from [catalog.Edit].
	Alter(object catalog.Descriptor) error
	// Drop locks and drops an object. What depends on it goes too with cascade, and else is 2BP01.
	Drop(object catalog.Descriptor, cascade bool) error
	// Truncate locks and empties a table.
	Truncate(table catalog.OID) error
	// Combine must come before a cursor is created in a table's log. It gives a partitioned table a log that has the
	// changes of all its partitions. Uncombine undoes that, if it can at once and the log has no readers left.
	Combine(table catalog.OID) error
	Uncombine(table catalog.OID) error

	// DefineMaterializedView makes a view with no rows, or gives the one that it replaces its query and its
	// columns. It locks the view, and returns nil when IF NOT EXISTS found one.
	DefineMaterializedView(statement *pg.CreateTableAsStmt, orReplace bool) (*catalog.Relation, error)
	// KeyByContent makes a locked materialized view ContentKeyed.
	KeyByContent(view catalog.OID) error
	// Refresh recomputes a locked materialized view, or else empties it, and counts its rows.
	Refresh(view catalog.OID, populate bool) (rows int64, err error)

	// Grant carries out a GRANT or REVOKE on the extra that it names.
	Grant(object *catalog.Extra, statement *syntax.GrantObject) error
}

// DDL changes the catalog in this frame's transaction.
func (f *Frame) DDL() DDL { return f.runner.shared.Features.DDL(f) }

// Observe tells the observers of a change that DDL has made.
func (f *Frame) Observe(before, after catalog.Descriptor, cascade bool) error {
	if err := f.refuseIfInUse(before, after); err != nil {
		return err
	}
	for _, observer := range f.runner.shared.Features.Observers {
		if err := observer(f, before, after, cascade); err != nil {
			return err
		}
	}
	return nil
}

// Functions are those that are built in or plugged in.
func (f *Frame) Functions() *builtin.Library { return f.runner.shared.Features.Functions }

// ScanOf describes a read of a relation whose rows are not stored here.
func (f *Frame) ScanOf(table *catalog.Relation) (plan.Request, error) {
	source := f.runner.shared.Features.Sources[table.Engine()]
	if source == nil {
		return nil, pgerr.Unsupported("engine %s", table.Engine())
	}
	return source.Scan(table)
}

// EngineClause is what the source of a relation adds to its definition, if anything.
func (f *Frame) EngineClause(table *catalog.Relation) (clause string, found bool) {
	definer, found := f.runner.shared.Features.Sources[table.Engine()].(Definer)
	if !found {
		return "", false
	}
	return definer.Definition(table), true
}

// AnalyzerOf is nil unless the source of a relation has statistics.
func (f *Frame) AnalyzerOf(table *catalog.Relation) Analyzer {
	analyzer, _ := f.runner.shared.Features.Sources[table.Engine()].(Analyzer)
	return analyzer
}

// ChangesOf describes a CHANGES clause.
func (f *Frame) ChangesOf(table *catalog.Relation, mode plan.ChangesMode, ends []plan.Moment) (plan.Request, error) {
	changes := f.runner.shared.Features.Changes
	if changes == nil {
		return nil, pgerr.Unsupported("CHANGES")
	}
	return changes(table, mode, ends)
}

// OpenForeign starts a scan whose request is a [Request], as every one is.
func (f *Frame) OpenForeign(scan *plan.Foreign, args []types.Value) (plan.Batches, error) {
	return scan.Request.(Request).Open(f, scan, args)
}

// ObjectName implements [types.Env].
func (f *Frame) ObjectName(regType *types.Type, id catalog.OID) (string, bool) {
	return f.runner.shared.Features.Names.ObjectName(f, regType, id)
}

// SpellType names a type under any search path.
func (f *Frame) SpellType(t *types.Type, mod types.Mod) string {
	return f.Catalog().SpellType(f.Path().Database, t, mod, f.Catalog().QualifiedName)
}

// ExtensionQualifier implements [types.Env].
func (f *Frame) ExtensionQualifier(extension string) string {
	return f.Catalog().ExtensionQualifier(f.Path(), extension)
}

// ObjectID implements [types.Env].
func (f *Frame) ObjectID(regType *types.Type, name string) (catalog.OID, error) {
	return f.runner.shared.Features.Names.ObjectID(f, regType, name)
}
