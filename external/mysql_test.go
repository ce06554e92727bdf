package external_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// mysqlEngine is a table's clause or, if table is empty, a schema's.
func mysqlEngine(port int, table, options string) string {
	if table != "" {
		options += ", 'table' = '" + table + "'"
	}
	return fmt.Sprintf(" ENGINE = MYSQL WITH (server = '127.0.0.1', port = '%d', database = 'test'%s)", port, options)
}

func TestWhatRunsOnMySQL(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec("CREATE EXTERNAL TABLE e (id int NOT NULL, s varchar(5), n numeric(4, 1), d date)"+mysqlEngine(1, "T", ""),
		"CREATE EXTERNAL TABLE f (id int)"+mysqlEngine(1, "other.`a.b`", ""),
		"CREATE EXTERNAL TABLE far (id int)"+mysqlEngine(2, "T", ""))
	const bytes = "CAST(CONVERT('s' USING utf8mb4) AS BINARY)"
	for query, want := range map[string]string{
		"SELECT n FROM e WHERE id = 2": "SELECT 'n' FROM 'test'.'T' WHERE ('id' = ?)",
		"SELECT id FROM e WHERE s = 'b'": "SELECT 'id' FROM 'test'.'T' WHERE ('s' = ?) AND (" +
			bytes + " = ?)",
		"SELECT id FROM e ORDER BY id LIMIT 3":      "SELECT 'id' FROM 'test'.'T' ORDER BY 'id' LIMIT 3",
		"SELECT id FROM e ORDER BY n":               "SELECT 'id' FROM 'test'.'T' ORDER BY ('n' IS NULL), 'n'",
		"SELECT avg(n) FROM e GROUP BY s":           "SELECT sum('n'), count('n') FROM 'test'.'T' GROUP BY " + bytes,
		"SELECT sum(n / 3) FROM e":                  "SELECT 'n' FROM 'test'.'T'",
		"SELECT id FROM e WHERE id % 2 = 0 LIMIT 1": "SELECT 'id' FROM 'test'.'T'",
		"SELECT n FROM e JOIN far USING (id)":       "SELECT 'id' FROM 'test'.'T'",
		"SELECT n FROM e JOIN f USING (id)": "SELECT t1.'n' FROM 'test'.'T' t1 JOIN 'other'.'a.b' t2 " +
			"ON (t1.'id' = t2.'id')",
	} {
		want = "Remote SQL: " + strings.ReplaceAll(want, "'", "`") + ";"
		if plan := db.Exec("EXPLAIN " + query); !strings.Contains(plan+";", want) {
			t.Errorf("%s\n want %s\n in %s", query, want, plan)
		}
	}
	db.Fails("TABLE e", "08001")
	db.Fails("CREATE EXTERNAL TABLE x (id int)"+mysqlEngine(1, "a.b.c", ""), "22023", "database.name")
}
