package safety_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

// workload has a transaction in each step. Those of some hundred rows spill.
var workload = []string{
	`CREATE TABLE t (id serial PRIMARY KEY, n int UNIQUE) CHANGE_TRACKING = TRUE; CREATE TABLE u (n int CHECK (n > 0));
	 CREATE STREAM s ON t WITH OPTIONS (DESTINATION = 'table://audit');
	 CALL relationalai.api.create_data_stream(relationalai.api.object_reference('TABLE', 't'), 'copied')`,
	"INSERT INTO t (n) VALUES (-1), (-2), (-3)",
	"INSERT INTO t (n) SELECT generate_series(1, 400); INSERT INTO u VALUES (1)",
	"UPDATE t SET id = -id, n = n + 1000 WHERE n BETWEEN 1 AND 200",
	"COPY u FROM STDIN",
	"CREATE INDEX ON u (n); DELETE FROM u WHERE n < 10",
	"ALTER TABLE u ALTER n TYPE bigint USING n * 2",
	"TRUNCATE u; INSERT INTO u VALUES (7); INSERT INTO t (n) VALUES (0); ALTER TABLE u ADD FOREIGN KEY (n) REFERENCES t (n) NOT VALID",
}

// summary differs after each step. It leaves out the ids, of which a failed step may use up some.
const summary = "SELECT (SELECT (count(*), sum(sign(id)), sum(n))::text FROM t), (SELECT (count(*), sum(n))::text FROM u)"

func runStep(t *testing.T, db *sqltest.Conn, step string) (err error) {
	if strings.HasSuffix(step, "STDIN") {
		_, err = db.PG.CopyFrom(t.Context(), strings.NewReader(strings.Repeat("11\n12\n", 700)), step)
	} else {
		_, err = db.Try(step)
	}
	return err
}

// awaitFollowers wants the stream to deliver each row once, and the data stream to equal its source.
func awaitFollowers(db *sqltest.Conn) {
	db.Await("SELECT count(*), count(DISTINCT id) FROM audit", db.Exec("SELECT count(*), count(*) FROM t"))
	db.Await("SELECT count(*), sum(id), sum(n) FROM relationalai.data.copied",
		db.Exec("SELECT count(*), sum(id), sum(n) FROM t"))
}

// workloadSummaries gives the summary after each number of steps, when nothing goes wrong.
func workloadSummaries(t *testing.T) []string {
	s := start(t, vfs.NewMem(), "data")
	defer s.stop()
	db, summaries := s.connect(), []string{""}
	for _, step := range workload {
		sqltest.Must(t, runStep(t, db, step))
		summaries = append(summaries, db.Exec(summary))
	}
	return summaries
}

// requireRecovery starts a server on what a failure has left. It must have the acknowledged steps,
// the next one wholly or not at all, and followers that carry on. Then it must pass `freshet check`.
func requireRecovery(t *testing.T, fs vfs.FS, dir string, summaries []string, acknowledged int) {
	s := start(t, fs, dir)
	db, found := s.connect(), ""
	if db.Exec("SELECT count(*) > 0 FROM freshet.streams") == "t" {
		found = db.Exec(summary)
		db.Exec("INSERT INTO t (n) VALUES (NULL)") // with an id that has never been used
		awaitFollowers(db)
	}
	if allowed := summaries[acknowledged:min(acknowledged+2, len(summaries))]; !slices.Contains(allowed, found) {
		t.Errorf("after %d acknowledged steps the tables hold %q, not one of %q", acknowledged, found, allowed)
	}
	s.stop()
	requireSound(t, fs, dir)
}
