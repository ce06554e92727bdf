package catalog

import (
	"strings"

	"github.com/freshetdb/freshet/sql/types"
)

// View is the form of a view.
type View struct {
	Query *Text `json:"query"`
	// Options are as they were written, each as name=value. The list is only ever replaced whole.
	Options []string `json:"options,omitempty"`
}

// The options of a view.
const (
	// CheckOption is local or cascaded.
	CheckOption = "check_option"
	// SecurityBarrier keeps the rows that the view leaves out from its readers' functions.
	SecurityBarrier = "security_barrier"
	// SecurityInvoker has the view's relations read with its reader's rights, and not its owner's.
	SecurityInvoker = "security_invoker"
)

// Option gives the value of a view's option in lower case, or "".
func (r *Relation) Option(name string) string {
	if view := r.View(); view != nil {
		for _, option := range view.Options {
			if value, found := strings.CutPrefix(option, name+"="); found {
				return strings.ToLower(value)
			}
		}
	}
	return ""
}

// HasOption reports whether a view's Boolean option is on.
func (r *Relation) HasOption(name string) bool {
	on, _ := types.ParseBool(r.Option(name))
	return on
}

// MaterializedView is the form of a view whose rows are stored.
type MaterializedView struct {
	View
	Stored
	// Unpopulated marks one that was made WITH NO DATA.
	Unpopulated bool `json:"unpopulated,omitempty"`
	// Refreshed is when a statement last filled it, as a timestamptz. It rises each time.
	Refreshed int64 `json:"refreshed,omitempty"`
}

func (*View) kind() Kind             { return ViewKind }
func (*MaterializedView) kind() Kind { return MaterializedViewKind }

func (v *View) clone() Form { return new(*v) }

func (v *MaterializedView) clone() Form {
	clone := *v
	clone.Stored = v.cloned()
	return &clone
}

// View is the definition of a view of either kind, and nil for any other relation.
func (r *Relation) View() *View {
	if materialized := r.MaterializedView(); materialized != nil {
		return &materialized.View
	}
	return formOf[*View](r)
}

// MaterializedView is nil for any other relation.
func (r *Relation) MaterializedView() *MaterializedView { return formOf[*MaterializedView](r) }

// Query defines a view of either kind, and is nil for any other relation.
func (r *Relation) Query() *Text {
	if view := r.View(); view != nil {
		return view.Query
	}
	return nil
}

// Unpopulated reports whether the relation is a materialized view that cannot be read yet.
func (r *Relation) Unpopulated() bool {
	return r.MaterializedView() != nil && r.MaterializedView().Unpopulated
}
