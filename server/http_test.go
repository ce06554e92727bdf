package server

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/internal/testkit/streamtest"
)

var withHTTP = Addresses{HTTP: "127.0.0.1:0"}

func fetch(t *testing.T, transport *http.Transport, url, host string) (status int, body string) {
	t.Helper()
	defer transport.CloseIdleConnections()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	request.Host = host
	response, err := (&http.Client{Transport: transport}).Do(request)
	must(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(content)
}

// logBuffer keeps a server's log.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func TestPagesAreLocalUntilThereIsAPassword(t *testing.T) {
	s := startServer(t, Flags{Addresses: withHTTP})
	for host, want := range map[string]int{
		"localhost": 200, "LOCALHOST:1": 200, "127.0.0.1:8432": 200, "[::1]:8432": 200, "example.com": 403,
		"localhost.example.com": 403, "127.0.0.1.example.com": 403,
	} {
		for path, want := range map[string]int{
			"/": want, "/metrics": want, "/debug/pprof/heap": want, "/healthz": 200, "/other": 404,
		} {
			if status, _ := fetch(t, &http.Transport{}, "http://"+s.HTTPAddr()+path, host); status != want {
				t.Errorf("%s%s: %d", host, path, status)
			}
		}
	}
}

func TestPagesTakeAMonitorsPassword(t *testing.T) {
	clock := streamtest.NewClock()
	s := startConfigured(t, Config{Flags: Flags{Addresses: withHTTP}, Password: "root", Clock: clock})
	connect(t, s, "CREATE USER plain PASSWORD 'pw'", "CREATE USER watcher PASSWORD 'pw' IN ROLE pg_monitor",
		"CREATE USER bare IN ROLE pg_monitor",
		"CREATE ROLE a_group PASSWORD 'pw' IN ROLE pg_monitor",
		"CREATE USER expired SUPERUSER PASSWORD 'pw' VALID UNTIL '2001-01-01'")
	for login, want := range map[string]int{
		"postgres:root@": 200, "watcher:pw@": 200,
		"": 401, "postgres:guess@": 401, "plain:pw@": 401, "bare:@": 401, "a_group:pw@": 401, "expired:pw@": 401,
		"nobody:pw@": 401,
	} {
		for _, path := range []string{"/", "/metrics", "/debug/pprof/", "/debug/pprof/goroutine"} {
			clock.Advance(longestPause)
			if status, _ := fetch(t, &http.Transport{}, "http://"+login+s.HTTPAddr()+path,
				"example.com"); status != want {
				t.Errorf("%s%s: %d", login, path, status)
			}
		}
	}
}

func TestMetrics(t *testing.T) {
	var log logBuffer
	s := startConfigured(t, Config{
		Flags: Flags{Addresses: withHTTP, MaxLogAge: time.Nanosecond}, Log: zerolog.New(&log),
	})
	conn := connect(t, s, "CREATE DATABASE other", "USE other", "CREATE TABLE t (n int)",
		`CREATE STREAM "odd""name" ON t WITH OPTIONS (DESTINATION = 'table://u')`, `ALTER STREAM "odd""name" SUSPEND`,
		"INSERT INTO t VALUES (1), (2)",
		"ALTER TABLE t SET CHANGE_TRACKING = TRUE",
		"CALL relationalai.api.create_data_stream(relationalai.api.object_reference('TABLE', 't'), 'd')")
	mustFail(t, runSQL(t, conn, "SELECT 1 / 0"), "22012")
	_, err := dial(t, s, as("nobody", "")+"&sslmode=disable")
	mustFail(t, err, "28000")

	_, page := fetch(t, &http.Transport{}, "http://"+s.HTTPAddr()+"/metrics", "")
	const labels = `{database="other",name="odd\"name",schema="public"}`
	for _, line := range []string{
		"connections 1\n", "statements_total 9\n", "statement_errors_total 1\n", "logins_refused_total 1\n",
		"commits_total ", "disk_bytes ", "log_bytes ",
		"stream_backlog" + labels + " 2\n", "stream_running" + labels + " 0\n", "stream_lag_seconds" + labels,
		`stream_state{database="other",name="odd\"name",schema="public",state="paused"} 1`,
		`pipeline_nodes{state="paused"} 1`, `pipeline_nodes{state="failing"} 0`,
		"stream_holds_old_log" + labels + " 1\n",
		`data_stream_running{database="relationalai",name="d",schema="data"} 1`, "data_stream_backlog{",
		"data_stream_lag_seconds{",
	} {
		if !strings.Contains(page, "\nfreshet_"+line) {
			t.Errorf("no %q in\n%s", line, page)
		}
	}
	s.warnOfOldLog()
	if !strings.Contains(log.String(), "holds on to log") {
		t.Errorf("no warning in\n%s", &log)
	}
}

func TestHealth(t *testing.T) {
	s := startConfigured(t, Config{Flags: Flags{Addresses: withHTTP}, Password: "root"})
	ways := []Addresses{{HTTP: s.HTTPAddr()}, {Listen: s.Addr(), HTTP: httpOff}}
	for _, addresses := range ways {
		must(t, CheckHealth(t.Context(), addresses))
	}
	must(t, s.Close())
	for _, addresses := range ways {
		if CheckHealth(t.Context(), addresses) == nil {
			t.Errorf("%v is healthy after its end", addresses)
		}
	}
	for given, want := range map[string]string{
		":1": "127.0.0.1:1", "0.0.0.0:1": "127.0.0.1:1", "[::]:1": "127.0.0.1:1", "db:1": "db:1",
	} {
		if got := reachable(given); got != want {
			t.Errorf("%s is reached at %s", given, got)
		}
	}
}
