// Package pipeline sees all that keeps itself up, from subscriptions to streams, as one graph. It
// serves freshet.pipeline and freshet.wait_for, and the status page and the metrics read the same
// [Graph].
//
// Each kind of consumer adds a [Lister] of its nodes. A [Node] says what it reads and fills, which
// gives the edges, and how it stands by itself. Whatever follows from the edges, such as being
// blocked or the lag from the first source, is worked out here.
//
// Nothing here takes a lock, so the pipeline can be read while it is stuck.
package pipeline

import (
	"context"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/streams/follow"
)

// Kind is a kind of node, as freshet.pipeline spells it.
type Kind string

// The kinds.
const (
	Subscription    Kind = "subscription"
	SubscribedTable Kind = "subscribed table"
	View            Kind = "view"
	DataStream      Kind = "data stream"
	Stream          Kind = "stream"
	Slot            Kind = "slot"
)

// Lister lists the nodes of one kind of consumer, in all databases. It reads nothing but the catalog.
type Lister func(*catalog.Catalog) ([]Node, error)

// Node is one consumer.
type Node struct {
	Kind Kind
	// ID is that of its [follow.Job] if it has one, and else of its object. No two nodes share one.
	ID       catalog.OID
	Database catalog.OID
	// Schema is empty for what lives in no schema.
	Schema, Name string

	// Reads are the relations and the other nodes that it follows. Fills is the relation that it
	// writes, if any.
	Reads []catalog.OID
	Fills catalog.OID
	// Kept is the ID of its [upkeep.Spec], if it has one. The tables which that follows count among the Reads.
	Kept catalog.OID
	// Relays says that a change takes two commits to pass it, and counts as new after the first.
	Relays bool
	// From and To name what it reads or writes outside the server, without secrets.
	From, To string

	// Access is what a role may see of it. Members of pg_monitor see all without asking.
	Access func(role catalog.OID) Access
	// Measure must be quick, take no lock and call nobody.
	Measure func(Moment) (Standing, error)
	// AskSource is set if the node follows something outside. It finds out how far that has got now,
	// and returns a quick test of whether the node has committed everything up to there.
	AskSource func(context.Context) (Reached, error)
}

// IDs gives relations as a node's Reads.
func IDs(relations []*catalog.Relation) (ids []catalog.OID) {
	for _, relation := range relations {
		ids = append(ids, relation.ID)
	}
	return ids
}

// Beneath gives some relations, and those under the views among them, as a node's Reads.
func Beneath(cat *catalog.Catalog, relations []catalog.OID) []catalog.OID {
	var all catalog.Text
	for _, id := range relations {
		all.Names = append(all.Names, catalog.FrozenName{ID: id})
	}
	return IDs(follow.Beneath(cat, all))
}

// Reached reports whether a node has got to some point.
type Reached func() (bool, error)

// Access is how much of a node a role may see.
type Access int

// The levels of access, each of which includes the one before.
const (
	Hidden Access = iota
	// Listed is all but the text of an error, which may quote rows.
	Listed
	Inspected
)

// Moment is the present, for all the nodes that are measured together.
type Moment struct {
	Store *storage.Store
	// View is the newest, and Catalog the one that it shows, from which the nodes were listed.
	View    *storage.View
	Catalog *catalog.Catalog
	Now     time.Time
}

// Standing is how a node does by itself, whatever is above it. The zero Standing is up to date.
type Standing struct {
	// Since is the time of the oldest change that it has yet to show, and zero if there is none.
	Since time.Time
	// Due is when a node on a schedule will handle that change. Until then it does not count as behind.
	Due time.Time
	// Loading says that it has more to do than to handle changes.
	Loading bool
	// Paused is why it waits for an operator, such as "suspended".
	Paused string
	// Error is why its last attempt failed, or why it has stopped.
	Error string

	// Backlog counts the changes that it has yet to handle, which hold on to RetainedBytes of a log.
	Backlog, RetainedBytes int64
	// Parked counts the messages or records that it has set aside.
	Parked int64
	// Handled is a running count of its work, for a rate. It may start again from zero.
	Handled int64
}

// Owe notes what a log holds for the node.
func (s *Standing) Owe(backlog changelog.Backlog) {
	s.Backlog, s.RetainedBytes = int64(backlog.Changes), int64(backlog.Bytes)
	if backlog.Changes > 0 {
		s.Since = backlog.Oldest
	}
}

// Pipeline knows the kinds of consumer.
type Pipeline struct {
	scheduler *follow.Scheduler
	listers   []Lister
}

// Register adds freshet.pipeline and freshet.wait_for.
func Register(registry *plug.Registry, scheduler *follow.Scheduler) *Pipeline {
	p := &Pipeline{scheduler: scheduler}
	registry.Views = append(registry.Views, p.view())
	registry.AddFunctions(p.waitFunction())
	return p
}

// Add adds a kind of consumer. It must be called before the engine opens.
func (p *Pipeline) Add(lister Lister) { p.listers = append(p.listers, lister) }

// present takes the present moment, whose View must be released.
func (p *Pipeline) present(store *storage.Store) Moment {
	view := store.View()
	return Moment{Store: store, View: view, Catalog: view.State().(*catalog.Catalog), Now: p.scheduler.Clock().Now()}
}
