package streams_test

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/server"
)

func authorityFile(t *testing.T, secure *httptest.Server) string {
	path := filepath.Join(t.TempDir(), "ca.pem")
	sqltest.Must(t,
		os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	return path
}

func (w *world) sink(options string) {
	w.Exec("CREATE DATA SINK k LOCATION = '" + w.hook.URL + "' WITH OPTIONS (" + options + ")")
}

const throughK = " WITH OPTIONS (DATASINK_NAME = 'k')"

func TestValuesAreWrittenAsToJSONDoesInUTC(t *testing.T) {
	w := newWorld(t)
	w.Exec("SET TIME ZONE 'Asia/Tokyo'", "CREATE TYPE mood AS ENUM ('ok')",
		`CREATE TABLE v (a bigint, b numeric, c float8, d timestamptz, "e""" text, f bigint[], g jsonb, h geometry, i mood, j bytea, k int)`,
		"CREATE STREAM s ON v WHERE d::date = '2024-03-10'"+w.to(), "ALTER TYPE mood ADD VALUE 'new'",
		"RESET TIME ZONE")
	const insert = `INSERT INTO v VALUES (9007199254740993, -1234567890123456789012.50, 'NaN', '2024-03-09 18:30:00.123456+00', E'"é\n',
		'{{1,NULL},{-2,3}}', '{"n": 1}', 'POINT(1 2)', 'new', 'a', 5)`
	const rest = `"c":"NaN","d":"2024-03-09T18:30:00.123456+00:00","e\"":"\"é\n","f":%s,"g":{"n": 1},"h":"POINT(1 2)","i":"new","j":"\\x61","k":5}`
	plain := `{"a":9007199254740993,"b":-1234567890123456789012.50,` + fmt.Sprintf(rest, "[[1,null],[-2,3]]")
	w.Exec(insert)
	w.hook.Await(plain)
	w.sink("NUMBERS_AS_STRINGS = 'true'")
	w.Await(backlogOfS, "0")
	w.Exec("CREATE OR REPLACE STREAM s ON v"+throughK, insert)
	w.hook.Await(plain,
		`{"a":"9007199254740993","b":"-1234567890123456789012.50",`+fmt.Sprintf(rest, `[["1",null],["-2","3"]]`))
}

func TestDebeziumEnvelopes(t *testing.T) {
	w := newWorldAt(t, streamtest.NewClock())
	w.Exec("CREATE TABLE v (id int PRIMARY KEY, v text)", "INSERT INTO v VALUES (1, 'a')")
	w.watch("v", "FORMAT = 'debezium'", "INITIAL_SCAN = 'true'")
	w.Exec("UPDATE v SET v = 'b'", "UPDATE v SET id = 2", "TRUNCATE v")
	envelope := func(before, after, op string) string {
		return fmt.Sprintf(
			`{"before":%s,"after":%s,"op":"%s","ts_ms":1893456000000,"source":{"connector":"freshet","name":"s",`+
				`"db":"postgres","schema":"public","table":"v","ts_ms":1893456000000,"snapshot":"%t"}}`, before,
			after, op, op == "r")
	}
	want := []string{
		envelope("null", `{"id":1,"v":"a"}`, "r"), envelope(`{"id":1,"v":"a"}`, `{"id":1,"v":"b"}`, "u"),
		envelope(`{"id":1,"v":"b"}`, "null", "d"), envelope("null", `{"id":2,"v":"b"}`, "c"),
		envelope("null", "null", "t"),
	}
	numbering := regexp.MustCompile(`,"txId":(\d+|null),"position":(\d+|null)`)
	await(t, strings.Join(want, "\n"), func() string {
		return numbering.ReplaceAllString(strings.Join(w.hook.Messages(), "\n"), "")
	})
}

func TestBatchesSplitByCountAndSize(t *testing.T) {
	w := newWorld(t)
	w.sink("JSON_FORMAT = 'nested', MAX_BATCH_SIZE = '3', MAX_MESSAGE_SIZE = '28'")
	w.Exec("CREATE STREAM s ON t"+throughK, "INSERT INTO t VALUES (1), (2), (3), (4), (5), (60), (7)")
	w.hook.Await(`[{"id":1},{"id":2},{"id":3}]`, `[{"id":4},{"id":5}]`, `[{"id":60},{"id":7}]`)
}

func TestBatchesAreFullWhileThereIsABacklog(t *testing.T) {
	w := newWorld(t)
	w.sink("JSON_FORMAT = 'nested'")
	w.Exec("CREATE STREAM s ON t"+throughK, "INSERT INTO t SELECT generate_series(1, 40500)")
	await(t, strings.Repeat("1000 ", 40)+"500 ", func() (sizes string) {
		for _, message := range w.hook.Messages() {
			sizes += fmt.Sprint(strings.Count(message, "{"), " ")
		}
		return sizes
	})
}

func TestABatchIsResentTheSameAfterARestart(t *testing.T) {
	w := newWorld(t)
	w.sink("JSON_FORMAT = 'nested'")
	w.hook.Respond(http.StatusBadGateway)
	w.Exec("CREATE STREAM s ON t"+throughK, "INSERT INTO t VALUES (1), (2)")
	w.lastError(t, "502")
	w.Exec("INSERT INTO t VALUES (3)", "INSERT INTO t VALUES (4)")
	w.restart()
	w.hook.Respond(http.StatusOK)
	w.hook.Await(`[{"id":1},{"id":2}]`, `[{"id":3},{"id":4}]`)
}

func signingSecret(key string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(key))
}

