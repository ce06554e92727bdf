// Package matview gives materialized views their REFRESH ON CHANGE and REFRESH EVERY.
//
// Such a view is an ordinary one, filled by the statement that creates it, with a refresh object
// beside it in the catalog. For each of those a job has package upkeep do the rest.
package matview

import (
	"strconv"
	"sync"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/pipeline"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// refreshes are in the schema freshet, each named by its view's OID.
const refreshes object.Kind[definition] = "refresh"

type refresh = object.Of[definition]

type definition struct {
	View catalog.OID `json:"view"`
	// Schedule is nil for ON CHANGE.
	Schedule *follow.Schedule  `json:"schedule,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
}

func refreshName(view catalog.OID) string { return strconv.FormatUint(uint64(view), 10) }

// refreshOf is nil for REFRESH OFF.
func refreshOf(cat *catalog.Catalog, view catalog.OID) *catalog.Extra {
	return cat.ExtraNamed(catalog.FreshetSchema, string(refreshes), refreshName(view))
}

type service struct {
	clock follow.Clock

	mu sync.Mutex
	// failures has the views whose last refresh failed.
	failures map[catalog.OID]failure
}

// Register adds the REFRESH clause, the jobs that carry it out, and freshet.materialized_views.
func Register(registry *plug.Registry, scheduler *follow.Scheduler, graph *pipeline.Pipeline) {
	s := &service{clock: scheduler.Clock(), failures: map[catalog.OID]failure{}}
	plug.HandleCommand(registry, s.create)
	plug.HandleCommand(registry, s.alter)
	run.DefineReport(registry.Features, run.Kind{Reads: true, Tag: "EXPLAIN"}, explainColumns, explain)
	registry.Observers = append(registry.Observers, observe)
	registry.Views = append(registry.Views, s.statusView())
	refreshes.Register(registry, recipe)
	scheduler.Plan(s.jobs)
	graph.Add(s.nodes)
}

// observe ends the upkeep of a view that is dropped, or emptied by REFRESH ... WITH NO DATA. After any other
// REFRESH it starts again from there.
func observe(f *run.Frame, before, after catalog.Descriptor, _ bool) error {
	view, isRelation := before.(*catalog.Relation)
	if !isRelation {
		return nil
	}
	extra := refreshOf(f.Catalog(), view.ID)
	switch now, _ := after.(*catalog.Relation); {
	case extra == nil:
		return nil
	case now == nil:
		return stopRefresh(f, view.ID, extra)
	case now.Unpopulated():
		return upkeep.Release(f, view.ID)
	case now.MaterializedView().Refreshed != view.MaterializedView().Refreshed:
		f.After(func() error { return restart(f, view.ID) })
	}
	return nil
}

func restart(env Env, view catalog.OID) error {
	extra := refreshOf(env.Catalog(), view)
	if extra == nil || env.Catalog().Relation(view).Unpopulated() {
		return nil
	}
	r, err := refreshes.Decode(extra)
	if err != nil {
		return err
	}
	return upkeep.Restart(env, specOf(env.Catalog(), r))
}

func specOf(cat *catalog.Catalog, r *refresh) *upkeep.Spec {
	view := cat.Relation(r.Def.View)
	return &upkeep.Spec{
		ID: view.ID, Table: view, Query: *view.Query(), Periodic: r.Def.Schedule != nil,
		Database: cat.DatabaseOf(view), Role: view.Owner, Settings: r.Def.Settings,
	}
}
