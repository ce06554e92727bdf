//go:build interop

package subscribe_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

var binlogFlags = []string{"--server-id=1", "--log-bin=log", "--binlog-format=ROW", "--sync-binlog=0"}

// mysqlOrigin is the emptied database of a real MySQL or MariaDB, which subscriptions reach through a relay.
type mysqlOrigin struct {
	*sqltest.MySQL
	relay *relay
}

func newMySQLOrigin(t *testing.T, server *sqltest.MySQL, setup ...string) *mysqlOrigin {
	o := &mysqlOrigin{server.Session(t), newRelay(t, listen(t), fmt.Sprint("127.0.0.1:", server.Port))}
	o.Exec("DROP DATABASE test", "CREATE DATABASE test", "USE test")
	o.Exec(setup...)
	return o
}

func (o *mysqlOrigin) subscribeAs(login, tables string) string {
	return fmt.Sprintf("CREATE SUBSCRIPTION s CONNECTION 'mysql://%s@%s/test' %s INTO SCHEMA public",
		login, o.relay.Addr(), tables)
}

// follow subscribes to all tables, and waits for one.
func (o *mysqlOrigin) follow(db *sqltest.Conn, table string) {
	db.Exec(o.subscribeAs("root", "FOR ALL TABLES"), "SELECT freshet.wait_for('"+table+"')")
}

// expectCopy requires a table, once it has caught up, to be what ENGINE = MYSQL reads, names of columns included.
func (o *mysqlOrigin) expectCopy(db *sqltest.Conn, table string) {
	db.Exec("SELECT freshet.wait_for('"+table+"')", fmt.Sprintf(`CREATE OR REPLACE EXTERNAL TABLE direct
		ENGINE = MYSQL WITH (server = '127.0.0.1', port = '%d', 'table' = 'test.%s')`, o.Port, table))
	const rows = "SELECT to_jsonb(x)::text FROM %s x ORDER BY 1"
	db.Expect(fmt.Sprintf(rows, table), db.Exec(fmt.Sprintf(rows, "direct")))
}

func TestInteropMySQL(t *testing.T) {
	for name, flags := range map[string][]string{
		"MariaDB": nil, "MySQL by file": {"--binlog-transaction-compression=ON"},
		"MySQL by GTID": {"--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--loose-innodb-native-foreign-keys=ON"},
	} {
		t.Run(name, func(t *testing.T) {
			server := sqltest.StartMySQL(t, strings.Fields(name)[0], append(flags, binlogFlags...)...)
			runSuite(t, func(t *testing.T) upstream { return mysqlUpstream(t, server) })
			for name, test := range map[string]func(*testing.T, *mysqlOrigin, *sqltest.Conn){
				"types": testMySQLTypes, "migrations": testMySQLMigrations, "unlogged": testWhatABinlogLeavesOut,
				"refusals": testMySQLRefusals, "lost": testALostBinlog, "load": testMySQLUnderLoad,
				"busy": testALongMySQLTransaction,
			} {
				t.Run(name, func(t *testing.T) { test(t, newMySQLOrigin(t, server), testserver.Start(t).Connect()) })
			}
		})
	}
}

func mysqlUpstream(t *testing.T, server *sqltest.MySQL) upstream {
	o := newMySQLOrigin(t, server, "CREATE TABLE l (id int PRIMARY KEY, n int)", "CREATE TABLE r LIKE l")
	commit := func(writes ...write) {
		var sql strings.Builder
		for _, w := range writes {
			if w.n == 0 {
				fmt.Fprintf(&sql, "DELETE FROM %s WHERE id = %d;", w.table, w.id)
			} else {
				fmt.Fprintf(&sql, "INSERT INTO %s VALUES (%d, %d) ON DUPLICATE KEY UPDATE n = %[3]d;",
					w.table, w.id, w.n)
			}
		}
		o.Exec("BEGIN;" + sql.String() + "COMMIT")
	}
	subscribe := o.subscribeAs("root", "FOR ALL TABLES")
	return upstream{subscribe: []string{subscribe}, commit: commit, hasTransactions: true, cut: o.relay.cut}
}

// unlogged runs statements that the binlog does not show, so that only a new copy of a table would have their rows.
func (o *mysqlOrigin) unlogged(statement string) {
	o.Exec("SET sql_log_bin = 0", statement, "SET sql_log_bin = 1")
}

