package sql_test

import (
	"testing"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// withLittleMemory gives transactions room for a few thousand writes, and then runs some statements.
func withLittleMemory(t *testing.T, setup ...string) (*testserver.Server, *sqltest.Conn) {
	limit := memory.Transactions.SetLimit(2 << 20)
	t.Cleanup(func() { memory.Transactions.SetLimit(limit) })
	server := testserver.Start(t)
	db := server.Connect()
	db.Exec(setup...)
	return server, db
}

func TestEveryKindOfWriteSpills(t *testing.T) {
	_, db := withLittleMemory(t,
		"CREATE TABLE t (id int PRIMARY KEY, u int UNIQUE, d int UNIQUE DEFERRABLE, n int); CREATE INDEX ON t (n)",
		"INSERT INTO t SELECT i, i, i, 0 FROM generate_series(1, 10000) i",
		"CREATE VIEW scrambled AS SELECT i * 7919 % 10000 + 1 AS i FROM generate_series(1, 10000) i",
		"BEGIN",
		"UPDATE t SET n = n + 1, u = -u, d = d + 1",
		"SAVEPOINT s; DELETE FROM t; ROLLBACK TO s",
		"UPDATE t SET id = -id",
		"MERGE INTO t USING scrambled ON id = -i WHEN MATCHED AND i > 9000 THEN DELETE "+
			"WHEN MATCHED THEN UPDATE SET n = n + 1",
		"INSERT INTO t SELECT -i, i, -i, 3 FROM scrambled ON CONFLICT (id) DO UPDATE SET n = t.n + 1",
		"COMMIT")
	db.Expect("SELECT count(*) FROM t WHERE n = 3 AND id < 0", "10000")
	db.Fails("UPDATE t SET u = CASE id WHEN -1 THEN 30000 ELSE 20000 - id END", "23505", "(u)=(30000)")
	db.Fails("UPDATE t SET d = CASE id WHEN -1 THEN 9001 ELSE d + 1 END", "23505", "(d)=(9001)")
}

func TestForeignKeysOfAnyNumberOfRows(t *testing.T) {
	_, db := withLittleMemory(t,
		"CREATE TABLE parent (id int, tag text, PRIMARY KEY (tag, id))",
		`CREATE TABLE indexed (id int, tag text, FOREIGN KEY (id, tag) REFERENCES parent (id, tag)
		 ON UPDATE CASCADE ON DELETE CASCADE); CREATE INDEX ON indexed (tag, id)`,
		`CREATE TABLE plain (id bigint, tag text, FOREIGN KEY (id, tag) REFERENCES parent (id, tag)
		 ON UPDATE CASCADE ON DELETE SET NULL)`,
		`CREATE TABLE late (id int, tag text, FOREIGN KEY (id, tag) REFERENCES parent (id, tag) INITIALLY DEFERRED)`,
		"CREATE VIEW keys AS SELECT i, repeat('k', i % 200) FROM generate_series(1, 8000) i",
		"BEGIN; INSERT INTO late TABLE keys; SAVEPOINT s",
		"INSERT INTO parent TABLE keys; INSERT INTO late SELECT -i, '' FROM keys")
	db.Fails("SET CONSTRAINTS ALL IMMEDIATE", "23503", "(-1, )")
	db.Exec("ROLLBACK TO s")
	db.Fails("TRUNCATE late", "55006")
	db.Exec("ROLLBACK TO s; INSERT INTO parent TABLE keys; COMMIT")

	db.Exec("INSERT INTO indexed TABLE keys; INSERT INTO plain TABLE keys; DELETE FROM late WHERE id <> 7999")
	db.Fails("DELETE FROM parent", "23503", "(7999, kkk")
	db.Exec("DELETE FROM late; UPDATE parent SET id = id - 200") // each takes the key that another has just left
	db.Expect("SELECT sum(id) FROM indexed JOIN plain USING (id, tag) JOIN parent USING (id, tag)", "30404000")
	db.Exec("DELETE FROM parent WHERE id > 0")
	db.Expect("SELECT (SELECT count(*) FROM indexed) + (SELECT count(id) FROM plain)", "400")
}

func TestOthersBesideEscalatedLocks(t *testing.T) {
	server, large := withLittleMemory(t,
		"CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE child (id int REFERENCES t)",
		"INSERT INTO t SELECT i, 0 FROM generate_series(1, 20000) i")
	early, other := server.Connect(), server.Connect()
	early.Exec("BEGIN; UPDATE t SET n = 100 WHERE id = 1")
	// To undo locks that are taken in no order after a savepoint takes much memory.
	large.Exec("BEGIN; UPDATE t SET n = 1 WHERE id BETWEEN 3 AND 2000; SAVEPOINT s",
		"INSERT INTO t SELECT i * 7919 % 18000 + 2001 FROM generate_series(1, 18000) i "+
			"ON CONFLICT (id) DO UPDATE SET n = 1")
	other.Fails("SELECT FROM t WHERE id = 2 FOR UPDATE NOWAIT", "55P03")
	other.Expect("SELECT sum(n) FROM t", "0")
	other.Exec("INSERT INTO child VALUES (5000)")
	early.Exec("UPDATE t SET n = n + 1 WHERE id = 1; COMMIT")

	early.Exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	waited := make(chan error)
	go func() {
		_, err := other.Try("UPDATE t SET n = n + 10 WHERE id = 5000")
		waited <- err
	}()
	large.Await("SELECT count(*) FROM pg_locks WHERE NOT granted", "1")
	large.Exec("COMMIT")
	sqltest.Must(t, <-waited)
	early.Fails("UPDATE t SET n = 0 WHERE id = 6000", "40001")
	large.Expect("SELECT sum(n) FROM t", "20109")
}
