package plug

import (
	"cmp"
	"reflect"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Registry is everything that has been plugged in. It is filled before the engine opens.
type Registry struct {
	Functions *builtin.Library
	Sources   map[string]Source
	Views     []View
	Changes   ChangesSource
	Observers []Observer
	Schema    Schema
	// Recipes has one for each kind of extra.
	Recipes map[string]Recipe

	handlers map[reflect.Type]Handler
}

// NewRegistry has the built-in functions and nothing else.
func NewRegistry() *Registry {
	return &Registry{Functions: builtin.NewLibrary(), Sources: map[string]Source{}, Recipes: map[string]Recipe{}, handlers: map[reflect.Type]Handler{}}
}

// Observer is told of each descriptor that DDL creates (before is nil), changes or drops (after is
// nil), inside the DDL's transaction, once the draft has the change. It may refuse, or change more.
type Observer func(session Session, before, after catalog.Descriptor, cascade bool) error

// Handler carries out one kind of statement that is not a query.
type Handler struct {
	// Columns describes the result without running the statement. It is nil if there is none.
	Columns func(statement syntax.Statement) []types.Field
	Run     func(session Session, statement syntax.Statement) (Result, error)
}

// Result is what a handled statement gives the client.
type Result struct {
	Tag  string
	Rows [][]types.Value
}

// HandleCommand registers a statement that changes something, and so is refused in a read-only
// transaction. S is one of syntax's statement types, or for PostgreSQL's own statements the node
// wrapper, such as *pg_query.Node_CreateStmt. run returns the command tag, or "" for the
// statement's own Command.
func HandleCommand[S any](r *Registry, run func(Session, S) (string, error)) {
	r.handlers[reflect.TypeFor[S]()] = Handler{Run: func(session Session, statement syntax.Statement) (Result, error) {
		tag, err := run(session, subject(statement).(S))
		return Result{Tag: cmp.Or(tag, statement.Command())}, err
	}}
}

// HandleShow registers a statement that only reports rows.
func HandleShow[S any](r *Registry, columns func(S) []types.Field, run func(Session, S) ([][]types.Value, error)) {
	r.handlers[reflect.TypeFor[S]()] = Handler{
		Columns: func(statement syntax.Statement) []types.Field { return columns(subject(statement).(S)) },
		Run: func(session Session, statement syntax.Statement) (Result, error) {
			rows, err := run(session, subject(statement).(S))
			return Result{Tag: "SHOW", Rows: rows}, err
		},
	}
}

// Handler finds the handler of a statement.
func (r *Registry) Handler(statement syntax.Statement) (Handler, bool) {
	handler, found := r.handlers[reflect.TypeOf(subject(statement))]
	return handler, found
}

// subject is the value whose Go type tells what kind of statement this is.
func subject(statement syntax.Statement) any {
	if standard, ok := statement.(*syntax.Standard); ok {
		return standard.Node.Node
	}
	return statement
}
