package command

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/write"
)

// Env is what DDL needs of the statement that it is.
type Env interface {
	bind.Resolver
	write.Env
	Draft() *catalog.Draft
	// InBlock reports whether the transaction may hold other statements than the present one.
	InBlock() bool
	// CommitSoFar ends the transaction of a statement that is alone in it, and begins another.
	CommitSoFar() error
	Notice(notice *pgerr.Error)
	// Body gives the variables of a routine that the statement is in.
	Body() bind.Body
	BindExecute(stmt *pg.ExecuteStmt) (*plan.Statement, error)
	CheckRoutine(routine *catalog.Routine) error
	// AsOwner runs work as an object's owner.
	AsOwner(object catalog.Descriptor, work func() error) error
	RequireUnconfined(action string) error
	// Observe tells the observers of a change.
	Observe(before, after catalog.Descriptor, cascade bool) error
	// RequireUnused refuses a table that a statement outside this one is reading or writing.
	RequireUnused(table *catalog.Relation) error
	Compile(root plan.Node) (*run.Program, error)
	// EngineClause is what the source of a relation adds to its definition, if anything.
	EngineClause(table *catalog.Relation) (clause string, found bool)
	// AnalyzerOf is nil unless the source of a relation has statistics.
	AnalyzerOf(table *catalog.Relation) run.Analyzer
	// VacateDatabase makes sure that no other session is in a database, and keeps new ones out.
	VacateDatabase(database catalog.OID, force bool) error
}
