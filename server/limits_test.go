package server

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/jackc/pgx/v5"
	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

func TestEachLimitRefusesWhileAThousandCarryOn(t *testing.T) {
	s := startServer(t, Flags{
		Limits: Limits{
			MaxMessageBytes: 1 << 20, MaxNesting: 100, MaxQueryMemory: 8 << 20, MaxTransactionMemory: 1 << 20,
		},
	})
	nested := func(levels int) string { return "'" + strings.Repeat("[", levels) + strings.Repeat("]", levels) + "'" }
	greedy := connect(t, s, "CREATE TABLE t (n int, doc jsonb)", "INSERT INTO t VALUES (0, "+nested(200)+")",
		"CREATE TABLE wide AS SELECT generate_series(1, 100) n, '' note")
	t.Cleanup(s.config.limitProcess())
	var bystanders []*pgx.Conn
	for range defaultMaxConnections - 1 {
		bystanders = append(bystanders, connect(t, s, "BEGIN; INSERT INTO t VALUES (1)"))
	}
	_, err := dial(t, s, "/postgres")
	mustFail(t, err, "53300", "--max-connections")

	for _, limit := range []struct{ sql, code, flag string }{
		{"SELECT 1" + strings.Repeat(" + 1", 101), "54001", "--max-nesting"},
		{"SELECT 1" + strings.Repeat("+1", 100_000), "54001", "--max-nesting"},
		{"SELECT " + nested(101) + "::jsonb", "54001", "--max-nesting"},
		{"SELECT " + nested(101) + "::json", "54001", "--max-nesting"},
		{"SELECT '" + strings.Repeat("GEOMETRYCOLLECTION(", 101) + "'::geometry", "54001", "--max-nesting"},
		{"SELECT 1 IN (0" + strings.Repeat(",0", 100_000) + ")", "53200", "--max-query-memory"},
		{strings.Repeat("SELECT 1, 2, 3, 4;", 10_000), "53200", "--max-query-memory"},
		{"SELECT array_agg(n) FROM generate_series(1, 100000000) n", "53200", "--max-query-memory"},
	} {
		mustFail(t, runSQL(t, greedy, limit.sql), limit.code, limit.flag)
	}
	must(t, runSQL(t, greedy, "UPDATE wide SET note = repeat('x', 100000)")) // it spills
	// The refusals have given their memory back, and what was stored under a higher limit is whole.
	must(t, runSQL(t, greedy, "SELECT 1 IN (0"+strings.Repeat(",0", 5_000)+")"))
	if got := value(t, greedy, "SELECT length(doc::text) FROM t"); got != "400" {
		t.Error(got)
	}
	mustFail(t, runSQL(t, greedy, "SELECT"+strings.Repeat(" ", 1<<20)), "54000", "--max-message-bytes")

	for _, conn := range bystanders {
		must(t, runSQL(t, conn, "COMMIT"))
	}
	await(t, bystanders[0], "SELECT count(*) = 999 FROM pg_stat_activity")
	if got := value(t, connect(t, s), "SELECT sum(n) FROM t"); got != "999" {
		t.Error(got)
	}
}

func TestALoginIsBoundedInTimeAndSize(t *testing.T) {
	for opening, timeout := range map[string]time.Duration{"": time.Millisecond, "\x00\x00\x27\x11": time.Hour} {
		socket, err := net.Dial("tcp", startServer(t, Flags{Limits: Limits{LoginTimeout: timeout}}).Addr())
		must(t, err)
		must(t, socket.SetDeadline(time.Now().Add(time.Minute)))
		_, err = io.WriteString(socket, opening)
		must(t, err)
		_, err = io.ReadAll(socket)
		must(t, err)
		must(t, socket.Close())
	}
}

func TestAPanicFailsOneStatementAndFreesItsLocks(t *testing.T) {
	var log logBuffer
	s := startConfigured(t, Config{Log: zerolog.New(&log)})
	must(t, s.engine.AsSuperuser(t.Context(), catalog.BootstrapDatabase, func(f *run.Frame) error {
		f.Functions().Add(builtin.Function{
			Name: "bug", Result: types.Int4, Volatility: builtin.Volatile,
			Scalar: builtin.OnValues(func(*builtin.Call, []types.Value) (types.Value, error) {
				panic("a planted bug")
			}),
		})
		return nil
	}))
	victim := connect(t, s, "CREATE TABLE t (n int)", "BEGIN; LOCK t; INSERT INTO t VALUES (1)")
	mustFail(t, runSQL(t, victim, "INSERT INTO t VALUES (bug())"), "XX000")
	must(t, runSQL(t, connect(t, s), "BEGIN; LOCK t NOWAIT; COMMIT"))
	must(t, runSQL(t, victim, "ROLLBACK"))
	if got := value(t, victim, "SELECT count(*) FROM t"); got != "0" ||
		!strings.Contains(log.String(), "limits_test.go") {
		t.Errorf("%s rows, and the log is\n%s", got, &log)
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]Size{
		"1000": 1000, "4kB": 4 << 10, "512MiB": 512 << 20, "1.5 GB": 3 << 29, "2g": 2 << 30, "": 0, "0": 0, "-1MB": 0,
		"lots": 0, "NaN": 0, "1e30": 0,
	} {
		var got Size
		if err := got.UnmarshalText([]byte(text)); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: %d, %v", text, got, err)
		}
	}
}

func TestAvailableMemory(t *testing.T) {
	unknown := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	machine := memlimit.Limit(16 << 30)
	for name, c := range map[string]struct {
		container, machine memlimit.Provider
		want               Size
	}{
		"nothing is known":          {unknown, unknown, assumedMemory},
		"no container":              {unknown, machine, 8 << 30},
		"a container":               {memlimit.Limit(12 << 30), machine, 12 << 30},
		"a limit above the machine": {memlimit.Limit(1 << 62), machine, 8 << 30},
	} {
		if got := availableMemory(c.container, c.machine); got != c.want {
			t.Errorf("%s: %d", name, got)
		}
	}
}
