package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/freshetdb/freshet/internal/version"
	"github.com/freshetdb/freshet/server/status"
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
	reporter{out, prometheus.Labels{"version": version.Release}}.gauge("build_info", "The release that is running.", 1)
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

	consumers, err := status.Consumers(m.closing, m.engine)
	report.failure(err)
	for _, c := range consumers {
		m.collectConsumer(reporter{
			out, prometheus.Labels{"database": c.Database, "schema": c.Schema, "name": c.Name},
		}, c)
	}
}

func (m metrics) collectConsumer(report reporter, c status.Consumer) {
	kind := string(c.Kind)
	report.gauge(kind+"_backlog", "Changes not yet handled.", float64(c.Backlog))
	report.gauge(kind+"_retained_bytes", "The change log that the backlog holds on to.", float64(c.RetainedBytes))
	report.gauge(kind+"_lag_seconds", "The age of the oldest change not yet handled.", c.Lag.Seconds())
	report.gauge(kind+"_running", "1 unless it is suspended, quarantined or stale.", oneIf(c.Running()))
	if c.Kind == status.Stream {
		report.gauge("stream_holds_old_log", "1 if the lag exceeds --max-log-age.", oneIf(m.holdsOldLog(c)))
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
