package catalog

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
)

// TableTrigger is a trigger of a table or a view.
type TableTrigger struct {
	ID   OID    `json:"id"`
	Name string `json:"name"`
	// Function is a routine that returns trigger, or one of BuiltInTriggers.
	Function OID      `json:"function"`
	Args     []string `json:"args,omitempty"`
	Timing   Timing   `json:"timing"`
	Events   Event    `json:"events"`
	ForRow   bool     `json:"for_row,omitempty"`
	// Columns are those of UPDATE OF.
	Columns []ColumnID `json:"columns,omitempty"`
	When    *Text      `json:"when,omitempty"`
	// OldTable and NewTable name the transition tables, or are empty.
	OldTable string `json:"old_table,omitempty"`
	NewTable string `json:"new_table,omitempty"`
	// Inherits, in a partition, is the trigger of the table above of which this is a copy.
	Inherits OID `json:"inherits,omitempty"`
	// Enabled is spelled as in pg_trigger.
	Enabled Enablement `json:"enabled"`
	// Constraint is zero but in a constraint trigger, which alone has a Deferral and may have a From.
	Constraint OID `json:"constraint,omitempty"`
	Deferral
	From    OID    `json:"from,omitempty"`
	Comment string `json:"comment,omitempty"`
}

// BuiltInTriggers names the trigger functions that are part of the program.
var BuiltInTriggers = map[OID]string{
	SuppressRedundantUpdates: "suppress_redundant_updates_trigger",
	UpdateVector:             "tsvector_update_trigger",
	UpdateVectorByColumn:     "tsvector_update_trigger_column",
}

// Their OIDs.
const (
	SuppressRedundantUpdates OID = 1291
	UpdateVector             OID = 3752
	UpdateVectorByColumn     OID = 3753
)

// Timing is spelled as in SQL.
type Timing string

// The timings.
const (
	Before    Timing = "BEFORE"
	After     Timing = "AFTER"
	InsteadOf Timing = "INSTEAD OF"
)

// Event is a set of the kinds of write. Its bits are those of pg_trigger.tgtype.
type Event uint8

// The events.
const (
	OnInsert Event = 4 << iota
	OnDelete
	OnUpdate
	OnTruncate
)

// Each lists the single events of a set.
func (e Event) Each() []Event {
	all := []Event{OnInsert, OnDelete, OnUpdate, OnTruncate}
	return slices.DeleteFunc(all, func(one Event) bool { return e&one == 0 })
}

// String names a single event as SQL does.
func (e Event) String() string {
	switch e {
	case OnInsert:
		return "INSERT"
	case OnDelete:
		return "DELETE"
	case OnUpdate:
		return "UPDATE"
	}
	return "TRUNCATE"
}

// Enablement says under which session_replication_role a trigger fires.
type Enablement string

// The enablements.
const (
	FiresOnOrigin  Enablement = "O"
	FiresOnReplica Enablement = "R"
	FiresAlways    Enablement = "A"
	Disabled       Enablement = "D"
)

// Fires reports whether the trigger is enabled, on a replica or on an origin.
func (t *TableTrigger) Fires(onReplica bool) bool {
	return t.Enabled == FiresAlways || t.Enabled == FiresOnReplica && onReplica || t.Enabled == FiresOnOrigin && !onReplica
}

// Trigger finds one of the relation's triggers, or gives nil.
func (r *Relation) Trigger(id OID) *TableTrigger {
	return lists.First(r.Triggers, func(t TableTrigger) bool { return t.ID == id })
}

// TriggerNamed is Trigger by name.
func (r *Relation) TriggerNamed(name string) *TableTrigger {
	return lists.First(r.Triggers, func(t TableTrigger) bool { return t.Name == name })
}

// SortTriggers puts the triggers of a relation that is being changed in the order in which they fire.
func (r *Relation) SortTriggers() {
	slices.SortFunc(r.Triggers, func(a, b TableTrigger) int { return cmp.Compare(a.Name, b.Name) })
}

// Intercepted is the events for which a view has INSTEAD OF triggers.
func (r *Relation) Intercepted() (events Event) {
	for i := range r.Triggers {
		if r.Triggers[i].Timing == InsteadOf {
			events |= r.Triggers[i].Events
		}
	}
	return events
}

// TableOfTrigger finds the relation that has a trigger.
func (c *Catalog) TableOfTrigger(id OID) *Relation {
	return c.Relation(c.named(id, constrainedTables, ""))
}