func testMySQLTypes(_ *testing.T, o *mysqlOrigin, db *sqltest.Conn) {
	samples := sqltest.MySQLSamples(o.MySQL)
	o.Exec(samples.Create("t"), samples.Insert("t", 1),
		samples.Create("keyless"), "ALTER TABLE keyless DROP PRIMARY KEY",
		samples.Insert("keyless", 1), samples.Insert("keyless", 1), "CREATE TABLE canary (n int)")
	o.follow(db, "keyless")
	o.unlogged("INSERT INTO t (id) VALUES (-1)")
	o.Exec(samples.Insert("t", 2), "INSERT INTO t (id) VALUES (3)",
		samples.Insert("t", 4), "UPDATE t SET id = 5 WHERE id = 4",
		"UPDATE keyless SET id = 2 LIMIT 1", samples.Insert("keyless", 3), "DELETE FROM keyless WHERE id = 1")
	db.Exec("SELECT freshet.wait_for('t')")
	db.Expect("SELECT id FROM t ORDER BY 1", "1;2;3;5")
	for i, sample := range samples {
		db.Expect(fmt.Sprintf(`SELECT format_type(atttypid, atttypmod), c%[1]d FROM t, pg_attribute
			WHERE attrelid = 't'::regclass AND attname = 'c%[1]d' AND id <> 3`, i),
			strings.Repeat(";"+sample.Local+"|"+sample.Read, 3)[1:])
	}
	o.expectCopy(db, "keyless")
	o.Exec(`INSERT INTO canary VALUES (1)`, "CREATE TABLE nul (s text)")
	db.Await("SELECT count(*) FROM freshet.subscription_tables WHERE state = 'live'", "4")
	o.Exec(`INSERT INTO nul VALUES ('a\0b')`, "INSERT INTO canary VALUES (2)")
	db.Await("SELECT sum(n) FROM canary", "3")
	db.Expect("SELECT state FROM freshet.subscription_tables WHERE table_name LIKE '%nul'", "stopped")
}

func testMySQLMigrations(_ *testing.T, o *mysqlOrigin, db *sqltest.Conn) {
	o.Exec("CREATE TABLE t (id int PRIMARY KEY, a int, b varchar(5), size enum('s', 'm'))",
		"INSERT INTO t VALUES (1, 2, 'x', 'm')")
	o.follow(db, "t")
	db.Exec("CREATE VIEW sees AS SELECT a FROM t", "ALTER SUBSCRIPTION s DISABLE")

	// These are made in place, though the log is read long after.
	o.unlogged("INSERT INTO t (id) VALUES (-1)")
	o.Exec("ALTER TABLE t RENAME COLUMN a TO c, RENAME COLUMN id TO k", "UPDATE t SET c = 3 WHERE k = 1", "USE mysql",
		"ALTER TABLE test.t ADD d varchar(9) CHARACTER SET latin1 AFTER k, DROP b", "USE test",
		"INSERT INTO t VALUES (2, 'é', 4, 's')", "ALTER TABLE t ADD INDEX (c), COMMENT 'x'", "CREATE INDEX i ON t (d)")
	db.Exec("ALTER SUBSCRIPTION s ENABLE", "SELECT freshet.wait_for('t')")
	db.Expect("SELECT k, c, d, size FROM t ORDER BY 1", "1|3|NULL|m;2|4|é|s")
	db.Expect("SELECT sum(a) FROM sees", "7")
	db.Exec("DROP VIEW sees")

	migrations := []string{
		"ALTER TABLE t ADD e int NOT NULL DEFAULT 7", "ALTER TABLE t MODIFY size enum('xs', 'm', 's') FIRST",
		"ALTER TABLE t CHANGE c c2 decimal(5, 1)", "ALTER TABLE t MODIFY e int unsigned",
		"ALTER TABLE t CONVERT TO CHARACTER SET utf16", "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (k, e)",
		"ALTER TABLE t PARTITION BY HASH (k) PARTITIONS 2", "ALTER TABLE t TRUNCATE PARTITION p1", "TRUNCATE t",
		"CREATE TABLE u LIKE t; INSERT INTO u (k, e) VALUES (0, 0); RENAME TABLE t TO old, u TO t; DROP TABLE old",
		`SET sql_mode = 'ANSI_QUOTES'; ALTER TABLE "t" ADD "f" int DEFAULT 1; SET sql_mode = ''`,
	}
	if o.IsMariaDB {
		migrations = append(migrations, "ALTER ONLINE TABLE t ADD COLUMN IF NOT EXISTS g uuid",
			"CREATE OR REPLACE TABLE t (k int, d text, e int, size text) SELECT 9 AS k")
	}
	for i, migration := range migrations {
		o.Exec(migration, fmt.Sprintf("INSERT INTO t (k, d, e, size) VALUES (%d, 'é', 8, 'm')", 10+i))
		o.expectCopy(db, "t")
	}
	o.Exec("DROP TABLE t")
	db.Await("SELECT state FROM freshet.subscription_tables WHERE table_name LIKE '%t'", "stopped")
}

