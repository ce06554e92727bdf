package catalog

// View is the form of a view.
type View struct {
	Query *Text `json:"query"`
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