func TestAShortSigningSecretIsRefused(t *testing.T) {
	w, short := newWorld(t), signingSecret("a key of only 23 bytes.")
	t.Setenv("FRESHET_SECRET_SHORT", short)
	create := "CREATE CREDENTIAL c TYPE = 'rest' WITH OPTIONS ('signing_secret' = '%s')"
	for _, secret := range []string{
		short, "whsec_", "env:FRESHET_SECRET_SHORT", signingSecret("a key of twenty-four bytes") + " " + short,
	} {
		w.Fails(fmt.Sprintf(create, secret), "22023", "24 bytes")
	}
	w.Exec(fmt.Sprintf(create, "env:FRESHET_SECRET_LATE"))
	t.Setenv("FRESHET_SECRET_LATE", short)
	w.sink("CREDENTIAL = 'c'")
	w.Exec("CREATE STREAM s ON t"+throughK, "INSERT INTO t VALUES (1)")
	w.lastError(t, "24 bytes")
	same(t, "calls", len(w.hook.Calls()), 0)
}

func TestAReceiverThatIsGoneSuspendsTheStreamAtOnce(t *testing.T) {
	w := newWorld(t)
	w.hook.Respond(http.StatusGone)
	w.watch("t")
	w.Exec("INSERT INTO t VALUES (1), (2)")
	w.Await("SELECT status, backlog, last_error LIKE '%410%' FROM freshet.streams", "suspended|2|t")
	same(t, "calls", len(w.hook.Calls()), 1)
	w.hook.Respond(http.StatusOK)
	w.Exec("ALTER STREAM s RESUME")
	w.hook.Await(ids(1, 2)...)
}

func TestCredentialsAuthenticateAndSign(t *testing.T) {
	w := newWorld(t)
	secrets := []string{signingSecret("the old key, of 24 bytes"), signingSecret("the new key, of 24 bytes")}
	token := filepath.Join(t.TempDir(), "token")
	sqltest.Must(t, os.WriteFile(token, []byte("first\n"), 0o600))
	t.Setenv("FRESHET_SECRET_SIGNING", secrets[1])
	t.Setenv("FRESHET_SECRET_URL", w.hook.URL)
	w.Exec("CREATE CREDENTIAL c TYPE = 'rest', SECRET = 'file:"+token+"' WITH OPTIONS ('signing_secret' = '"+secrets[0]+
		" env:FRESHET_SECRET_SIGNING', 'header.X-Team' = 'blue')",
		"CREATE DATA SINK k LOCATION = 'env:FRESHET_SECRET_URL' WITH OPTIONS (CREDENTIAL = 'c')",
		"CREATE STREAM s ON t"+throughK, "INSERT INTO t VALUES (1)")
	w.hook.Await(ids(1)...)
	sqltest.Must(t, os.WriteFile(token, []byte("second"), 0o600))
	w.Exec("INSERT INTO t VALUES (2)")
	w.hook.Await(ids(1, 2)...)
	w.Exec("ALTER CREDENTIAL c SET PROPERTY IDENTITY = 'u', SECRET = 'p'", "INSERT INTO t VALUES (3)")
	w.hook.Await(ids(1, 2, 3)...)
	for i, call := range w.hook.Calls() {
		same(t, "Authorization", call.Header.Get("Authorization"),
			[]string{"Bearer first", "Bearer second", "Basic dTpw"}[i])
		same(t, "X-Team", call.Header.Get("X-Team"), "blue")
		same(t, "Content-Type", call.Header.Get("Content-Type"), "application/json")
		for _, secret := range secrets {
			verifier, err := standardwebhooks.NewWebhook(secret)
			sqltest.Must(t, err)
			sqltest.Must(t, verifier.Verify([]byte(call.Body), call.Header))
		}
	}
}

