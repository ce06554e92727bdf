package ddl_test

import (
	"archive/zip"
	"os"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// startOnFormat1 serves the folder that testdata/format1.sql describes.
func startOnFormat1(t *testing.T) *testserver.Server {
	t.Helper()
	archive, err := zip.OpenReader("testdata/format1.zip")
	sqltest.Must(t, err)
	defer archive.Close()
	return testserver.Start(t, func(config *server.Config) {
		config.FS = vfs.Default
		sqltest.Must(t, os.CopyFS(config.Data, archive))
	})
}

func TestOldConstantsGetOneMeaning(t *testing.T) {
	upgraded := startOnFormat1(t)
	upgraded.Connect().Exec(`ALTER ROLE french RESET ALL`)
	db := upgraded.Restart()
	for _, order := range []string{"MDY", "DMY", "YMD"} {
		db.Exec(`SET datestyle = ` + order)
		db.Expect(`SELECT * FROM owned`, "2024-02-01|-1 days -02:00:00")
		db.Expect(`SELECT * FROM telling`, "2024-02-01|2024-12-31")
		db.Expect(`SELECT * FROM guessed`, "2024-01-02")
		db.Expect(`INSERT INTO sound (d) VALUES (NULL) RETURNING since`, "2024-12-31")
		db.Fails(`INSERT INTO sound VALUES ('2024-02-01')`, "23505")
	}
	db.Exec(`INSERT INTO days VALUES ('2024-01-15'), ('2024-02-15')`)
	db.Await(`SELECT * FROM fresh`, "2024-02-15")

	db.Expect(`SELECT count(*) FROM doubled`, "2")
	db.Fails(`REINDEX TABLE doubled`, "23505")

	db.Exec(`ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'`)
	db.Expect(`SELECT * FROM unhappy`, "blue")
}

func TestOldDatabasesStayInTheCLocale(t *testing.T) {
	db := startOnFormat1(t).Connect()
	db.Expect(`SELECT datcollate, upper('é') FROM pg_database WHERE datname = current_database()`, "C|é")
	db.Exec(`CREATE DATABASE newer`, `USE newer`)
	db.Expect(`SELECT upper('é')`, "É")
}

func TestIndexesOfAnOlderCollationAreBuiltAgain(t *testing.T) {
	running := testserver.Start(t)
	db := running.Connect()
	db.Exec(`CREATE TABLE towns (name text COLLATE "sv-x-icu" PRIMARY KEY, river text COLLATE unicode UNIQUE)`,
		`INSERT INTO towns VALUES ('Åre', 'b'), ('Ystad', 'C')`, `CREATE TABLE idle (name text COLLATE unicode UNIQUE)`)

	defer func(version string) { collation.KeyVersion = version }(collation.KeyVersion)
	collation.KeyVersion = "newer"
	db.Fails(`INSERT INTO idle VALUES ('a')`, "XX002")
	db = running.Restart()
	db.Exec(`INSERT INTO idle VALUES ('a')`)
	db.Fails(`INSERT INTO towns VALUES ('Åre')`, "23505")
	db.Expect(`SELECT name FROM towns WHERE river > 'B'`, "Ystad")
}

func TestOldFunctionsKeepWhatTheyCall(t *testing.T) {
	db := startOnFormat1(t).Connect()
	db.Exec(`ALTER FUNCTION lc RENAME TO lc_old`, `CREATE FUNCTION lc(x text) RETURNS text RETURN x`)
	db.Expect(`SELECT norm('A'), norm(), quoted('A'), fact(4), moment() = now()`, "a|x|A|24|t")
	db.Fails(`DROP FUNCTION lc_old`, "2BP01")
}
