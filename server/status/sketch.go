package status

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/streams/pipeline"
)

// The picture has at most so many nodes, and then as many of their tables and addresses as make maxShapes.
const (
	maxDrawnNodes = 40
	maxShapes     = 120
)

// shape is a node of the pipeline, a table between nodes, or an address outside the server.
type shape struct {
	Title, Kind string
	// Node is nil but for a node.
	Node *pipeline.Vertex
	// above and below are the ends of its arrows.
	above, below []*shape
}

func (s *shape) pointAt(next *shape) {
	if s != nil && next != nil && s != next && !slices.Contains(s.below, next) {
		s.below, next.above = append(s.below, next), append(next.above, s)
	}
}

// sketch is the shapes of the picture, which have no places yet.
type sketch struct {
	graph *pipeline.Graph
	// home is the database whose name goes without saying.
	home   catalog.OID
	shapes []*shape
	byID   map[catalog.OID]*shape
}

// sketchOf keeps the nodes in the order of their creation, so that a change of state moves nothing.
func sketchOf(g *pipeline.Graph, nodes []*pipeline.Vertex) []*shape {
	s := &sketch{graph: g, byID: map[catalog.OID]*shape{}}
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b *pipeline.Vertex) int { return cmp.Compare(a.ID, b.ID) })
	if len(nodes) > 0 {
		s.home = nodes[0].Database
	}
	for _, v := range nodes {
		s.byID[v.ID] = s.add(&shape{Title: g.NameIn(s.home, v), Kind: string(v.Kind), Node: v})
	}
	for _, v := range nodes {
		s.connect(v)
	}
	return s.shapes
}

// add gives nil once the picture is full.
func (s *sketch) add(next *shape) *shape {
	if len(s.shapes) == maxShapes {
		return nil
	}
	s.shapes = append(s.shapes, next)
	return next
}

func (s *sketch) connect(v *pipeline.Vertex) {
	own := s.byID[v.ID]
	for _, above := range v.Above {
		if slices.Contains(v.Reads, above.ID) {
			s.byID[above.ID].pointAt(own)
		}
	}
	for _, table := range s.graph.Tables(v) {
		s.table(table).pointAt(own)
	}
	if target := s.graph.Catalog.Relation(v.Fills); target != nil {
		own.pointAt(s.table(target))
	}
	if v.From != "" {
		s.add(&shape{Title: v.From, Kind: "source"}).pointAt(own)
	}
	if v.To != "" {
		own.pointAt(s.add(&shape{Title: v.To, Kind: "destination"}))
	}
}

func (s *sketch) table(table *catalog.Relation) *shape {
	if s.byID[table.ID] == nil {
		s.byID[table.ID] = s.add(&shape{Title: s.graph.TableNameIn(s.home, table), Kind: catalog.Noun(table)})
	}
	return s.byID[table.ID]
}

// flowOrder splits shapes into the groups that arrows connect. In each, a shape comes soon after all
// that point at it, unless they form a ring.
func flowOrder(shapes []*shape) (groups [][]*shape) {
	entered := map[*shape]bool{}
	var group []*shape
	var climb func(*shape)
	climb = func(s *shape) {
		if !entered[s] {
			entered[s] = true
			for _, above := range s.above {
				climb(above)
			}
			group = append(group, s)
		}
	}
	for _, first := range shapes {
		group = nil
		climb(first)
		for pending := slices.Clone(group); len(pending) > 0; {
			last, known := pending[len(pending)-1], len(group)
			if i := slices.IndexFunc(last.below, func(s *shape) bool { return !entered[s] }); i >= 0 {
				climb(last.below[i])
				pending = append(pending, group[known:]...)
			} else {
				pending = pending[:len(pending)-1]
			}
		}
		if group != nil {
			groups = append(groups, group)
		}
	}
	return groups
}
