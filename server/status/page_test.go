package status_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
)

const (
	hostileTitle = `public."</th><script>document.title=""hacked""</script>"`
	hostileValue = `"><img src=x onerror="document.title=1">{{.}}&amp;`
)

// site is a server with its HTTP port on.
type site struct {
	*sqltest.Conn
	t      *testing.T
	server *testserver.Server
}

func newSite(t *testing.T, options ...func(*server.Config)) site {
	started := testserver.Start(t, append(options, func(c *server.Config) { c.HTTP = "127.0.0.1:0" })...)
	return site{started.Connect(), t, started}
}

// addHostileStream makes a stream that fails with an error that quotes hostileValue.
func (s site) addHostileStream() {
	s.Exec("CREATE TABLE words (word text)",
		"CREATE STREAM "+hostileTitle+
			` ON QUERY (SELECT word::int FROM words) WITH OPTIONS (DESTINATION = 'table://numbers')`,
		"INSERT INTO words VALUES ('"+hostileValue+"')")
	s.Await("SELECT count(last_error) FROM freshet.streams", "1")
}

func (s site) markup() string {
	s.t.Helper()
	response, err := (&http.Client{
		Transport: &http.Transport{DisableKeepAlives: true},
	}).Get("http://" + s.server.HTTPAddr())
	sqltest.Must(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	sqltest.Must(s.t, err)
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("%s: %s", response.Status, body)
	}
	return string(body)
}

var notText = regexp.MustCompile(`(?s)<style>.*</style>|<script>.*</script>|<[^>]*>`)

// shows requires each phrase in the page's text.
func (s site) shows(phrases ...string) {
	s.t.Helper()
	text := strings.Join(strings.Fields(html.UnescapeString(notText.ReplaceAllString(s.markup(), " "))), " ")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			s.t.Errorf("no %q in\n%s", phrase, text)
		}
	}
}

func TestAnEmptyServer(t *testing.T) {
	s := newSite(t)
	s.shows("All is well", "Connections 1 of 1,000", "No COPY", "No client", "No external tables yet",
		fmt.Sprintf("psql -h 127.0.0.1 -p %d -U postgres", s.server.Port()))
}

func TestTheSampleRunsAsPasted(t *testing.T) {
	s := newSite(t)
	s.Exec(regexp.MustCompile(`(?s)<pre id="sample">(.*?)</pre>`).FindStringSubmatch(s.markup())[1])
	s.Await("TABLE sample_alerted", "North Cafe|120")
	s.Await("SELECT state FROM freshet.pipeline", "ok;ok")
	s.shows("All is well", "Pipeline 2", "public.sample_orders table public.sample_totals view · ok ·")
}

func TestEveryDatabaseIsShown(t *testing.T) {
	s := newSite(t)
	s.Exec("CREATE DATABASE other", "USE other", "CREATE TABLE t (n int)", "ALTER TABLE t SET CHANGE_TRACKING = TRUE",
		"CREATE STREAM waiting ON t WITH OPTIONS (DESTINATION = 'table://u')", "ALTER STREAM waiting SUSPEND",
		"INSERT INTO t VALUES (1), (2)",
		"CALL relationalai.api.create_data_stream(relationalai.api.object_reference('TABLE', 't'), 'twin')")
	s.Await("SELECT status, source, rows_read, last_error FROM freshet.data_streams", "SYNCED|other.public.t|2|NULL")
	s.shows("public.waiting stream in other · from public.t to public.u paused 2",
		"data.twin data stream in relationalai · from other.public.t ok 0")

	s.Exec("ALTER TABLE t ADD m int", "CREATE ROLE reader LOGIN", "GRANT SELECT ON relationalai.data.twin TO reader")
	s.shows("1 failing 1 paused", "quarantined", "the columns of the source other.public.t changed")
	s.server.ConnectAs("reader").Expect("SELECT last_error FROM freshet.data_streams", "<insufficient privilege>")
}

func TestAllIsNotWell(t *testing.T) {
	const dataStream = `ALTER TABLE t SET CHANGE_TRACKING = TRUE;
		CALL relationalai.api.create_data_stream(relationalai.api.object_reference('TABLE', 't'), 'twin');`
	for name, c := range map[string]struct{ setup, states, verdict, reason string }{
		"a view fails": {
			`CREATE MATERIALIZED VIEW v REFRESH ON CHANGE AS SELECT 1 / n FROM t;
			CREATE MATERIALIZED VIEW w REFRESH ON CHANGE AS TABLE v`,
			"failing;blocked", "1 failing 1 blocked", "Blocked by public.v",
		},
		"a stream parks": {
			"CREATE STREAM s ON t WITH OPTIONS (DESTINATION = 'HOOK', FAILED_NOTIFICATIONS_TABLE_NAME = 'parked')",
			"failing", "1 failing", "1 parked",
		},
		"CDC is suspended": {dataStream + "CALL relationalai.app.suspend_cdc()", "paused", "1 paused", "CDC is suspended"},
		"its engine is suspended": {
			dataStream + "CALL relationalai.api.suspend_engine('CDC_MANAGED_ENGINE')", "paused", "1 paused", "no engine",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, hook := newSite(t), streamtest.NewWebhook(t)
			hook.Respond(http.StatusBadRequest)
			s.Exec("CREATE TABLE t (n int)", strings.ReplaceAll(c.setup, "HOOK", hook.URL), "INSERT INTO t VALUES (0)")
			s.Await("SELECT state FROM freshet.pipeline", c.states)
			s.shows("UTC "+c.verdict+" Commits", c.reason)
		})
	}
}

