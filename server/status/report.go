package status

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/version"
	"github.com/freshetdb/freshet/sql/catalog"
)

// report is all that the page shows. page.html reads its fields.
type report struct {
	Release string
	Time    time.Time
	Uptime  time.Duration
	// Problem is why part of the report is missing, if it is.
	Problem error
	// Troubled counts the consumers that are failing or have stopped.
	Troubled int64

	Connections, MaxConnections    int64
	Commits                        plot
	LogBytes, DiskBytes, FreeBytes int64
	// DiskLow says that writes are refused. FreeKnown is false of a file system that does not tell.
	DiskLow, FreeKnown bool

	Streams, DataStreams section[consumerRow]
	Work                 section[work]
	Queries              section[runningQuery]
	ExternalTables       section[externalTable]
}

// maxRows bounds each section, and so the page.
const maxRows = 100

// section is the first rows of a list.
type section[T any] struct {
	Rows          []T
	Total, Hidden int64
}

func firstOf[T any](all []T) section[T] {
	shown := min(len(all), maxRows)
	return section[T]{all[:shown], int64(len(all)), int64(len(all) - shown)}
}

func (p *Page) gather(ctx context.Context) *report {
	now := p.Clock.Now()
	r := &report{
		Release: version.Release, Time: now.UTC(), Uptime: now.Sub(p.Started),
		ExternalTables: firstOf(externalTables(p.Engine.Catalog())),
		Connections:    int64(p.Engine.Counts().Sessions), MaxConnections: int64(p.MaxConnections),
	}
	r.Problem = errors.Join(p.addStorage(r), p.addConsumers(ctx, r), p.addWork(ctx, r), p.addQueries(ctx, r))
	return r
}

func (p *Page) addStorage(r *report) error {
	store := p.Engine.Store()
	free, reserve := store.FreeBytes()
	logBytes, err := store.LogBytes()
	r.LogBytes, r.DiskBytes = int64(logBytes), int64(store.DiskBytes())
	r.FreeBytes, r.DiskLow, r.FreeKnown = free, free < reserve, free != math.MaxInt64
	r.Commits, _ = p.history.plots(commits)
	return err
}

type consumerRow struct {
	Consumer
	RatePlot, LagPlot plot
}

// health is how much a consumer needs an operator, and a class of page.css.
type health string

const (
	failed  health = "failed"
	failing health = "failing"
	paused  health = "paused"
	healthy health = "healthy"
)

var worstFirst = []health{failed, failing, paused, healthy}

// Health tells a consumer that has been suspended by hand from one that has stopped by itself.
func (c consumerRow) Health() health {
	switch {
	case c.LastError != "" && c.Running():
		return failing
	case c.LastError != "":
		return failed
	case !c.Running():
		return paused
	}
	return healthy
}

// compare puts trouble first. It goes by no figure that changes from moment to moment, so that rows
// stay where they are, but for a lag that is long enough to matter.
func (c consumerRow) compare(other consumerRow) int {
	return cmp.Or(
		cmp.Compare(slices.Index(worstFirst, c.Health()), slices.Index(worstFirst, other.Health())),
		cmp.Compare(other.Lag.Truncate(time.Minute), c.Lag.Truncate(time.Minute)),
		cmp.Compare(c.Database, other.Database), cmp.Compare(c.Schema, other.Schema), cmp.Compare(c.Name, other.Name))
}

func (p *Page) addConsumers(ctx context.Context, r *report) error {
	consumers, err := Consumers(ctx, p.Engine)
	byKind := map[Kind][]consumerRow{}
	for _, c := range consumers {
		byKind[c.Kind] = append(byKind[c.Kind], consumerRow{Consumer: c})
		if c.LastError != "" {
			r.Troubled++
		}
	}
	r.Streams, r.DataStreams = p.plotted(byKind[Stream]), p.plotted(byKind[DataStream])
	return err
}

func (p *Page) plotted(all []consumerRow) section[consumerRow] {
	slices.SortFunc(all, consumerRow.compare)
	shown := firstOf(all)
	for i := range shown.Rows {
		row := &shown.Rows[i]
		row.RatePlot, row.LagPlot = p.history.plots(row.Identity)
	}
	return shown
}

// work is a row of freshet.progress. Fraction is negative if it is unknown.
type work struct {
	Kind, Database, Name string
	Age                  time.Duration
	Rows, Bytes          int64
	Fraction             float64
}

func (p *Page) addWork(ctx context.Context, r *report) error {
	rows, err := query(ctx, p.Engine, catalog.RelationalAI,
		`SELECT work, coalesce(database_name, ''), concat_ws('.', schema_name, object_name),
		extract(epoch FROM now() - started)::float8, rows_done, coalesce(bytes_done, 0), coalesce(fraction_done, -1) FROM freshet.progress`)
	var all []work
	for _, row := range rows {
		all = append(all, work{
			row[0].Text(), row[1].Text(), row[2].Text(), seconds(row[3]), row[4].Int(), row[5].Int(), row[6].Float(),
		})
	}
	r.Work = firstOf(all)
	return err
}

// runningQuery is a row of pg_stat_activity, which has masked its secrets.
type runningQuery struct {
	ProcessID                                int64
	Role, Database, Application, State, Text string
	Age                                      time.Duration
}

func (p *Page) addQueries(ctx context.Context, r *report) error {
	rows, err := query(ctx, p.Engine, catalog.RelationalAI,
		`SELECT pid, coalesce(usename, ''), coalesce(datname, ''), application_name,
		CASE WHEN wait_event_type = 'Lock' THEN 'waiting for a lock' ELSE state END, query, extract(epoch FROM now() - state_change)::float8
		FROM pg_stat_activity WHERE state <> 'idle' ORDER BY state_change, pid`)
	var all []runningQuery
	for _, row := range rows {
		all = append(all, runningQuery{
			row[0].Int(), row[1].Text(), row[2].Text(), row[3].Text(), row[4].Text(), row[5].Text(), seconds(row[6]),
		})
	}
	r.Queries = firstOf(all)
	return err
}

// externalTable has the keys of a table's secrets, and never their values.
type externalTable struct {
	Database, Schema, Name, Engine string
	Options                        map[string]string
	Secrets                        []string
}

func externalTables(cat *catalog.Catalog) (all []externalTable) {
	for database := range cat.Databases() {
		for schema := range cat.Schemas(database.ID) {
			for table := range cat.Relations(schema.ID) {
				if table.Kind() == catalog.ExternalKind {
					all = append(all, externalTable{
						database.Name, schema.Name, table.Name, table.Engine(), table.External().Options,
						slices.Sorted(maps.Keys(table.External().Secrets)),
					})
				}
			}
		}
	}
	return all
}
