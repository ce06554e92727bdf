package ddl_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

func TestEveryKindOfObjectSurvivesARestart(t *testing.T) {
	server := testserver.Start(t)
	server.Connect().Exec(
		`CREATE ROLE reader LOGIN`,
		`CREATE DATABASE shop`,
		`CREATE SCHEMA s`,
		`CREATE TABLE s.t (id serial PRIMARY KEY, n int CHECK (n > 0))`,
		`INSERT INTO s.t (n) VALUES (1)`,
		`CREATE TYPE mood AS ENUM ('sad', 'glad')`,
		`ALTER TABLE s.t ADD m mood DEFAULT 'glad', ADD note text DEFAULT ''`,
		`CREATE UNIQUE INDEX ON s.t ((n % 10))`,
		`CREATE VIEW v AS SELECT n, m, note = '' FROM s.t`,
		`ALTER TABLE s.t RENAME n TO count`,
		`GRANT SELECT ON v TO reader`,
		`CREATE TABLE shop.public.closed (a int)`,
		`ALTER TABLE shop.closed OWNER TO reader`,
		`REVOKE ALL ON shop.closed FROM reader`,
	)
	db := server.Restart()
	db.Fails(`INSERT INTO s.t (count) VALUES (11)`, "23505")
	db.Fails(`INSERT INTO s.t (count) VALUES (0)`, "23514")
	db.Exec(`INSERT INTO s.t (count, m) VALUES (2, 'sad')`)
	db.Fails(`DROP TYPE mood`, "2BP01")

	reader := server.ConnectAs("reader")
	reader.Expect(`SELECT * FROM v ORDER BY m`, "2|sad|t;1|glad|t")
	reader.Fails(`SELECT * FROM s.t`, "42501")
	reader.Fails(`SELECT * FROM shop.closed`, "42501")
}

func TestShowCreateTableRecreatesTheTable(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec(
		`CREATE SCHEMA "Odd"`,
		`CREATE TYPE "Odd".mood AS ENUM ('sad')`,
		`CREATE TABLE parent (a int, b text, PRIMARY KEY (a, b))`,
		`CREATE TABLE "Odd"."order" (
			id bigserial PRIMARY KEY,
			ticket int GENERATED ALWAYS AS IDENTITY (START 7 INCREMENT -1 MAXVALUE 9),
			"it's" varchar(4) NOT NULL DEFAULT 'a''b',
			open bool DEFAULT (true AND NOT false),
			price numeric(6, 2) CHECK (price > 0),
			twice numeric GENERATED ALWAYS AS (price * 2) STORED,
			moods "Odd".mood[],
			UNIQUE NULLS NOT DISTINCT (ticket) INCLUDE (price) DEFERRABLE,
			FOREIGN KEY (ticket, "it's") REFERENCES parent MATCH FULL ON DELETE CASCADE INITIALLY DEFERRED
		) CHANGE_TRACKING = TRUE`,
		`CREATE UNIQUE INDEX ON "Odd"."order" (lower("it's") DESC NULLS LAST, price NULLS FIRST) WHERE open`,
		`COMMENT ON COLUMN "Odd"."order".price IS 'it''s \ net'`,
		`ALTER TABLE "Odd"."order" RENAME price TO cost`,
	)
	const show = `SHOW CREATE TABLE "Odd"."order"`
	shown := db.Exec(show)
	db.Exec(`DROP TABLE "Odd"."order"`, strings.TrimPrefix(shown, "order|"))
	db.Expect(show, shown)
	db.Exec(`INSERT INTO parent VALUES (7, 'a''b')`)
	db.Expect(`INSERT INTO "Odd"."order" (cost) VALUES (1.5) RETURNING *`, "1|7|a'b|t|1.50|3.00|NULL")
}

func TestDropDatabaseByForceEndsItsSessions(t *testing.T) {
	server := testserver.Start(t)
	db := server.Connect()
	db.Exec(`CREATE DATABASE shop`)
	inside := sqltest.Connect(t, strings.Replace(server.URL("postgres"), "/postgres?", "/shop?", 1))
	inside.Exec(`CREATE TABLE t (a int)`, `CREATE TEMP TABLE scratch (a int)`, `BEGIN`,
		`INSERT INTO shop.public.t VALUES (1)`)
	db.Fails(`DROP DATABASE postgres`, "55006")

	db.Exec(`DROP DATABASE shop WITH (FORCE)`)
	if _, err := inside.Try(`COMMIT`); err == nil {
		t.Error("a session of the dropped database could still commit")
	}
	db.Exec(`CREATE DATABASE shop`)
	db.Fails(`SELECT * FROM shop.public.t`, "42P01")
}

func TestConcurrentChangesAreAllKept(t *testing.T) {
	const sessions = 8
	server := testserver.Start(t)
	db := server.Connect()
	db.Exec(`CREATE TABLE shared (a int)`, `INSERT INTO shared VALUES (1)`)
	var running sync.WaitGroup
	for i := range sessions {
		session := server.Connect()
		running.Go(func() {
			for _, statement := range []string{
				`CREATE TABLE IF NOT EXISTS contested (a serial)`,
				fmt.Sprintf(`CREATE ROLE r%d LOGIN`, i),
				fmt.Sprintf(`GRANT SELECT ON shared TO r%d`, i),
				fmt.Sprintf(`CREATE INDEX i%d ON shared (a)`, i),
				fmt.Sprintf(`ALTER TABLE shared ADD c%d int DEFAULT %[1]d`, i),
			} {
				if _, err := session.Try(statement); err != nil {
					t.Errorf("%s: %v", statement, err)
				}
			}
		})
	}
	running.Wait()

	db = server.Restart()
	for i := range sessions {
		server.ConnectAs(fmt.Sprint("r", i)).Expect(fmt.Sprintf(`SELECT c%d FROM shared WHERE a = 1`, i), fmt.Sprint(i))
		db.Exec(fmt.Sprintf(`DROP INDEX i%d`, i))
	}
	db.Expect(`SHOW TABLES`, "contested;shared")
}
