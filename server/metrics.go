package server

import (
	"maps"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/freshetdb/freshet/internal/version"
	"github.com/freshetdb/freshet/streams/pipeline"
)

func (s *Server) metricsHandler() http.Handler {
	const scrapesAtOnce = 4
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics{s}, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: scrapesAtOnce})
}

// metrics reads every figure when it is asked for, so that nothing outlives its stream.
type metrics struct{ *Server }

// Describe implements [prometheus.Collector]. Describing nothing lets Collect give anything.
func (metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (m metrics) Collect(out chan<- prometheus.Metric) {
	counts, store, report := m.engine.Counts(), m.engine.Store(), reporter{out: out}
	report.with(prometheus.Labels{"version": version.Release}).gauge("build_info", "The release that is running.", 1)
	report.gauge("connections", "Clients that are logged in.", float64(counts.Sessions))
	report.gauge("connections_limit", "The value of --max-connections.", float64(m.config.MaxConnections))
	report.counter("logins_refused_total", "Logins refused for any reason.", float64(m.refusedLogins.Load()))
	report.counter("statements_total", "Statements that clients have run.", float64(counts.Statements))
	report.counter("statement_errors_total", "Errors that clients' statements have met.", float64(counts.Errors))
	report.counter("panics_total", "Statements that have met a bug.", float64(counts.Panics))
	report.counter("commits_total", "Commits that have written to the data folder, since it was made.",
		float64(store.Position()))
	report.gauge("memory_limit_bytes", "The value of --memory.", float64(m.config.Memory))
	report.gauge("column_cache_bytes", "The memory that cached columns take.", float64(m.engine.ColumnCacheBytes()))
	report.gauge("disk_bytes", "The size of the data folder.", float64(store.DiskBytes()))
	free, reserve := store.FreeBytes()
	report.gauge("disk_free_bytes", "The space left for the data folder.", float64(free))
	report.gauge("disk_reserve_bytes", "The free space below which writes are refused.", float64(reserve))
	logBytes, err := store.LogBytes()
	report.failure(err)
	report.gauge("log_bytes", "The change log's share of the data folder, less its latest writes.", float64(logBytes))
	m.collectPipeline(report)
}

func (m metrics) collectPipeline(report reporter) {
	g, err := m.pipeline.Read(m.engine.Store())
	if err != nil {
		report.failure(err)
		return
	}
	for _, state := range pipeline.States {
		report.with(prometheus.Labels{"state": string(state)}).
			gauge("pipeline_nodes", "The rows of freshet.pipeline in each state.", float64(g.Count(state)))
	}
	for _, v := range g.Vertices {
		labels := prometheus.Labels{"database": g.DatabaseName(v), "schema": v.Schema, "name": v.Name}
		m.collectNode(report.with(labels), v)
	}
}

func (m metrics) collectNode(report reporter, v *pipeline.Vertex) {
	kind := strings.ReplaceAll(string(v.Kind), " ", "_")
	report.with(prometheus.Labels{"state": string(v.State)}).gauge(kind+"_state", "Its state, as a label.", 1)
	report.gauge(kind+"_backlog", "Changes not yet handled.", float64(v.Backlog))
	report.gauge(kind+"_retained_bytes", "The change log that the backlog holds on to.", float64(v.RetainedBytes))
	report.gauge(kind+"_lag_seconds", "The age of the oldest change, here or above, not yet shown.", v.Lag.Seconds())
	report.gauge(kind+"_parked", "Messages or records that were set aside.", float64(v.Parked))
	report.gauge(kind+"_running", "1 unless it waits for an operator.", oneIf(v.Paused == ""))
	if v.Kind == pipeline.Stream {
		report.gauge("stream_holds_old_log", "1 if its backlog is older than --max-log-age.", oneIf(m.holdsOldLog(v)))
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// reporter sends figures that have the same labels.
type reporter struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

// with adds labels.
func (r reporter) with(labels prometheus.Labels) reporter {
	maps.Copy(labels, r.labels)
	return reporter{r.out, labels}
}

func (r reporter) gauge(name, help string, value float64) {
	r.send(prometheus.GaugeValue, name, help, value)
}

func (r reporter) counter(name, help string, value float64) {
	r.send(prometheus.CounterValue, name, help, value)
}

func (r reporter) send(kind prometheus.ValueType, name, help string, value float64) {
	metric, err := prometheus.NewConstMetric(prometheus.NewDesc("freshet_"+name, help, nil, r.labels), kind, value)
	r.failure(err)
	if err == nil {
		r.out <- metric
	}
}

// failure fails the whole scrape: a missing backlog would read as no backlog.
func (r reporter) failure(err error) {
	if err != nil {
		r.out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
}
