package catalog

import (
	"maps"
	"slices"
)

// External is the form of a table whose rows are on another server.
type External struct {
	Checked
	// Engine names the registered source of the rows. Options are that engine's.
	Engine  string            `json:"engine"`
	Options map[string]string `json:"options,omitempty"`
	// Secrets are the options that nothing may show, such as a password.
	Secrets map[string]string `json:"secrets,omitempty"`
	// Statistics are what the server last said to ANALYZE.
	Statistics *Statistics `json:"statistics,omitempty"`
}

// System is the form of a system relation whose rows are computed when it is read. It is never stored.
type System struct {
	// Shown is what the catalogs call it: a table or a view.
	Shown Kind
}

func (*External) kind() Kind { return ExternalKind }
func (s *System) kind() Kind { return s.Shown }

func (e *External) clone() Form {
	clone := *e
	clone.Checks, clone.Options, clone.Secrets = slices.Clone(e.Checks), maps.Clone(e.Options), maps.Clone(e.Secrets)
	return &clone
}

func (s *System) clone() Form { return new(*s) }

// External is nil for any other relation.
func (r *Relation) External() *External { return formOf[*External](r) }

// Engine names the source of a relation whose rows are not stored here, and is empty for any other.
func (r *Relation) Engine() string {
	switch form := r.Form.(type) {
	case *External:
		return form.Engine
	case *System:
		return SystemEngine
	}
	return ""
}
