// Package mirror is data streams: copies of tables and views, in the schema relationalai.data, that
// follow their sources.
//
// A data stream is an object in the catalog, beside a read-only table of the same name, its copy.
// A job has package upkeep keep the copy up, a batch at a time, each on a worker of an engine. The
// procedures of relationalai.api and relationalai.app only change the catalog, so they are
// transactional, and the scheduler starts and stops the jobs to match.
package mirror

import (
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/pipeline"
)

type service struct {
	clock     follow.Clock
	maxLogAge time.Duration
	started   time.Time
	workers   workers
	history   history
}

// Register adds the procedures, the status views and the jobs. A data stream that lags by maxLogAge goes stale.
func Register(registry *plug.Registry, scheduler *follow.Scheduler, graph *pipeline.Pipeline, maxLogAge time.Duration) {
	s := &service{clock: scheduler.Clock(), maxLogAge: maxLogAge, started: scheduler.Clock().Now()}
	s.history.byStream = map[catalog.OID][]batch{}
	registry.AddFunctions(objectReference)
	registry.AddFunctions(s.streamProcedures()...)
	registry.AddFunctions(s.restoreProcedures()...)
	registry.AddFunctions(s.engineProcedures()...)
	registry.Views = append(registry.Views, s.views()...)
	registry.Observers = append(registry.Observers, s.observe)
	streams.Register(registry, streamRecipe)
	applications.Register(registry, applicationRecipe)
	scheduler.Plan(s.jobs)
	graph.Add(s.nodes)
}
