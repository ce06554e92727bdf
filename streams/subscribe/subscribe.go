// Package subscribe is subscriptions: local tables that follow another database's log, or a topic.
//
// A subscription's definition is in the catalog. Its progress and its members, one for each table, are in a space of
// their own (state.go), since they change with the rows. Three invariants give the promise:
//
//   - There is one position, and it commits with the rows. The source hears of it only once it is durable.
//   - Every member that follows is at that position. To copy a table, the job opens a snapshot, applies the log up to
//     it, and goes on only when the copy is done. So no table has a position of its own, and none is ever ahead.
//     (Letting the others go on was rejected: a query would then see part of a transaction.)
//   - Only the job changes that state, or a statement that has first stopped the job (activity.go).
//
// A job (job.go) follows the log (queue.go, leg.go, apply.go), copies tables (copy.go) and watches the source's catalog
// (survey.go, reconcile.go). Package source is what it needs of the other side, and package schema does its DDL.
package subscribe

import (
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/pipeline"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// Config is what subscriptions need of the server.
type Config struct {
	Dialer outbound.Dialer
	// Drivers are by the scheme of a connection.
	Drivers map[string]source.Driver
}

type service struct {
	Config
	clock follow.Clock

	mu         sync.Mutex
	activities map[catalog.OID]*activity
}

// Register adds the statements, the views and the jobs.
func Register(registry *plug.Registry, scheduler *follow.Scheduler, graph *pipeline.Pipeline, config Config) {
	s := &service{Config: config, clock: scheduler.Clock(), activities: map[catalog.OID]*activity{}}
	plug.HandleCommand(registry, func(f *run.Frame, statement *syntax.CreateSubscription) (string, error) {
		return "", s.create(f, statement)
	})
	plug.HandleCommand(registry, func(f *run.Frame, statement *syntax.AlterSubscription) (string, error) {
		return "", s.alter(f, statement)
	})
	plug.HandleCommand(registry, func(f *run.Frame, statement *pg.DropSubscriptionStmt) (string, error) {
		return "", s.drop(f, statement)
	})
	subscriptions.Register(registry, recipe)
	registry.Views = append(registry.Views, s.views()...)
	registry.Observers = append(registry.Observers, s.observe)
	scheduler.Plan(s.jobs)
	graph.Add(s.nodes)
}
