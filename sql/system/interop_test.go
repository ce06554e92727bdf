//go:build interop

package system_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/peer"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// jdbcDriver is where Debian's libpostgresql-jdbc-java puts the driver.
const jdbcDriver = "/usr/share/java/postgresql.jar"

// database is one that real clients can reach, on Freshet or on PostgreSQL.
type database struct {
	t    *testing.T
	port int
	name string
}

func onFreshet(t *testing.T) database { return database{t, testserver.Start(t).Port(), "postgres"} }

func onPostgres(t *testing.T) database {
	oracle := sqltest.StartOracle(t)
	return database{t, oracle.Port, oracle.NewDatabase(t)}
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return string(out)
}

// run runs one of PostgreSQL's client programs.
func (d database) run(client string, args ...string) string {
	d.t.Helper()
	program, err := peer.PostgresProgram(client)
	sqltest.Must(d.t, err)
	return output(d.t, program, append([]string{"-d", peer.PostgresURL(d.port, d.name)}, args...)...)
}

func (d database) psql(args ...string) string {
	d.t.Helper()
	return d.run("psql", append([]string{"-X", "-q", "-A", "-v", "ON_ERROR_STOP=1"}, args...)...)
}

func (d database) withShop() database {
	d.t.Helper()
	d.psql("-f", "testdata/shop.sql")
	return d
}

func requireSame(t *testing.T, got, want string) {
	t.Helper()
	if got == want && got != "" {
		return
	}
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	only := func(these, others []string) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(these), func(line string) bool {
			return slices.Contains(others, line)
		}), "\n")
	}
	t.Errorf("the outputs differ or are empty\nunexpected:\n%s\nmissing:\n%s", only(gotLines, wantLines),
		only(wantLines, gotLines))
}

func TestInteropPsqlDescribesAsOnPostgres(t *testing.T) {
	describe := func(d database) string { return d.withShop().psql("-f", "testdata/describe.psql") }
	requireSame(t, describe(onFreshet(t)), describe(onPostgres(t)))
}

func TestInteropJDBCMetadataIsAsOnPostgres(t *testing.T) {
	metadata := func(d database) string {
		url := fmt.Sprintf("jdbc:postgresql://127.0.0.1:%d/%s", d.withShop().port, d.name)
		return output(t, "java", "-cp", jdbcDriver, "testdata/Metadata.java", url)
	}
	requireSame(t, metadata(onFreshet(t)), metadata(onPostgres(t)))
}

func TestInteropDumpRestores(t *testing.T) {
	kinds := map[string]func(*testing.T) database{"Freshet": onFreshet, "PostgreSQL": onPostgres}
	for _, route := range [][2]string{{"Freshet", "Freshet"}, {"Freshet", "PostgreSQL"}, {"PostgreSQL", "Freshet"}} {
		t.Run(route[0]+" to "+route[1], func(t *testing.T) {
			from, to := kinds[route[0]](t).withShop(), kinds[route[1]](t)
			from.psql("-f", "testdata/library.sql")
			archive := filepath.Join(t.TempDir(), "shop.dump")
			from.run("pg_dump", "--format=custom", "--file", archive)
			to.run("pg_restore", "--exit-on-error", archive)
			contents := func(d database) string {
				return d.psql("-c", `\d "Visits"`, "-c", `\di`, "-c", `\dp "Visits"`, "-c",
					"SELECT * FROM shop.people ORDER BY id",
					"-c", "SELECT * FROM by_key, busy, over_total ORDER BY id", "-c",
					"INSERT INTO shop.people DEFAULT VALUES RETURNING id, name",
					"-c", `\d library.books`, "-c", `\d library.rooms`, "-c", `\d library.loans_2020`,
					"-c", "SELECT * FROM library.books, library.loans ORDER BY day")
			}
			requireSame(t, contents(to), contents(from))
		})
	}
}
