package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/streams/pipeline"
)

// nodeRow is a row of freshet.pipeline.
type nodeRow struct {
	*pipeline.Vertex
	Title, DatabaseName, Obstacle string
	Sources                       string
	Destination                   string
	RatePlot, LagPlot             plot
}

// HasRate is false of a view, which does not count its work.
func (n nodeRow) HasRate() bool { return n.Kind != pipeline.View }

// anchor is the id of a node's row.
func anchor(v *pipeline.Vertex) string { return fmt.Sprint("node-", v.ID) }

// tally is how many nodes are in a state.
type tally struct {
	State pipeline.State
	Nodes int64
}

// troubles counts the nodes that are not ok, worst first.
func troubles(g *pipeline.Graph) (tallies []tally) {
	for _, state := range pipeline.States {
		if nodes := g.Count(state); nodes > 0 && state != pipeline.OK {
			tallies = append(tallies, tally{state, int64(nodes)})
		}
	}
	return tallies
}

// worstFirst goes by no figure that changes from moment to moment, so that rows stay where they
// are, but for a lag that is long enough to matter.
func worstFirst(g *pipeline.Graph) []*pipeline.Vertex {
	overdue := func(v *pipeline.Vertex) time.Duration {
		if v.State == pipeline.OK {
			return 0
		}
		return v.Lag.Truncate(time.Minute)
	}
	return slices.SortedStableFunc(slices.Values(g.Vertices), func(a, b *pipeline.Vertex) int {
		return cmp.Or(
			cmp.Compare(slices.Index(pipeline.States, a.State), slices.Index(pipeline.States, b.State)),
			cmp.Compare(overdue(b), overdue(a)))
	})
}

func (p *Page) addPipeline(r *report) error {
	g, err := p.Pipeline.Read(p.Engine.Store())
	if err != nil {
		return err
	}
	sorted := firstOf(worstFirst(g))
	r.Troubles, r.Nodes = troubles(g), section[nodeRow]{Total: sorted.Total, Hidden: sorted.Hidden}
	for _, v := range sorted.Rows {
		row := describe(g, v)
		row.RatePlot, row.LagPlot = p.history.plots(v.ID)
		r.Nodes.Rows = append(r.Nodes.Rows, row)
	}
	drawn := sorted.Rows[:min(len(sorted.Rows), maxDrawnNodes)]
	r.Drawings, r.Undrawn = draw(sketchOf(g, drawn)), sorted.Total-int64(len(drawn))
	return nil
}

func describe(g *pipeline.Graph, v *pipeline.Vertex) nodeRow {
	row := nodeRow{Vertex: v, Title: g.NameIn(v.Database, v), DatabaseName: g.DatabaseName(v), Destination: v.To}
	var sources []string
	for _, above := range v.Above {
		if slices.Contains(v.Reads, above.ID) {
			sources = append(sources, g.NameIn(v.Database, above))
		}
	}
	for _, table := range g.Tables(v) {
		sources = append(sources, g.TableNameIn(v.Database, table))
	}
	row.Sources = cmp.Or(v.From, strings.Join(sources, ", "))
	if target := g.Catalog.Relation(v.Fills); target != nil && v.Fills != v.ID {
		row.Destination = g.TableNameIn(v.Database, target)
	}
	if v.BlockedBy != nil {
		row.Obstacle = g.NameIn(v.Database, v.BlockedBy)
	}
	return row
}
