package pipeline

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// Graph is the nodes of one version of the catalog, with the edges between them.
type Graph struct {
	Catalog *catalog.Catalog
	// Vertices has each after those above it. Table streams can be renamed into a ring, which is
	// cut at an arbitrary edge.
	Vertices []*Vertex

	// feeders has each node under its own ID, and under the relation that it fills.
	feeders map[catalog.OID][]*Vertex
}

// Vertex is a node in its place. Only a graph from [Pipeline.Read] has the Standing and the Verdict.
type Vertex struct {
	Node
	// Above are the nodes that it follows, directly or through a relation that they fill.
	Above []*Vertex
	Standing
	Verdict
}

// Read measures and judges all nodes.
func (p *Pipeline) Read(store *storage.Store) (*Graph, error) {
	now := p.present(store)
	defer now.View.Release()
	g, err := p.graphOf(now)
	if err != nil {
		return nil, err
	}
	for _, v := range g.Vertices {
		v.Standing = p.measure(v, now)
		v.judge(now.Now)
	}
	return g, nil
}

// measure gives a node that cannot be measured the look of one that has failed, so that it hides no other.
func (p *Pipeline) measure(v *Vertex, now Moment) Standing {
	standing, err := v.Measure(now)
	if err != nil {
		return Standing{Loading: true, Error: err.Error()}
	}
	if err := p.scheduler.Failure(v.ID); err != nil && standing.Error == "" {
		standing.Error = err.Error()
	}
	return standing
}

func (p *Pipeline) graphOf(now Moment) (*Graph, error) {
	var nodes []Node
	for _, list := range p.listers {
		some, err := list(now.Catalog)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, some...)
	}
	for i := range nodes {
		if err := nodes[i].addFollowed(now.View); err != nil {
			return nil, err
		}
	}
	return link(now.Catalog, nodes), nil
}

// addFollowed adds to the Reads what the catalog does not tell of: the tables that a query reads through functions.
func (n *Node) addFollowed(view *storage.View) error {
	if n.Kept == 0 {
		return nil
	}
	tables, err := upkeep.TablesOf(view, n.Kept)
	for _, table := range tables {
		if !slices.Contains(n.Reads, table) {
			n.Reads = append(n.Reads, table)
		}
	}
	return err
}

func link(cat *catalog.Catalog, nodes []Node) *Graph {
	g := &Graph{Catalog: cat, feeders: map[catalog.OID][]*Vertex{}}
	all := make([]*Vertex, len(nodes))
	for i, node := range nodes {
		v := &Vertex{Node: node}
		all[i], g.feeders[v.ID] = v, append(g.feeders[v.ID], v)
		if v.Fills != 0 && v.Fills != v.ID {
			g.feeders[v.Fills] = append(g.feeders[v.Fills], v)
		}
	}
	for _, v := range all {
		v.Above = g.feeding(v.Reads)
	}
	g.Vertices = upstreamFirst(all)
	return g
}

// feeding lists the nodes that have these IDs or fill these relations, each once.
func (g *Graph) feeding(ids []catalog.OID) (feeders []*Vertex) {
	for _, id := range ids {
		for _, v := range g.feeders[id] {
			if !slices.Contains(feeders, v) {
				feeders = append(feeders, v)
			}
		}
	}
	return feeders
}

// upstreamFirst lists some vertices and all that are above them.
func upstreamFirst(from []*Vertex) (sorted []*Vertex) {
	type visit struct {
		vertex *Vertex
		left   []*Vertex
	}
	seen := map[*Vertex]bool{}
	for path := []visit{{left: from}}; ; {
		top := &path[len(path)-1]
		switch {
		case len(top.left) > 0:
			next := top.left[0]
			top.left = top.left[1:]
			if !seen[next] {
				seen[next], path = true, append(path, visit{next, next.Above})
			}
		case top.vertex == nil:
			return sorted
		default:
			sorted, path = append(sorted, top.vertex), path[:len(path)-1]
		}
	}
}

// Tables are the relations with rows that a node reads, less those which are nodes themselves.
func (g *Graph) Tables(v *Vertex) (tables []*catalog.Relation) {
	for _, id := range v.Reads {
		isNode := slices.ContainsFunc(g.feeders[id], func(feeder *Vertex) bool { return feeder.ID == id })
		if table := g.Catalog.Relation(id); table != nil && table.Kind() != catalog.ViewKind && !isNode {
			tables = append(tables, table)
		}
	}
	return tables
}

// Count is how many nodes are in a state.
func (g *Graph) Count(state State) (nodes int) {
	for _, v := range g.Vertices {
		if v.State == state {
			nodes++
		}
	}
	return nodes
}

// DatabaseName is that of a node's database.
func (g *Graph) DatabaseName(v *Vertex) string { return object.NameOf(g.Catalog, v.Database) }

// NameIn is a node's qualified name, with its database unless that is the given one.
func (g *Graph) NameIn(database catalog.OID, v *Vertex) string {
	name := syntax.QuoteName(v.Name)
	if v.Schema != "" {
		name = syntax.QuoteName(v.Schema) + "." + name
	}
	return g.prefix(database, v.Database) + name
}

// TableNameIn is NameIn for a relation.
func (g *Graph) TableNameIn(database catalog.OID, table *catalog.Relation) string {
	return g.prefix(database, g.Catalog.DatabaseOf(table)) + g.Catalog.QualifiedName(table)
}

func (g *Graph) prefix(from, to catalog.OID) string {
	if other := g.Catalog.Database(to); other != nil && to != from {
		return syntax.QuoteName(other.Name) + "."
	}
	return ""
}
