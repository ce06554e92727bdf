package status

import (
	"context"
	"errors"
	"maps"
	"math"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/version"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// report is all that the page shows. page.html reads its fields.
type report struct {
	Release string
	Time    time.Time
	Uptime  time.Duration
	// Problem is why part of the report is missing, if it is.
	Problem error
	// Troubles is empty if every node of the pipeline is ok.
	Troubles []tally
	// Host and Port are where clients connect.
	Host, Port string

	Connections, MaxConnections    int64
	Commits                        plot
	LogBytes, DiskBytes, FreeBytes int64
	// DiskLow says that writes are refused. FreeKnown is false of a file system that does not tell.
	DiskLow, FreeKnown bool

	// Drawings show the same for different screens. Undrawn counts the nodes that they leave out.
	Drawings []*drawing
	Undrawn  int64

	Nodes          section[nodeRow]
	Work           section[work]
	Queries        section[runningQuery]
	ExternalTables section[externalTable]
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

func (p *Page) gather(request *http.Request) *report {
	now := p.Clock.Now()
	r := &report{
		Release: version.Release, Time: now.UTC(), Uptime: now.Sub(p.Started),
		ExternalTables: firstOf(externalTables(p.Engine.Catalog())),
		Connections:    int64(p.Engine.Counts().Sessions), MaxConnections: int64(p.MaxConnections),
	}
	r.Host, r.Port = p.address(request)
	ctx := request.Context()
	r.Problem = errors.Join(p.addStorage(r), p.addPipeline(r), p.addWork(ctx, r), p.addQueries(ctx, r))
	return r
}

// Troubled counts all that keeps the page from saying that all is well.
func (r *report) Troubled() (count int64) {
	for _, trouble := range r.Troubles {
		count += trouble.Nodes
	}
	if r.DiskLow || r.Problem != nil {
		count++
	}
	return count
}

// address takes the browser's name for a server that listens on all of its addresses.
func (p *Page) address(request *http.Request) (host, port string) {
	host, port, _ = net.SplitHostPort(p.Listen)
	if ip, _ := netip.ParseAddr(host); ip.IsUnspecified() {
		host = (&url.URL{Host: request.Host}).Hostname()
	}
	return host, port
}

func (p *Page) query(ctx context.Context, text string) (rows [][]types.Value, err error) {
	err = p.Engine.AsSuperuser(ctx, catalog.RelationalAI, func(f *run.Frame) (err error) {
		rows, err = f.Exec(text)
		return err
	})
	return rows, err
}

func seconds(value types.Value) time.Duration {
	return time.Duration(value.Float() * float64(time.Second))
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

// work is a row of freshet.progress. Fraction is negative if it is unknown.
type work struct {
	Kind, Database, Name string
	Age                  time.Duration
	Rows, Bytes          int64
	Fraction             float64
}

func (p *Page) addWork(ctx context.Context, r *report) error {
	rows, err := p.query(ctx, `SELECT work, coalesce(database_name, ''), concat_ws('.', schema_name, object_name),
		extract(epoch FROM now() - started)::float8, rows_done, coalesce(bytes_done, 0), coalesce(fraction_done, -1)
		FROM freshet.progress`)
	var all []work
	for _, row := range rows {
		all = append(all, work{
			row[0].Text(), row[1].Text(), row[2].Text(), seconds(row[3]), row[4].Int(), row[5].Int(), row[6].Float(),
		})
	}
	r.Work = firstOf(all)
	return err
}

// runningQuery is a row of pg_stat_activity, which has masked its secrets. Age is its transaction's.
type runningQuery struct {
	ProcessID                                int64
	Role, Database, Application, State, Text string
	Age                                      time.Duration
}

func (p *Page) addQueries(ctx context.Context, r *report) error {
	// Background work is mostly over in an instant, and would only flicker.
	rows, err := p.query(ctx, `SELECT pid, coalesce(usename, ''), coalesce(datname, ''),
		CASE backend_type WHEN 'client backend' THEN application_name ELSE backend_type END,
		CASE WHEN wait_event_type = 'Lock' THEN 'waiting for a lock' ELSE state END, query,
		extract(epoch FROM now() - coalesce(xact_start, state_change))::float8 AS age
		FROM pg_stat_activity
		WHERE state <> 'idle' AND (backend_type = 'client backend' OR xact_start < now() - interval '1 s')
		ORDER BY age DESC, pid`)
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