func TestWhatIsMinutesBehindIsNotWell(t *testing.T) {
	clock := streamtest.NewClock()
	s := newSite(t, func(c *server.Config) { c.Clock = clock })
	s.Exec("CREATE TABLE t (n int)", "CREATE STREAM s ON t WITH OPTIONS (DESTINATION = 'table://u')", "BEGIN", "LOCK u")
	s.server.Connect().Exec("INSERT INTO t VALUES (1)")
	s.Await("SELECT wait_event_type FROM pg_stat_activity WHERE query = 'STREAM public.s'", "Lock")
	clock.Advance(3 * time.Minute)
	s.Exec("SELECT 'later'")
	s.shows("UTC 1 behind Commits", "stream · behind · 3 min", "background worker waiting for a lock")
	if !regexp.MustCompile(`(?s)later.*?"Transaction">3 min 0 s`).MatchString(s.markup()) {
		t.Error("the transaction is not timed from its start")
	}
}

func TestADrainingStreamHasARowOfItsOwn(t *testing.T) {
	s, hook := newSite(t), streamtest.NewWebhook(t)
	hook.Respond(http.StatusServiceUnavailable)
	create := "CREATE STREAM s ON t WITH OPTIONS (ON_SCHEMA_CHANGE = 'drop', DESTINATION = '" + hook.URL + "')"
	s.Exec("CREATE TABLE t (n int)", create, "INSERT INTO t VALUES (1)", "ALTER TABLE t ADD m int", create)
	s.Await("SELECT state FROM freshet.pipeline", "failing;blocked")
	s.shows("Pipeline 2", `Blocked by public."s (draining `)
}

func TestNamesAndErrorsStayText(t *testing.T) {
	s := newSite(t)
	s.addHostileStream()
	s.shows(hostileTitle, hostileValue, "failing")
	if markup := s.markup(); strings.Count(markup, "<script") != 1 || strings.Contains(markup, "<img") {
		t.Errorf("markup got through:\n%s", markup)
	}
}

func TestSecretsAreHidden(t *testing.T) {
	s := newSite(t)
	s.Exec("CREATE TABLE t (n int)",
		"CREATE STREAM s ON t WITH OPTIONS (DESTINATION = '"+streamtest.NewWebhook(t).URL+"/hush')",
		"CREATE EXTERNAL TABLE e (n int) ENGINE = DATASTREAM WITH (server = '127.0.0.1', port = '1', \"table\" = 'far', apikey = 'hush')",
		"BEGIN", "CREATE USER u PASSWORD 'hush'")
	s.shows("e postgres.public · datastream engine", "table far apikey ***",
		"CREATE USER u PASSWORD '***' postgres in postgres idle in transaction")
	if markup := s.markup(); strings.Contains(markup, "hush") {
		t.Errorf("a secret is shown:\n%s", markup)
	}
}

func TestLongWorkIsShown(t *testing.T) {
	s, hook := newSite(t), streamtest.NewWebhook(t)
	hook.Answer(func(_ http.ResponseWriter, _ *http.Request, body string) int {
		return map[bool]int{true: http.StatusOK, false: http.StatusServiceUnavailable}[body == `{"n":1}`]
	})
	s.Exec("CREATE TABLE t AS SELECT generate_series(1, 4) n",
		"CREATE STREAM s ON QUERY (TABLE t) WITH OPTIONS (INITIAL_SCAN = 'true', DESTINATION = '"+hook.URL+"')")
	s.Await("SELECT rows_done FROM freshet.progress", "1")
	s.shows("public.s INITIAL SCAN in postgres 25% 1")
}

func TestThePageIsBoundedAndPutsTroubleFirst(t *testing.T) {
	s := newSite(t)
	s.Exec("CREATE TABLE t (n int)", "CREATE DATA SINK hook LOCATION = '"+streamtest.NewWebhook(t).URL+"'", "BEGIN")
	for i := range 150 {
		s.Exec(fmt.Sprintf(`CREATE STREAM "%d" ON t WITH OPTIONS (DATASINK_NAME = 'hook')`, i))
	}
	s.Exec("COMMIT")
	s.addHostileStream()
	s.Exec("BEGIN", "SELECT '"+strings.Repeat("é", 100_000)+"'")
	s.shows("Pipeline 151", "111 more, none", "Name State Backlog Rate Lag "+hostileTitle, "51 more are in", "é…")
	if size := len(s.markup()); size > 200_000 {
		t.Errorf("the page has %d bytes", size)
	}
}

func TestPlotsFollowTheClock(t *testing.T) {
	clock := streamtest.NewClock()
	s := newSite(t, func(c *server.Config) { c.Clock = clock })
	awaitSample := func() {
		t.Helper()
		if wait := sqltest.Poll("5s true", func() string { return fmt.Sprint(clock.NextAlarm()) }); wait != "5s true" {
			t.Fatalf("the next alarm is %s", wait)
		}
	}
	nextSample := func() {
		awaitSample()
		clock.Advance(5 * time.Second)
		awaitSample()
	}
	nextSample()
	s.Exec("CREATE TABLE t (n int)", "CREATE STREAM s ON t WITH OPTIONS (DESTINATION = 'table://u')",
		"INSERT INTO t SELECT generate_series(1, 100)")
	s.Await("SELECT delivered FROM freshet.streams", "100")
	nextSample()
	s.shows("ok 0 20/s 0 s")

	s.Exec("ALTER STREAM s SUSPEND", "INSERT INTO t VALUES (0)")
	nextSample()
	nextSample()
	s.shows("0/s 10 s")
	for _, line := range []string{"57,0 58,100 59,100 ", "57,100 58,50 59,0 "} {
		if markup := s.markup(); !strings.Contains(markup, `<polyline points="`+line+`"`) {
			t.Errorf("no line %q in\n%s", line, markup)
		}
	}
}
