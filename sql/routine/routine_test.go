package routine_test

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
)

func TestCallsKeepToTheMemoryBudget(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec(`CREATE FUNCTION hoard(n int) RETURNS int LANGUAGE plpgsql AS
		'DECLARE kept text := repeat(''x'', 500000 + n); BEGIN RETURN hoard(n + 1); END'`,
		`CREATE FUNCTION lines(n int) RETURNS SETOF text LANGUAGE plpgsql AS
		'BEGIN FOR i IN 1..n LOOP RETURN NEXT repeat(''x'', 10000) || i; END LOOP; END'`)
	defer memory.Queries.SetLimit(memory.Queries.SetLimit(16 << 20))
	db.Fails("SELECT hoard(1)", "53200")
	db.Fails("DO 'DECLARE a text[]; BEGIN LOOP a := a || repeat(''x'', 1000); END LOOP; END'", "53200")
	db.Expect("SELECT count(*) FROM lines(4000)", "4000")
	db.Exec("DO 'BEGIN FOR i IN 1..300 LOOP EXECUTE ''SELECT 1 AS a'' || i || repeat('', 1'', 100); END LOOP; END'")
}

func TestOthersSeeWhatAProcedureHasCommitted(t *testing.T) {
	running := testserver.Start(t)
	db, other := running.Connect(), running.Connect()
	db.Exec("CREATE TABLE t (n int)")
	other.Exec("SELECT pg_advisory_lock(1)")
	done := make(chan error)
	go func() {
		_, err := db.Try(`DO 'BEGIN INSERT INTO t VALUES (1); COMMIT; INSERT INTO t VALUES (2);
			PERFORM pg_advisory_lock(1); ASSERT (SELECT sum(n) FROM t) = 7; ROLLBACK; END'`)
		done <- err
	}()
	other.Await("SELECT sum(n) FROM t", "1")
	other.Exec("INSERT INTO t VALUES (4)", "SELECT pg_advisory_unlock(1)")
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	other.Expect("SELECT sum(n) FROM t", "5")
}

func TestARefreshDoesNotLendItsRightsToTheViewsFunctions(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec("CREATE ROLE guest", "GRANT CREATE ON SCHEMA public TO guest", "SET ROLE guest",
		"CREATE FUNCTION whoami() RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN current_user; END'",
		"CREATE MATERIALIZED VIEW who AS SELECT whoami() WITH NO DATA", "RESET ROLE", "REFRESH MATERIALIZED VIEW who")
	db.Expect("SELECT whoami || ' ' || current_user FROM who", "guest postgres")
}

func TestACrashTakesWhatWasBuiltOnTemporaryObjects(t *testing.T) {
	disk := vfs.NewCrashableMem()
	on := func(fs vfs.FS) func(*server.Config) { return func(c *server.Config) { c.FS, c.Data = fs, "/data" } }
	testserver.Start(t, on(disk)).Connect().Exec("CREATE TEMP TABLE scratch (n int)",
		"CREATE FUNCTION rows_of_scratch() RETURNS SETOF scratch LANGUAGE sql AS 'TABLE scratch'",
		"CREATE FUNCTION pg_temp.one() RETURNS int RETURN 1", "CREATE TABLE t (id int, n int DEFAULT pg_temp.one())")
	db := testserver.Start(t, on(disk.CrashClone(vfs.CrashCloneCfg{}))).Connect()
	db.Expect("SELECT count(*) FROM pg_proc WHERE proname IN ('one', 'rows_of_scratch')", "0")
	db.Expect("SELECT count(*) FROM pg_class WHERE relname = 'scratch'", "0")
	db.Expect("INSERT INTO t (id) VALUES (1) RETURNING n IS NULL", "t")
}
