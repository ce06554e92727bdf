package monitor

import (
	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/pipeline"
	"github.com/freshetdb/freshet/streams/sink"
)

// Register handles CREATE and ALTER STREAM, adds the view freshet.streams, and has the scheduler
// run the streams.
func Register(registry *plug.Registry, scheduler *follow.Scheduler, graph *pipeline.Pipeline, dialer outbound.Dialer) {
	streams.Register(registry, recipe)
	plug.HandleCommand(registry, func(f *run.Frame, statement *syntax.CreateStream) (string, error) {
		return statement.Command(), create(f, statement, scheduler.Clock().Now())
	})
	plug.HandleCommand(registry, func(f *run.Frame, statement *syntax.AlterStream) (string, error) {
		return statement.Command(), alter(f, statement, scheduler.Clock().Now())
	})
	registry.Observers = append(registry.Observers, observe, observeSight)
	registry.Views = append(registry.Views, streamsView(scheduler.Clock()))
	scheduler.Plan((&planner{dialer: dialer}).jobs)
	graph.Add(nodes)
}

// planner lists the streams that should be running.
type planner struct {
	dialer outbound.Dialer
	// known saves decoding every stream again for each change to the catalog.
	known map[*catalog.Extra]planned
}

type planned struct {
	stream *stream
	sink   *sink.Sink
	// table is the name of the target, if that is a table.
	table []string
}

func (p *planner) jobs(cat *catalog.Catalog) (jobs []follow.Job) {
	type name struct {
		schema catalog.OID
		name   string
	}
	known, taken := make(map[*catalog.Extra]planned, len(p.known)), map[name]bool{}
	for extra := range cat.Extras(string(streams)) {
		job, err := p.decode(cat, extra)
		if err != nil {
			jobs = append(jobs, follow.Job{ID: extra.ID, Run: func(*follow.Task) error { return err }})
			continue
		}
		known[extra] = job
		// The oldest stream of a name runs, and the others wait for it to drain.
		if key := (name{extra.Parent, nameOf(job.stream)}); !taken[key] {
			taken[key] = true
			jobs = append(jobs, follow.Job{ID: extra.ID, Basis: job.basis(cat), Run: func(task *follow.Task) error {
				return runStream(task, cat, job, p.dialer)
			}})
		}
	}
	p.known = known
	return jobs
}

func (p *planner) decode(cat *catalog.Catalog, extra *catalog.Extra) (job planned, err error) {
	job, found := p.known[extra]
	if !found {
		if job.stream, err = streams.Decode(extra); err != nil {
			return job, err
		}
	}
	if !found || job.sink.Extra != cat.Extra(job.sink.ID) {
		if job.sink, err = sink.Sinks.Get(cat, job.stream.Def.Sink); err != nil {
			return job, err
		}
		job.table = job.sink.Def.Table()
	}
	return job, nil
}

// basis is the stream, its sink and credential, and its enums and functions. The loss of a privilege changes it too.
func (job planned) basis(cat *catalog.Catalog) []catalog.Descriptor {
	basis := []catalog.Descriptor{job.stream.Extra, cat.Get(job.sink.Def.Credential)}
	for _, id := range job.stream.Uses {
		basis = append(basis, cat.Get(id))
	}
	if oldest := job.stream.Def.Stages[0]; oldest.Result != nil {
		basis = oldest.spec(cat, job.stream).Basis(cat, basis...)
	}
	if job.authorize(cat) != nil {
		basis = append(basis, nil)
	}
	return basis
}

// authorize checks that the stream's owner could still create it.
func (job planned) authorize(cat *catalog.Catalog) error {
	s := job.stream
	if cat.IsSuperuser(s.Owner) {
		return nil
	}
	if err := s.Def.Stages[0].authorize(cat, s.Owner); err != nil {
		return err
	}
	if job.table != nil {
		if target := findTable(cat, s, job.table); target != nil {
			if err := cat.AuthorizeColumns(s.Owner, target, catalog.Insert); err != nil {
				return err
			}
		}
	} else if job.sink.Def.Implicit && !cat.IsMember(job.sink.Owner, catalog.OutboundAccess) {
		return pgerr.New(pgerr.InsufficientPrivilege,
			`permission denied: the owner is no longer a member of "outbound_access"`)
	}
	return cat.Authorize(s.Owner, job.sink.Extra, catalog.Connect)
}
