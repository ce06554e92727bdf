package server

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/sql/catalog"
)

const plantedSecret = "hunter2"

// answer is all that a server says to a text, whether or not that fails.
func answer(t *testing.T, conn *pgx.Conn, sql string) string {
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	failure, _ := errors.AsType[*pgconn.PgError](err)
	text := fmt.Sprintf("%#v", failure)
	for _, result := range results {
		text += fmt.Sprintf("%s", result.Rows)
	}
	return text
}

func TestAPlantedSecretShowsNowhere(t *testing.T) {
	var log logBuffer
	s := startConfigured(t, Config{Flags: Flags{Addresses: withHTTP}, Password: plantedSecret, Log: zerolog.New(&log)})
	search := func(place, text string) {
		t.Helper()
		if at := strings.Index(text, plantedSecret); at >= 0 {
			t.Errorf("%s shows the secret: %.400s", place, text[max(0, at-200):])
		}
	}
	planter, watcher := connect(t, s), connect(t, s, "CREATE USER outsider PASSWORD 'pw'")
	for i, statement := range plantingStatements(t) {
		search("the answer to "+statement, answer(t, planter, statement))
		search("pg_stat_activity", answer(t, watcher, "TABLE pg_stat_activity"))
		_, _ = planter.PgConn().Prepare(t.Context(), fmt.Sprint(i), statement, nil) // the invalid ones fail
	}
	await(t, watcher, "SELECT count(*) = 3 FROM freshet.streams WHERE last_error IS NOT NULL")
	await(t, watcher, "SELECT count(*) = 1 FROM failed")
	search("the table of failed messages", answer(t, watcher, "TABLE failed"))
	for _, view := range systemViews(s.engine.Catalog()) {
		search(view, answer(t, planter, "TABLE "+view))
	}

	outsider, err := dial(t, s, as("outsider", "pw"))
	must(t, err)
	search("SHOW, to another role", answer(t, outsider, "SHOW DATA SINK *; SHOW STREAM *"))
	_, err = dial(t, s, as("outsider", plantedSecret))
	mustFail(t, err, "28P01")
	for _, page := range []string{"/", "/metrics"} {
		_, body := fetch(t, &http.Transport{}, "http://postgres:"+plantedSecret+"@"+s.HTTPAddr()+page, "")
		search(page, body)
	}
	search("the log", log.String())
	if !strings.Contains(log.String(), "'***'") {
		t.Error("no statement was logged")
	}
}

func plantingStatements(t *testing.T) (statements []string) {
	text, err := os.ReadFile("testdata/secrets.txt")
	must(t, err)
	for line := range strings.Lines(strings.ReplaceAll(string(text), "ADDRESS", "127.0.0.1:1")) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			statements = append(statements, line)
		}
	}
	return statements
}

// systemViews leaves out the dump, which must have a webhook's whole address.
func systemViews(cat *catalog.Catalog) (names []string) {
	for _, schema := range []catalog.OID{catalog.PgCatalog, catalog.InformationSchema, catalog.FreshetSchema} {
		for view := range cat.Relations(schema) {
			if name := cat.QualifiedName(view); name != "freshet.dump" {
				names = append(names, name)
			}
		}
	}
	return names
}
