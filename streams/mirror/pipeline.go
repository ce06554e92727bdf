package mirror

import (
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/pipeline"
)

// nodes are the data streams, each under the name of its copy.
func (s *service) nodes(cat *catalog.Catalog) (nodes []pipeline.Node, err error) {
	all, err := allStreams(cat)
	for _, found := range all {
		copied := cat.Relation(found.Def.Copy)
		nodes = append(nodes, pipeline.Node{
			Kind: pipeline.DataStream, ID: copied.ID, Database: cat.DatabaseOf(copied),
			Schema: object.NameOf(cat, copied.Parent), Name: copied.Name,
			Reads: pipeline.Beneath(cat, []catalog.OID{found.Def.Source}), Fills: copied.ID, Kept: copied.ID,
			Access:  func(role catalog.OID) pipeline.Access { return access(cat, role, found) },
			Measure: func(now pipeline.Moment) (pipeline.Standing, error) { return s.standing(now, found) },
		})
	}
	return nodes, err
}

func access(cat *catalog.Catalog, role catalog.OID, found *stream) pipeline.Access {
	switch {
	case cat.IsMember(role, catalog.CDCAdmin) || cat.Owns(role, found.Extra):
		return pipeline.Inspected
	case cat.Allowed(role, cat.Relation(found.Def.Copy), catalog.Select):
		return pipeline.Listed
	}
	return pipeline.Hidden
}

func (s *service) standing(now pipeline.Moment, found *stream) (pipeline.Standing, error) {
	latest := s.history.latest(found.ID)
	standing := pipeline.Standing{Handled: latest.readSoFar}
	if found.Def.Halted != "" {
		// It has let go of the log, so only a new load can bring it up to date.
		halted := last(found.Def.Halts)
		standing.Loading, standing.Since = true, halted.Time
		standing.Paused, standing.Error = "it is "+strings.ToLower(string(found.Def.Halted)), halted.Reason
		return standing, nil
	}
	if latest.err != nil {
		standing.Error = latest.err.Error()
	}
	if found.Def.Suspended {
		standing.Paused = "it is suspended"
	} else if err := s.requireLoading(now.Catalog); err != nil {
		standing.Paused = err.Error()
	}
	status, err := specOf(now.Catalog, found).Status(now.View)
	standing.Loading = status.Loading
	standing.Owe(status.Owed(now.Now))
	return standing, err
}
