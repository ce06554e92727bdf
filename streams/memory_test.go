package streams_test

import (
	"testing"

	"github.com/freshetdb/freshet/sql/exec"
)

func TestComparedRowsObeyTheQueriesBudget(t *testing.T) {
	w := newWorld(t)
	const ranked = " AS SELECT id, repeat('x', 10000) FROM t LIMIT 5000"
	w.Exec("ALTER TABLE t SET CHANGE_TRACKING = TRUE", "CREATE MATERIALIZED VIEW manual"+ranked, "CREATE MATERIALIZED VIEW kept REFRESH ON CHANGE"+ranked,
		"CREATE VIEW tracked AS SELECT id, repeat('x', 10000) FROM t", "ALTER VIEW tracked SET CHANGE_TRACKING = TRUE")
	changes := "SELECT count(*) FROM tracked CHANGES (INFORMATION => DEFAULT) AT (TIMESTAMP => '" + w.Exec("SELECT now()") + "'::timestamptz)"
	defer exec.LimitMemory(exec.LimitMemory(8 << 20))

	w.Exec("INSERT INTO t SELECT generate_series(1, 1000)")
	w.Fails("REFRESH MATERIALIZED VIEW manual", "53200", "--max-query-memory")
	w.Fails(changes, "53200", "--max-query-memory")
	w.Await("SELECT view_name FROM freshet.materialized_views WHERE last_error LIKE '%--max-query-memory%'", "kept")

	// Each of these needs a good part of the budget, so the work before must have given its share back.
	w.Exec("DELETE FROM t WHERE id > 500")
	w.Await("SELECT count(*) FROM kept", "500")
	w.Exec("DROP MATERIALIZED VIEW kept")
	for range 2 {
		w.Expect(changes, "500")
		w.Exec("REFRESH MATERIALIZED VIEW manual")
	}
}
