package pipeline

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

const withheld = "<insufficient privilege>"

// reader is a graph as one session may see it.
type reader struct {
	*Graph
	role, database catalog.OID
}

func readerOf(f *run.Frame, g *Graph) reader { return reader{g, f.Role(), f.Path().Database} }

func (r reader) monitors() bool { return r.Catalog.IsMember(r.role, catalog.Monitor) }

func (r reader) access(v *Vertex) Access {
	if r.monitors() {
		return Inspected
	}
	return v.Access(r.role)
}

func (r reader) name(v *Vertex) string {
	if r.access(v) == Hidden {
		return withheld
	}
	return r.NameIn(r.database, v)
}

func (r reader) tableName(table *catalog.Relation) string {
	if !r.monitors() && r.Catalog.Privileges(r.role, table) == 0 {
		return withheld
	}
	return r.TableNameIn(r.database, table)
}

func (r reader) errorOf(v *Vertex) string {
	if v.Error != "" && r.access(v) != Inspected {
		return withheld
	}
	return v.Error
}

func (r reader) upstream(v *Vertex) (names []string) {
	for _, above := range v.Above {
		names = append(names, r.name(above))
	}
	for _, table := range r.Tables(v) {
		names = append(names, r.tableName(table))
	}
	switch {
	case v.From != "" && r.access(v) == Inspected:
		names = append(names, v.From)
	case v.From != "":
		names = append(names, withheld)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *Pipeline) view() plug.View {
	const columns = `kind text, name text, upstream _text, state text, lag interval, backlog int8, parked int8,
		error text, blocked_by text`
	return plug.RecordView("freshet", "pipeline", columns, func(f *run.Frame, emit func(plug.Record)) error {
		g, err := p.Read(f.Txn().Store())
		if err != nil {
			return err
		}
		r := readerOf(f, g)
		for _, v := range g.Vertices {
			if r.access(v) != Hidden {
				emit(r.record(v))
			}
		}
		return nil
	})
}

func (r reader) record(v *Vertex) plug.Record {
	var upstream []types.Value
	for _, name := range r.upstream(v) {
		upstream = append(upstream, types.Of(name))
	}
	row := plug.Record{
		"kind": types.Of(string(v.Kind)), "name": types.Of(r.name(v)),
		"upstream": types.Of(types.NewArray(types.Text, upstream)), "state": types.Of(string(v.State)),
		"lag":     types.Of(calendar.Interval{Micros: v.Lag.Microseconds()}),
		"backlog": types.Of(v.Backlog), "parked": types.Of(v.Parked),
	}
	if v.Error != "" {
		row["error"] = types.Of(r.errorOf(v))
	}
	if v.BlockedBy != nil {
		row["blocked_by"] = types.Of(r.name(v.BlockedBy))
	}
	return row
}