func TestCertificatesAreVerified(t *testing.T) {
	w := newWorld(t)
	w.hook = streamtest.NewReceiver(t, httptest.NewTLSServer)
	w.Exec("CREATE CREDENTIAL c TYPE = 'rest'")
	w.sink("CREDENTIAL = 'c'")
	w.Exec("CREATE STREAM s ON t"+throughK, "INSERT INTO t VALUES (1)")
	w.lastError(t, "certificate")
	w.Exec("ALTER CREDENTIAL c SET PROPERTY 'ssl.ca.location' = '" + authorityFile(t, w.hook.Server) + "'")
	w.hook.Await(ids(1)...)
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	w, elsewhere := newWorld(t), streamtest.NewWebhook(t)
	w.hook.Answer(func(response http.ResponseWriter, _ *http.Request, _ string) int {
		response.Header().Set("Location", elsewhere.URL)
		return http.StatusTemporaryRedirect
	})
	w.watch("t")
	w.Exec("INSERT INTO t VALUES (1)")
	w.lastError(t, "307")
	same(t, "calls to the other receiver", len(elsewhere.Calls()), 0)
}

func TestAHungReceiverDelaysOnlyItsStreamUntilTheSinkMoves(t *testing.T) {
	w, other := newWorld(t), streamtest.NewWebhook(t)
	w.hook.Answer(func(_ http.ResponseWriter, request *http.Request, _ string) int {
		<-request.Context().Done()
		return http.StatusGatewayTimeout
	})
	w.sink("WAIT TIMEOUT = '0.1'")
	w.Exec("CREATE STREAM s ON t"+throughK, "CREATE STREAM quick ON t WHERE id = 2 WITH OPTIONS (DESTINATION = '"+
		other.URL+"')", "INSERT INTO t VALUES (1), (2)")
	other.Await(ids(2)...)
	w.lastError(t, "WAIT TIMEOUT")
	w.Exec("ALTER DATA SINK k SET PROPERTY LOCATION = '" + other.URL + "', WAIT TIMEOUT = '30'")
	other.Await(ids(2, 1, 2)...)
}

// logBuffer is a server's log.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logBuffer) attach(config *server.Config) { config.Log = zerolog.New(l) }

func TestADeniedAddressIsNotDialledAndThePathIsNotTold(t *testing.T) {
	var log logBuffer
	w := newWorld(t, log.attach, func(c *server.Config) { c.DenyOutbound = "127.0.0.0/8" })
	w.watch("t")
	w.Exec("INSERT INTO t VALUES (1)", "CREATE ROLE other LOGIN")
	w.lastError(t, "--deny-outbound")
	same(t, "calls", len(w.hook.Calls()), 0)
	other := w.server.ConnectAs("other")
	told := log.String() + w.Exec("SELECT * FROM freshet.streams") + w.Exec("SELECT * FROM freshet.sinks") +
		w.Exec("DESCRIBE DATA SINK *") +
		other.Exec("SHOW STREAM s") + other.Exec("SHOW DATA SINK *")
	if strings.Contains(told, "/hook") || !strings.Contains(w.Exec("SHOW STREAM s"), "/hook") {
		t.Errorf("the path must be in the owner's SHOW alone:\n%s", told)
	}
}
