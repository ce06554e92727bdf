package subscribe_test

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
	"github.com/freshetdb/freshet/sql/dump"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

const (
	tableStates = "SELECT table_name, state FROM freshet.subscription_tables ORDER BY 1"
	ownState    = "SELECT state FROM freshet.subscriptions"
)

// withFakes lets a server follow fake sources, and shortens its pauses.
func withFakes(config *server.Config) {
	config.Clock, config.Drivers = streamtest.Hurry{}, map[string]source.Driver{"fake": openFake}
}

func onDisk(disk vfs.FS, folder string) func(*server.Config) {
	return func(config *server.Config) { config.FS, config.Data = disk, folder }
}

// awaitError waits for a table's error to have each phrase.
func awaitError(t *testing.T, db *sqltest.Conn, table string, phrases ...string) string {
	t.Helper()
	where := " FROM freshet.subscription_tables WHERE table_name = '" + table + "'"
	db.Await("SELECT state"+where, "stopped")
	text := db.Exec("SELECT error" + where)
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in %q", phrase, text)
		}
	}
	return text
}

// skipAdvised runs the SKIP that an error advises.
func skipAdvised(db *sqltest.Conn, failure string) {
	_, advice, _ := strings.Cut(failure, "SKIP ")
	options, _, _ := strings.Cut(advice, ")")
	db.Exec("ALTER SUBSCRIPTION s SKIP " + options + ")")
}

func dumpOf(t *testing.T, running *testserver.Server) string {
	t.Helper()
	var script strings.Builder
	sqltest.Must(t, dump.Write(t.Context(), running.Connect().PG, &script))
	return script.String()
}

// loadDump runs a script whose statements each end a line, and hold no such ending themselves.
func loadDump(t *testing.T, running *testserver.Server, script string) {
	t.Helper()
	for db := running.Connect(); strings.Contains(script, ";\n"); {
		var statement, rows string
		statement, script, _ = strings.Cut(script, ";\n")
		if !strings.HasSuffix(statement, "FROM stdin") {
			db.Exec(statement)
			continue
		}
		rows, script, _ = strings.Cut(script, "\\.\n")
		_, err := db.PG.CopyFrom(t.Context(), strings.NewReader(rows), statement)
		sqltest.Must(t, err)
	}
}

// relay passes connections on to a loopback address, and can cut them.
type relay struct {
	net.Listener
	mu   sync.Mutex
	open []net.Conn
}

func newRelay(t *testing.T, listener net.Listener, to string) *relay {
	r := &relay{Listener: listener}
	t.Cleanup(func() {
		_ = r.Close()
		r.cut()
	})
	go func() {
		for near, err := r.Accept(); err == nil; near, err = r.Accept() {
			far, err := net.Dial("tcp", to)
			if err != nil {
				_ = near.Close()
				continue
			}
			r.mu.Lock()
			r.open = append(r.open, near, far)
			r.mu.Unlock()
			go pump(near, far)
			go pump(far, near)
		}
	}()
	return r
}

func pump(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}

func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.open {
		_ = conn.Close()
	}
	r.open = nil
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	sqltest.Must(t, err)
	return listener
}
