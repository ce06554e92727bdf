// Package streams wires together everything that follows the change log. Its parts are:
//
//   - follow: the scheduler, log reader and feeds that all consumers share
//   - monitor: CREATE STREAM
//   - sink: data sinks, credentials, and delivery to webhooks and Kafka
//   - tracking: change tracking and the CHANGES clause
//   - delta: the circuits that turn changes to a query's tables into changes to its result
//   - upkeep: keeping a table, or another target, equal to a query
//   - mirror: data streams and their engines
//   - matview: materialized views that refresh themselves
//   - subscribe: tables that follow another database, or a topic
//   - watch: SUBSCRIBE
//   - pipeline: all of them as one graph, for freshet.pipeline and freshet.wait_for
//   - object: typed access to the catalog objects that these define
package streams

import (
	"maps"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/matview"
	"github.com/freshetdb/freshet/streams/mirror"
	"github.com/freshetdb/freshet/streams/monitor"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/pipeline"
	"github.com/freshetdb/freshet/streams/sink"
	"github.com/freshetdb/freshet/streams/subscribe"
	"github.com/freshetdb/freshet/streams/subscribe/mysql"
	"github.com/freshetdb/freshet/streams/subscribe/postgres"
	"github.com/freshetdb/freshet/streams/subscribe/source"
	"github.com/freshetdb/freshet/streams/tracking"
	"github.com/freshetdb/freshet/streams/upkeep"
	"github.com/freshetdb/freshet/streams/watch"
)

// Config is what the consumers need of the server.
type Config struct {
	Dialer outbound.Dialer
	Log    zerolog.Logger
	Clock  follow.Clock
	// MaxLogAge is the lag at which a data stream goes stale.
	MaxLogAge time.Duration
	// Drivers are more kinds of source for subscriptions, by the scheme of a connection.
	Drivers map[string]source.Driver
}

// Consumers is what runs the consumers, and what tells how they do.
type Consumers struct {
	*follow.Scheduler
	Pipeline *pipeline.Pipeline
}

// Register adds the statements and views, before the engine opens. Start the scheduler that it
// returns once the engine is open, and Close it before the engine closes.
func Register(registry *plug.Registry, config Config) Consumers {
	scheduler := follow.NewScheduler(config.Clock, config.Log)
	graph := pipeline.Register(registry, scheduler)
	sink.Register(registry, config.Dialer)
	monitor.Register(registry, scheduler, graph, config.Dialer)
	object.Register(registry, map[syntax.ObjectKind]object.Statements{
		syntax.KindStream:     monitor.Statements,
		syntax.KindSink:       sink.SinkStatements,
		syntax.KindCredential: sink.CredentialStatements,
	})
	registry.Observers = append(registry.Observers, upkeep.Observe)
	tracking.Register(registry, config.Clock)
	mirror.Register(registry, scheduler, graph, config.MaxLogAge)
	matview.Register(registry, scheduler, graph)
	drivers := map[string]source.Driver{source.Postgres: postgres.Open, "mysql": mysql.Open}
	maps.Copy(drivers, config.Drivers)
	subscribe.Register(registry, scheduler, graph, subscribe.Config{Dialer: config.Dialer, Drivers: drivers})
	watch.Register(registry, scheduler)
	scheduler.Plan(follow.CombinedJobs)
	return Consumers{scheduler, graph}
}
