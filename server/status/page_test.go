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
	hostileName  = `</th><script>document.title="hacked"</script>`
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
		`CREATE STREAM "`+strings.ReplaceAll(hostileName, `"`, `""`)+
			`" ON QUERY (SELECT word::int FROM words) WITH OPTIONS (DESTINATION = 'table://numbers')`,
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
	s.shows("All is well", "Connections 1 of 1,000", "No streams yet", "No data streams yet", "No COPY", "No client",
		"No external tables yet")
}

func TestTheExamplesOnTheEmptyPageRun(t *testing.T) {
	s := newSite(t)
	s.Exec("CREATE TABLE orders (id int)", "ALTER TABLE orders SET CHANGE_TRACKING = TRUE",
		"CREATE TABLE customers (id int)", "CREATE SCHEMA fresh",
		"SET search_path = fresh, public")
	fill := strings.NewReplacer("https://…", streamtest.NewWebhook(t).URL, "…", "127.0.0.1", "5432",
		fmt.Sprint(s.server.Port()))
	for _, example := range regexp.MustCompile(`<code>(.*;)</code>`).FindAllStringSubmatch(s.markup(), -1) {
		s.Exec(fill.Replace(example[1]))
	}
	s.shows("Streams 1", "Data streams 1", "External tables 1")
}

func TestEveryDatabaseIsShown(t *testing.T) {
	s := newSite(t)
	s.Exec("CREATE DATABASE other", "USE other", "CREATE TABLE t (n int)", "ALTER TABLE t SET CHANGE_TRACKING = TRUE",
		"CREATE STREAM waiting ON t WITH OPTIONS (DESTINATION = 'table://u')", "ALTER STREAM waiting SUSPEND",
		"INSERT INTO t VALUES (1), (2)",
		"CALL relationalai.api.create_data_stream(relationalai.api.object_reference('TABLE', 't'), 'twin')")
	s.Await("SELECT status, source, rows_read, last_error FROM freshet.data_streams", "SYNCED|other.public.t|2|NULL")
	s.shows("All is well", "waiting other.public.t → table://public.u suspended 2",
		"twin copy of other.public.t synced 0")

	s.Exec("ALTER TABLE t ADD m int", "CREATE ROLE reader LOGIN", "GRANT SELECT ON relationalai.data.twin TO reader")
	s.shows("1 stream needs attention", "quarantined", "the columns of the source other.public.t changed")
	s.server.ConnectAs("reader").Expect("SELECT last_error FROM freshet.data_streams", "<insufficient privilege>")
}

func TestNamesAndErrorsStayText(t *testing.T) {
	s := newSite(t)
	s.addHostileStream()
	s.shows(hostileName, hostileValue, "retrying")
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
	s.shows("Streams 151 Name State Backlog Rate Lag "+hostileName, "51 more are in", "é…")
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
	s.Exec("CREATE TABLE t (n int)", "CREATE STREAM s ON t WITH OPTIONS (DESTINATION = 'table://u')")
	nextSample()
	s.Exec("INSERT INTO t SELECT generate_series(1, 100)")
	s.Await("SELECT delivered FROM freshet.streams", "100")
	nextSample()
	s.shows("enabled 0 20/s 0 s")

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