func testWhatABinlogLeavesOut(_ *testing.T, o *mysqlOrigin, db *sqltest.Conn) {
	o.Exec("CREATE TABLE top (id int PRIMARY KEY, n int)",
		"CREATE TABLE mid (id int PRIMARY KEY, "+
			"FOREIGN KEY (id) REFERENCES top (id) ON DELETE CASCADE ON UPDATE CASCADE)",
		"CREATE TABLE t (id int PRIMARY KEY, n int, "+
			"FOREIGN KEY (n) REFERENCES mid (id) ON DELETE SET NULL ON UPDATE CASCADE)",
		"INSERT INTO top VALUES (1, 0), (2, 0), (3, 0)", "INSERT INTO mid SELECT id FROM top",
		"INSERT INTO t SELECT id, id FROM top")
	o.Exec("CREATE USER IF NOT EXISTS reader@'127.0.0.1'", "GRANT SELECT, LOCK TABLES ON test.* TO reader@'127.0.0.1'",
		"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO reader@'127.0.0.1'")
	db.Exec(o.subscribeAs("reader", "FOR TABLE t"), "SELECT freshet.wait_for('t')")
	o.unlogged("INSERT INTO t (id) VALUES (-1)")
	o.Exec("UPDATE top SET n = 1", "XA START 'a'; DELETE FROM t; XA END 'a'; XA PREPARE 'a'; XA ROLLBACK 'a'")
	db.Expect("SELECT freshet.wait_for('t'); SELECT count(*) FROM t", "3")
	o.unlogged("DELETE FROM t WHERE id = -1")
	for _, write := range []string{
		"DELETE FROM top WHERE id = 1", "UPDATE top SET id = 5 WHERE id = 2",
		"SET binlog_format = STATEMENT; UPDATE t SET id = id + 10; SET binlog_format = ROW",
		"SET binlog_row_image = MINIMAL; UPDATE t SET n = 3; INSERT INTO t (id) VALUES (1);" +
			"SET binlog_row_image = FULL",
		"XA START 'b'; INSERT INTO t VALUES (2, 3); XA END 'b'; XA PREPARE 'b'; XA COMMIT 'b'",
		"XA START 'c'; INSERT INTO t VALUES (3, 3); XA END 'c'; XA COMMIT 'c' ONE PHASE",
		"BEGIN; DELETE FROM t WHERE id = 1; SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; COMMIT",
	} {
		o.Exec(write)
		o.expectCopy(db, "t")
	}
}

func testMySQLRefusals(_ *testing.T, o *mysqlOrigin, db *sqltest.Conn) {
	o.Exec("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE plain (id int) ENGINE = MyISAM",
		"INSERT INTO t VALUES (1)",
		"DROP USER IF EXISTS app@'127.0.0.1'", "CREATE USER app@'127.0.0.1' IDENTIFIED BY 'right-word'")
	create := o.subscribeAs("app:right-word", "FOR TABLE t")
	db.Fails(o.subscribeAs("app:wrong-word", "FOR TABLE t"), "28000")
	db.Fails(strings.Replace(create, "/test", "", 1), "22023", "database")
	db.Fails(strings.Replace(create, "/test", "/test?tls=true", 1), "22023", "tls")
	db.Fails(strings.Replace(create, "/test", "/test?sslmode=verify-full", 1), "08001")
	db.Fails(create, "42501")
	o.Exec("GRANT SELECT ON test.* TO app@'127.0.0.1'")
	for _, privilege := range []string{"REPLICATION CLIENT", "LOCK TABLES", "REPLICATION SLAVE"} {
		if privilege != "LOCK TABLES" || !o.IsMariaDB {
			db.Fails(create, "42501", privilege)
			o.Exec("GRANT " + privilege + " ON *.* TO app@'127.0.0.1'")
		}
	}
	for setting, wrong := range map[string]string{"binlog_format": "MIXED", "binlog_row_image": "MINIMAL"} {
		right := o.Column("SELECT @@global." + setting)
		o.Exec("SET GLOBAL " + setting + " = " + wrong)
		db.Fails(create, "55000", setting, right)
		o.Exec("SET GLOBAL " + setting + " = '" + right + "'")
	}
	db.Fails(o.subscribeAs("root", "FOR TABLE plain"), "55000", "MyISAM")
	db.Fails(o.subscribeAs("root", "FOR TABLE missing"), "42P01")
	db.Exec(create)
	o.Exec("INSERT INTO t VALUES (2)")
	o.expectCopy(db, "t")
}

