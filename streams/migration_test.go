package streams_test

import (
	"fmt"
	"testing"
)

const (
	goesOn = "ON_SCHEMA_CHANGE = 'continue'"
	toCopy = " WITH OPTIONS (DESTINATION = 'table://copy', " + goesOn
)

// columnsOf lists a table's columns with their types, and then its keys.
func columnsOf(table string) string {
	return fmt.Sprintf(`SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute
		WHERE attrelid = '%[1]s'::regclass AND attnum > 0 AND NOT attisdropped UNION ALL
		SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = '%[1]s'::regclass AND contype = 'p'
		ORDER BY 1`, table)
}

func TestAMirrorFollowsItsSourcesColumns(t *testing.T) {
	changes := []string{
		"ALTER TABLE v ADD c int DEFAULT 5",
		"ALTER TABLE v RENAME b TO word",
		"ALTER TABLE v ADD serial serial",
		"ALTER TABLE v ALTER c TYPE numeric(9,1) USING c * 1.5",
		"ALTER TABLE v ALTER word TYPE int USING length(word)",
		"ALTER TABLE v ALTER id TYPE bigint USING id + 1000",
		"ALTER TABLE v DROP c, ADD c text DEFAULT 'it''s'",
		"ALTER TABLE v DROP CONSTRAINT v_pkey, ADD PRIMARY KEY (serial)",
		"ALTER TABLE v RENAME serial TO number",
	}
	for _, on := range []string{"v", "v WHERE a > 0"} {
		for _, behind := range []bool{false, true} {
			t.Run(fmt.Sprint(on, " ", behind), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				w.Exec("CREATE TABLE v (id int PRIMARY KEY, a int, b text DEFAULT NULL)",
					"INSERT INTO v VALUES (1, 1, 'one'), (2, 0, 'two')",
					"CREATE STREAM s ON "+on+toCopy+", INITIAL_SCAN = 'true', "+debezium+")")
				level := func() {
					w.Await(backlogOfS, "0")
					w.Expect("SELECT * FROM copy ORDER BY id", w.Exec("SELECT * FROM "+on+" ORDER BY id"))
					w.Expect(columnsOf("copy"), w.Exec(columnsOf("v")))
				}
				if behind {
					w.Exec("ALTER STREAM s SUSPEND")
				}
				for i, change := range changes {
					w.Exec(fmt.Sprintf("INSERT INTO v (id, a) VALUES (%d, %d)", 10+i, i%3), change,
						"UPDATE v SET a = (a + 1) % 3 WHERE id % 2 = 0")
					if !behind {
						level()
					}
				}
				w.restart()
				w.Exec("ALTER STREAM s RESUME")
				level()
			})
		}
	}
}

func TestLevellingWritesOnlyTheDifference(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE v (id int PRIMARY KEY, n int)", "INSERT INTO v SELECT n, n FROM generate_series(1, 5000) n",
		"CREATE STREAM m ON v"+toCopy+", INITIAL_SCAN = 'true', "+debezium+")")
	w.Await("SELECT count(*) FROM copy", "5000")
	w.watch("copy", "EVENT = 'update'")
	w.Exec("ALTER TABLE v ALTER n TYPE int USING greatest(n, 4)")
	w.hook.Await(`{"count":3}`)
}

func TestALogFollowsItsSourcesColumnsAndKeepsItsRows(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE v (a text)", "CREATE STREAM s ON v"+toCopy+")", "INSERT INTO v VALUES ('1'), ('x')",
		"DELETE FROM v", "ALTER TABLE v RENAME a TO n", "ALTER TABLE v ADD d date DEFAULT '2020-01-02'",
		"ALTER TABLE v ALTER n TYPE int USING n::int", "INSERT INTO v VALUES (2, NULL)")
	w.lastError(t, "invalid input syntax")
	w.Exec("UPDATE copy SET n = '0' WHERE n = 'x'")
	w.Await(backlogOfS, "0")
	w.Expect("SELECT n + 1, d FROM copy ORDER BY 1", "1|2020-01-02;2|2020-01-02;3|NULL")
	shown := w.Exec("SHOW STREAM s")
	w.Exec("DROP STREAM s", shown, "ALTER TABLE v DROP d")
	w.Await("SELECT * FROM copy ORDER BY 1", "0;1;2")
}

func TestABacklogLandsInAColumnThatItsOwnerHasRenamed(t *testing.T) {
	w := newWorld(t)
	w.Exec("CREATE TABLE v (id int PRIMARY KEY, a text, b text)", "CREATE TABLE copy (LIKE v INCLUDING ALL)",
		"CREATE STREAM s ON v"+toCopy+", "+debezium+")", "ALTER STREAM s SUSPEND",
		"INSERT INTO v VALUES (1, 'a', 'b'), (2, 'gone', '')", "DELETE FROM v WHERE id = 2")
	w.Fails("ALTER TABLE v RENAME a TO c", "2BP01")
	for _, change := range []string{"RENAME a TO c", "RENAME id TO key", "DROP b"} {
		w.Exec("ALTER TABLE copy "+change, "ALTER TABLE v "+change)
	}
	w.Exec("ALTER TABLE v ALTER c TYPE text USING upper(c)", "ALTER STREAM s RESUME")
	w.Await("SELECT key, c FROM copy", "1|A")
}

func TestABacklogIsJudgedByTheDefinitionsOfItsTime(t *testing.T) {
	const limit = "CREATE OR REPLACE FUNCTION most() RETURNS int LANGUAGE sql %s RETURN %d"
	w := newWorld(t)
	w.Exec("CREATE TYPE mood AS ENUM ('sad', 'glad')", "CREATE TABLE v (n int, m mood DEFAULT 'sad')",
		fmt.Sprintf(limit, "IMMUTABLE", 1),
		"CREATE FUNCTION small(n int) RETURNS bool LANGUAGE sql IMMUTABLE AS 'SELECT n <= most()'")
	w.watch("v WHERE small(n) AND m::text <> 'glad'")
	w.Exec("ALTER STREAM s SUSPEND", "INSERT INTO v VALUES (1), (2)", "ALTER TABLE v RENAME TO w",
		"BEGIN", "INSERT INTO w VALUES (0), (3)", fmt.Sprintf(limit, "IMMUTABLE", 5), "INSERT INTO w VALUES (4)",
		"COMMIT",
		"ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", "ALTER TYPE mood RENAME VALUE 'glad' TO 'fine'",
		"INSERT INTO w VALUES (5, 'fine')", fmt.Sprintf(limit, "IMMUTABLE", -1), "INSERT INTO w VALUES (0), (-2)")
	w.Fails("CREATE OR REPLACE FUNCTION small(n int) RETURNS bool LANGUAGE sql AS 'SELECT random() < n'", "2BP01")
	w.restart()
	w.Exec("ALTER STREAM s RESUME")
	w.hook.Await(`{"n":1,"m":"sad"}`, `{"n":0,"m":"sad"}`, `{"n":4,"m":"sad"}`, `{"n":5,"m":"fine"}`,
		`{"n":-2,"m":"blue"}`)
}
