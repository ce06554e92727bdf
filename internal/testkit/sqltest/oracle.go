package sqltest

import (
	"crypto/rand"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/peer"
)

// Oracle is real PostgreSQL, for tests under the interop build tag.
type Oracle struct{ Port int }

// StartOracle starts PostgreSQL for the length of the test, unless ORACLE_PORT names one that
// already runs on loopback.
func StartOracle(t testing.TB) Oracle {
	t.Helper()
	if given := os.Getenv("ORACLE_PORT"); given != "" {
		port, err := strconv.Atoi(given)
		Must(t, err)
		return Oracle{port}
	}
	server, err := peer.StartPostgres("fsync=off")
	Must(t, err)
	t.Cleanup(server.Stop)
	return Oracle{server.Port}
}

// NewDatabase makes a database for the length of the test and returns its name. It has the locale
// C.UTF-8, unless the clauses of CREATE DATABASE choose another provider.
func (o Oracle) NewDatabase(t testing.TB, clauses ...string) string {
	t.Helper()
	admin, name := Connect(t, o.URL("postgres")), "test_"+strings.ToLower(rand.Text())
	admin.Exec("CREATE DATABASE " + name + " TEMPLATE template0 ENCODING UTF8 LOCALE 'C.UTF-8' " +
		strings.Join(clauses, " "))
	t.Cleanup(func() { admin.Exec("DROP DATABASE " + name + " WITH (FORCE)") })
	return name
}

// URL reaches a database as the superuser.
func (o Oracle) URL(database string) string { return peer.PostgresURL(o.Port, database) }