func testALostBinlog(t *testing.T, o *mysqlOrigin, db *sqltest.Conn) {
	o.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	o.follow(db, "t")
	o.Exec("FLUSH BINARY LOGS", "INSERT INTO t VALUES (1)")
	o.expectCopy(db, "t")
	db.Exec("ALTER SUBSCRIPTION s DISABLE")
	o.Exec("INSERT INTO t VALUES (2)", "FLUSH BINARY LOGS")
	// A file is kept while a reader, or the engine's recovery, may need it.
	sqltest.Poll("1", func() string {
		o.Exec("INSERT INTO t SELECT max(id) + 1 FROM t", "PURGE BINARY LOGS BEFORE now() + INTERVAL 1 DAY")
		return fmt.Sprint(o.CountRows("SHOW BINARY LOGS"))
	})
	db.Exec("ALTER SUBSCRIPTION s ENABLE")
	db.Await(ownState, "stopped")
	if failure := db.Exec("SELECT last_error FROM freshet.subscriptions"); !strings.Contains(failure, "RESYNC") {
		t.Errorf("no advice in %q", failure)
	}
	db.Exec("ALTER SUBSCRIPTION s RESYNC")
	o.expectCopy(db, "t")
}

// The writers move amounts between two tables while those are copied, and while the server is killed.
func testMySQLUnderLoad(t *testing.T, o *mysqlOrigin, db *sqltest.Conn) {
	o.Exec("CREATE TABLE l (id int PRIMARY KEY, n int)", "CREATE TABLE r (id serial, n int)",
		"INSERT INTO l VALUES (0, 0), (1, 0), (2, 0)", "SET GLOBAL sync_binlog = 1")
	var writers sync.WaitGroup
	var stop atomic.Bool
	defer writers.Wait()
	defer stop.Store(true)
	for id := range 3 {
		session := o.Session(t)
		writers.Go(func() {
			for !stop.Load() {
				// It fails while the server is down.
				_, _ = session.DB.Exec(fmt.Sprintf(
					"BEGIN; UPDATE l SET n = n + 1 WHERE id = %d;"+
						"INSERT INTO r (n) VALUES (1); COMMIT; DO sleep(0.002)", id))
			}
		})
	}
	o.follow(db, "l")
	for _, upset := range []func(){
		o.relay.cut, func() { db.Exec("ALTER SUBSCRIPTION s RESYNC") }, func() { sqltest.Must(t, o.Restart()) },
	} {
		upset()
		for range 5 {
			db.Expect("SELECT (SELECT sum(n) FROM l) - count(*) FROM r", "0")
		}
		db.Await(ownState, "live")
	}
	stop.Store(true)
	writers.Wait()
	db.Await("SELECT count(*) FROM r", o.Session(t).Column("SELECT count(*) FROM r"))
	o.expectCopy(db, "l")
}

func testALongMySQLTransaction(t *testing.T, o *mysqlOrigin, db *sqltest.Conn) {
	o.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	long := o.Session(t)
	long.Exec("BEGIN", "INSERT INTO t VALUES (0)")
	db.Exec(o.subscribeAs("root", "FOR ALL TABLES"))
	db.Await("SELECT state = 'live' OR error IS NOT NULL FROM freshet.subscription_tables", "t")
	o.Exec("INSERT INTO t VALUES (1)")
	long.Exec("COMMIT")
	o.expectCopy(db, "t")
}
