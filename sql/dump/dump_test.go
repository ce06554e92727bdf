package dump_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/sql/dump"
)

// load runs a script as psql does: statement by statement, with the rows of a COPY after it.
func load(t *testing.T, db *sqltest.Conn, script string) {
	t.Helper()
	var statement string
	for script != "" {
		line, rest, _ := strings.Cut(script, "\n")
		statement, script = statement+line+"\n", rest
		if !strings.HasSuffix(line, ";") || strings.Count(statement, "'")%2 == 1 ||
			strings.Contains(statement, "\nBEGIN ATOMIC\n") && line != "END;" {
			continue
		}
		if strings.HasSuffix(line, "FROM stdin;") {
			rows, rest, _ := strings.Cut("\n"+script, "\n\\.\n")
			_, err := db.PG.CopyFrom(t.Context(), strings.NewReader((rows + "\n")[1:]), statement)
			sqltest.Must(t, err)
			script = rest
		} else {
			db.Exec(statement)
		}
		statement = ""
	}
}

func scriptOf(t *testing.T, server *testserver.Server) string {
	t.Helper()
	conn, err := dump.Login{Dbname: server.URL("postgres")}.Connect(t.Context())
	sqltest.Must(t, err)
	defer conn.Close(t.Context())
	var script strings.Builder
	sqltest.Must(t, dump.Write(t.Context(), conn, &script))
	return script.String()
}

func TestADumpLoadsIntoANewServer(t *testing.T) {
	fixture, err := os.ReadFile("testdata/everything.sql")
	sqltest.Must(t, err)
	source, target := testserver.Start(t), testserver.Start(t)
	original := source.Connect()
	load(t, original, string(fixture))
	original.Await("SELECT count(*) FROM audited", "2")
	original.Await("SELECT count(*) FROM relationalai.data.leftover", "1")
	original.Exec("CALL relationalai.api.delete_data_stream('leftover')",
		"CALL relationalai.api.suspend_engine('CDC_MANAGED_ENGINE')")

	script := scriptOf(t, source)
	if strings.Contains(script, "hunter2") || strings.Contains(script, "whsec") || strings.Contains(script, "scratch") {
		t.Errorf("a secret or a temporary table is in\n%s", script)
	}
	for _, reference := range []string{
		"env:FRESHET_SECRET_PG", "env:FRESHET_PLACEHOLDER_POSTGRES_PUBLIC_REMOTE_APIKEY",
		"env:FRESHET_PLACEHOLDER_POSTGRES_MY_SCHEMA_KEY_HEADER_X_KEY",
	} {
		if !strings.Contains(script, "'"+reference+"'") {
			t.Errorf("no %s", reference)
		}
	}
	load(t, target.Connect(), script)
	expectSameLines(t, script, scriptOf(t, target))

	// What follows could be left out of both dumps alike.
	loaded := target.Connect()
	for _, query := range []string{
		`TABLE "My Schema".kinds`, "TABLE parent", "TABLE child", "SELECT count(*) FROM nothing", "TABLE totals",
		"TABLE late ORDER BY 1",
		"SHOW CREATE TABLE parent", "SHOW CREATE TABLE child", `SHOW CREATE TABLE "My Schema".kinds`,
		"SHOW CREATE TABLE remote", "SHOW DATABASES",
		"TABLE relationalai.data.leftover", "SELECT enum_range(NULL::mood)",
		"SELECT stream_name, source, target, status FROM freshet.streams ORDER BY 1",
		"SELECT sink_name, owner, options FROM freshet.sinks WHERE type <> 'table' ORDER BY 1",
		"SELECT name, size, status FROM relationalai.api.engines",
		"SELECT created_by, fq_object_name, rai_relation FROM relationalai.api.data_streams ORDER BY 3",
		"INSERT INTO parent (code) VALUES ('c') RETURNING *",
		`INSERT INTO "My Schema".kinds DEFAULT VALUES RETURNING *`,
	} {
		loaded.Expect(query, original.Exec(query))
	}
	loaded.Await("SELECT code FROM audited ORDER BY 1", "a;b;c")
	loaded.Await("TABLE over_copy", "3")
	loaded.Await("TABLE live", "3")
	loaded.Exec("INSERT INTO other.public.far VALUES (3)", "CREATE TABLE later ()")
	loaded.Await("TABLE near", "3")
	loaded.Fails("TABLE unfilled", "55000")
	loaded.Fails("USE shut", "55000")
	guest := target.ConnectAs("guest")
	guest.Expect("SELECT current_setting('search_path'), current_setting('app.colour')",
		`"$user", "My Schema", public|red`)
	guest.Exec("TABLE parent", "TABLE later", "TABLE relationalai.data.codes", "ALTER STREAM audit SUSPEND")
	guest.Fails("TABLE child", "42501")
	target.ConnectAs("clerk").Fails("CREATE ROLE raised", "42501")
	sqltest.Connect(t, target.URL(`Odd "name"`)+"&password=hunter2").Exec("CREATE DATABASE mine")
}

