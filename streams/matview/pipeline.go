package matview

import (
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/pipeline"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// nodes are the views that refresh themselves.
func (s *service) nodes(cat *catalog.Catalog) (nodes []pipeline.Node, err error) {
	all, err := refreshes.List(cat, func(*catalog.Extra) bool { return true })
	for _, r := range all {
		spec := specOf(cat, r)
		view := spec.Table
		nodes = append(nodes, pipeline.Node{
			Kind: pipeline.View, ID: view.ID, Database: spec.Database,
			Schema: object.NameOf(cat, view.Parent), Name: view.Name,
			Reads: pipeline.IDs(follow.Beneath(cat, spec.Query)), Fills: view.ID, Kept: spec.ID,
			Access:  func(role catalog.OID) pipeline.Access { return access(cat, role, view) },
			Measure: func(now pipeline.Moment) (pipeline.Standing, error) { return s.standing(now, r, spec) },
		})
	}
	return nodes, err
}

// access keeps an error from a role that may not read all the sources, since it may quote rows that the view lacks.
func access(cat *catalog.Catalog, role catalog.OID, view *catalog.Relation) pipeline.Access {
	if cat.Owns(role, view) {
		return pipeline.Inspected
	}
	if cat.PrivilegesOnAny(role, view) == 0 {
		return pipeline.Hidden
	}
	for _, source := range follow.Beneath(cat, *view.Query()) {
		if !cat.SeesAll(role, source) {
			return pipeline.Listed
		}
	}
	return pipeline.Inspected
}

func (s *service) standing(now pipeline.Moment, r *refresh, spec *upkeep.Spec) (pipeline.Standing, error) {
	if spec.Table.Unpopulated() {
		return pipeline.Standing{Loading: true, Paused: "it has not been populated"}, nil
	}
	status, err := spec.Status(now.View)
	standing := pipeline.Standing{Error: s.lastFailure(r.Def.View, status).message}
	if r.Def.Schedule != nil {
		// It follows no log, so anything may have changed since its last run.
		standing.Since = lastSuccess(spec.Table, status)
		standing.Due = r.Def.Schedule.Next(standing.Since)
		return standing, err
	}
	standing.Loading = status.Loading
	standing.Owe(status.Owed(now.Now))
	return standing, err
}
