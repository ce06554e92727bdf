// Package plug is where features register with SQL: statements, functions, sources of rows, system
// views, observers of DDL and recipes for dumps. What they register is given the [run.Frame] of the
// statement that needs it.
package plug

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Registry is everything that has been plugged in. It is filled before the engine opens.
type Registry struct {
	*run.Features
	Views []View
	// Extras are by the name of their kind.
	Extras map[string]Extra
}

// NewRegistry has the built-in functions and nothing else.
func NewRegistry() *Registry {
	return &Registry{Features: run.NewFeatures(), Extras: map[string]Extra{}}
}

// Extra is a kind of catalog object that a feature defines.
type Extra struct {
	// NewDefinition makes an empty one, to read a stored one into.
	NewDefinition func() catalog.Definition
	Recipe        Recipe
}

// NewDefinition is a [catalog.Definitions].
func (r *Registry) NewDefinition(kind string) catalog.Definition {
	if extra, known := r.Extras[kind]; known {
		return extra.NewDefinition()
	}
	return nil
}

// HandleCommand registers a statement that changes something, and so is refused in a read-only
// transaction. S is as for [run.Define]. act returns the command tag, or "" for the statement's own.
func HandleCommand[S any](r *Registry, act func(*run.Frame, S) (string, error)) {
	run.DefineAction(r.Features, run.Kind{Reads: true, Writes: true}, act)
}

// HandleShow registers a statement that only reports rows.
func HandleShow[S any](r *Registry, columns func(S) []types.Field, rows func(*run.Frame, S) ([][]types.Value, error)) {
	describe := func(_ *run.Frame, statement S) ([]types.Field, error) { return columns(statement), nil }
	run.DefineReport(r.Features, run.Kind{Reads: true}, describe, rows)
}