func TestDataStreamsThatStandStillKeepTheirRowsAndStates(t *testing.T) {
	source, target := testserver.Start(t), testserver.Start(t)
	original := source.Connect()
	original.Exec("CREATE USER clerk IN ROLE cdc_admin", "CREATE DATABASE far", "USE far",
		"CREATE TYPE mood AS ENUM ('ok'); GRANT CREATE ON SCHEMA public TO clerk; SET ROLE clerk")
	names := []string{"paused", "altered", "dropped", "untracked"}
	for _, name := range names {
		original.Exec(
			strings.ReplaceAll(
				`CREATE TABLE @ (n numeric(4,1), m mood, c bpchar) CHANGE_TRACKING = TRUE; INSERT INTO @ VALUES (1, 'ok', 'ab'), (1, 'ok', 'ab');
			CALL relationalai.api.create_data_stream(relationalai.api.object_reference('TABLE', '@'), '@')`, "@", name))
		original.Await("SELECT count(*) FROM relationalai.data."+name, "2")
	}
	original.Exec("CALL relationalai.api.suspend_data_stream('paused')", "INSERT INTO paused VALUES (2)",
		"ALTER TABLE altered ADD more int",
		"DROP TABLE dropped; CREATE TABLE dropped ()", "ALTER TABLE untracked SET CHANGE_TRACKING = FALSE",
		"CREATE VIEW over AS TABLE relationalai.data.dropped")

	script := scriptOf(t, source)
	load(t, target.Connect(), script)
	expectSameLines(t, script, scriptOf(t, target))
	loaded := target.ConnectAs("clerk")
	for _, name := range names {
		loaded.Expect("TABLE relationalai.data."+name, "1.0|ok|ab;1.0|ok|ab")
	}
	loaded.Expect("SELECT count(*) FROM far.public.over", "2")
	loaded.Expect("SELECT rai_relation, created_by, data_sync_status FROM relationalai.api.data_streams ORDER BY 1",
		"altered|clerk|QUARANTINED;dropped|clerk|QUARANTINED;paused|clerk|SUSPENDED;untracked|clerk|STALE")
	const reasons = "SELECT error FROM relationalai.api.data_stream_errors ORDER BY 1"
	loaded.Expect(reasons, original.Exec(reasons))
	loaded.Fails("CALL relationalai.api.resume_data_stream('dropped')", "42P01")
	loaded.Fails("CALL relationalai.api.restore_copy('forged', 'far.public.paused')", "42501")
	loaded.Exec("CALL relationalai.api.resume_data_stream('paused')",
		"CALL relationalai.api.resume_data_stream('altered')")
	loaded.Await("SELECT sum(n) FROM relationalai.data.paused", "4.0")
	loaded.Await("SELECT count(*), count(more) FROM relationalai.data.altered", "2|0")
}

// expectSameLines lets objects change places, as they do in the order of creation.
func expectSameLines(t *testing.T, first, second string) {
	t.Helper()
	balance := map[string]int{}
	for line := range strings.Lines(first) {
		balance[line]++
	}
	for line := range strings.Lines(second) {
		balance[line]--
	}
	for line, count := range balance {
		if count != 0 && !strings.HasPrefix(line, "USE ") && !strings.HasPrefix(line, "--") {
			t.Errorf("%+d in the first dump: %s", count, line)
		}
	}
}

// commitsMidway commits a transaction when the first part of a script reaches it.
type commitsMidway struct {
	strings.Builder
	commit func()
}

func (w *commitsMidway) Write(p []byte) (int, error) {
	if w.Len() == 0 {
		w.commit()
	}
	return w.Builder.Write(p)
}

func TestADumpIsOfOneMoment(t *testing.T) {
	source := testserver.Start(t)
	db := source.Connect()
	db.Exec("CREATE DATABASE a", "CREATE TABLE a.public.long AS SELECT generate_series(1, 10000)",
		"CREATE TABLE short AS SELECT 'before'")
	script := &commitsMidway{commit: func() { db.Exec("INSERT INTO short VALUES ('midway')") }}
	sqltest.Must(t, dump.Write(t.Context(), source.Connect().PG, struct{ io.Writer }{script}))
	if text := script.String(); !strings.Contains(text, "\nbefore\n") || strings.Contains(text, "midway") {
		t.Errorf("the dump ends with %q", text[len(text)-500:])
	}
}

func TestOnlyASuperuserDumps(t *testing.T) {
	server := testserver.Start(t)
	server.Connect().Exec("CREATE USER reader IN ROLE pg_read_all_data, pg_monitor")
	var script strings.Builder
	if err := dump.Write(t.Context(), server.ConnectAs("reader").PG, &script); err == nil ||
		!strings.Contains(err.Error(), "superuser") || script.Len() > 0 {
		t.Errorf("%v, after writing %q", err, &script)
	}
}
