//go:build interop

package subscribe_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/crashfs"
	"github.com/freshetdb/freshet/internal/testkit/peer"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// publisher is a real PostgreSQL.
type publisher struct {
	*peer.Server
	databases atomic.Int64
}

func startPublisher(t *testing.T, settings ...string) *publisher {
	running, err := peer.StartPostgres(append([]string{
		"wal_level=logical", "fsync=off", "max_replication_slots=40", "max_wal_senders=40",
	}, settings...)...)
	sqltest.Must(t, err)
	t.Cleanup(running.Stop)
	return &publisher{Server: running}
}

// origin is a database of a publisher's, which subscriptions reach through a relay.
type origin struct {
	*sqltest.Conn
	url, connection string
	relay           *relay
}

func (p *publisher) newDatabase(t *testing.T, setup ...string) *origin {
	name := fmt.Sprint("db", p.databases.Add(1))
	sqltest.Connect(t, peer.PostgresURL(p.Port, "postgres")).Exec("CREATE DATABASE " + name)
	o := &origin{url: peer.PostgresURL(p.Port, name), relay: newRelay(t, listen(t), fmt.Sprint("127.0.0.1:", p.Port))}
	o.Conn, o.connection = sqltest.Connect(t, o.url), fmt.Sprintf("postgres://postgres@%s/%s", o.relay.Addr(), name)
	o.Exec(setup...)
	return o
}

func (o *origin) subscribe(rest string) string {
	return "CREATE SUBSCRIPTION s CONNECTION '" + o.connection + "' " + rest
}

// expectCopy requires a table to be the same on both sides, names of columns included, once the copy has caught up.
func (o *origin) expectCopy(t *testing.T, db *sqltest.Conn, table string) {
	t.Helper()
	db.Exec("SELECT freshet.wait_for('" + table + "')")
	query := `SELECT md5(to_json(x)::text), left(to_json(x)::text, 200) FROM ` + table + ` x ORDER BY 1`
	db.Expect(query, o.Exec(query))
}

const (
	ownSlots = "SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"
	leftOver = "SELECT (" + ownSlots + ") + count(*) FROM pg_publication"
	long     = "(SELECT string_agg(md5(g::text), '') FROM generate_series(1, 999) g)"
)

func noticed(t *testing.T, db *sqltest.Conn, phrases ...string) {
	t.Helper()
	var all string
	for _, notice := range db.Notices {
		all += notice.Severity + ": " + notice.Message + "\n"
	}
	for _, phrase := range phrases {
		if !strings.Contains(all, phrase) {
			t.Errorf("no %q in\n%s", phrase, all)
		}
	}
}

func TestInteropPostgres(t *testing.T) {
	p := startPublisher(t)
	runSuite(t, func(t *testing.T) upstream {
		o := p.newDatabase(t, "CREATE TABLE l (id int PRIMARY KEY, n int)", "CREATE TABLE r (LIKE l INCLUDING ALL)")
		commit := func(writes ...write) {
			var sql strings.Builder
			for _, w := range writes {
				if w.n == 0 {
					fmt.Fprintf(&sql, "DELETE FROM %s WHERE id = %d;", w.table, w.id)
				} else {
					fmt.Fprintf(&sql, "INSERT INTO %s VALUES (%d, %d) ON CONFLICT (id) DO UPDATE SET n = %[3]d;", w.table, w.id, w.n)
				}
			}
			o.Exec(sql.String())
		}
		return upstream{subscribe: []string{o.subscribe("FOR ALL TABLES")}, commit: commit, hasTransactions: true, cut: o.relay.cut}
	})
	for name, test := range map[string]func(*testing.T, *origin, *sqltest.Conn){
		"types": testTypes, "identities": testIdentities, "migrations": testMigrations, "publications": testPublications,
		"no harm": testNoHarm, "lost slot": testALostSlot, "refusals": testRefusals, "conflicts": testConflicts,
		"busy": testALongTransactionAtTheSource,
	} {
		t.Run(name, func(t *testing.T) { test(t, p.newDatabase(t), testserver.Start(t).Connect()) })
	}
}

func testTypes(t *testing.T, o *origin, db *sqltest.Conn) {
	columns := map[string]string{
		"bool": "t", "int2": "-32768", "int8": "9223372036854775807", "float4": "1.1754944e-38", "float8": "-Infinity",
		"numeric": "1.500", "numeric(5,2)": "NaN", "text": `é\"`, "varchar(3)": "", "char(4)": "ab", `"char"`: "x",
		"name": "n", "bytea": `\x00ff`, "uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "date": "0044-03-15 BC",
		"time(3)": "24:00", "timestamp": "infinity", "timestamptz": "2024-01-02 03:04:05.678+09", "oid": "4294967295",
		"interval": "-1 year 2 days -03:00", "json": `{"a":  1}`, "jsonb": `[1.0, null]`, "int[]": "[0:1]={1,NULL}",
		"varchar(2)[]": `{{"a,"},{""}}`, "mood": "low", "mood[]": "{high,low}", "positive": "3", "positive[]": "{1}",
		"place": `("a b",high,2)`, "place[]": `{"(x,,1)"}`, "point": "(1,2)", "point[]": `{"(1,2)"}`, "xml": "<a/>",
		"regclass": "pg_class", "box[]": "{(1,1),(0,0);(2,2),(0,0)}", "inet": "10.0.0.1/8", "int4range": "[1,3)",
		"bit(3)": "101", "timetz": "01:02:03+04", "tsvector": "'a':1", "pg_lsn": "1/2", "money": "-1234.5",
		"money[]": "{1}", "cidr": "::/0", "macaddr": "08002b010203", "varbit": "", "tstzmultirange": "{[2024-01-02 03:04Z,)}",
		"moodrange": "[low,high]", "hours": "{[01:00,02:00)}", "timerange[]": "{empty}", "words": "[a,b]",
	}
	var definitions, values, texts []string
	for typeName, value := range columns {
		name := fmt.Sprint("c", len(values))
		definitions, texts = append(definitions, name+" "+typeName), append(texts, name)
		values = append(values, "'"+strings.ReplaceAll(value, "'", "''")+"'")
	}
	insert := func(id int) string {
		return fmt.Sprintf("INSERT INTO t VALUES (%d, %s)", id, strings.Join(values, ", "))
	}
	o.Exec("CREATE TYPE mood AS ENUM ('low', 'high')", "CREATE DOMAIN positive AS int CHECK (VALUE > 0)",
		"CREATE TYPE place AS (name text, m mood, n positive)", "CREATE TYPE moodrange AS RANGE (subtype = mood)",
		"CREATE TYPE timerange AS RANGE (subtype = time, multirange_type_name = hours)",
		"CREATE TYPE words AS RANGE (subtype = text)",
		"CREATE TABLE t (id int PRIMARY KEY, "+strings.Join(definitions, ", ")+")", insert(1), "INSERT INTO t VALUES (2)",
		"ALTER DATABASE "+o.Exec("SELECT current_database()")+" SET datestyle = 'German'")
	db.Exec(o.subscribe("FOR TABLE t"), "SELECT freshet.wait_for('t')")
	noticed(t, db, "NOTICE: type point, in column")
	o.Exec(insert(3), "INSERT INTO t VALUES (4)", "ALTER TYPE mood ADD VALUE 'mid' BEFORE 'high'",
		"ALTER TYPE mood RENAME VALUE 'low' TO 'sunk'")
	db.Exec("SELECT freshet.wait_for('t')")
	query := "SELECT id, " + strings.Join(texts, ", ") + " FROM t ORDER BY 1"
	db.Expect(query, o.Exec(query))
	db.Expect("SELECT enum_range(NULL::mood), 1::positive, '(a,mid,1)'::place", "{sunk,mid,high}|1|(a,mid,1)")
	db.Fails("SELECT 0::positive", "23514")
	kept := `SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass
		AND atttypid::regtype::text ~ 'money|inet|cidr|macaddr|bit|range|hours|lsn|^time with' ORDER BY attnum`
	db.Expect(kept, o.Exec(kept))
}

func testIdentities(t *testing.T, o *origin, db *sqltest.Conn) {
	tables := []string{"keyed", "indexed", "whole", "parted", `"Odd ""name"`}
	o.Exec("CREATE TABLE keyed (id int PRIMARY KEY, n int, body text)",
		"CREATE TABLE indexed (id int NOT NULL UNIQUE, n int, body text, k serial PRIMARY KEY)",
		"ALTER TABLE indexed REPLICA IDENTITY USING INDEX indexed_id_key",
		"CREATE TABLE whole (id int, n int, body text, doc json DEFAULT '{}'); ALTER TABLE whole REPLICA IDENTITY FULL",
		"CREATE TABLE parted (id int PRIMARY KEY, n int, body text) PARTITION BY RANGE (id)",
		"CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF parted DEFAULT",
		`CREATE TABLE "Odd ""name" (id int PRIMARY KEY, n int, body text, twice int GENERATED ALWAYS AS (2 * n) STORED)`)
	each := func(format string) {
		for _, table := range tables {
			o.Exec(fmt.Sprintf(format, table))
		}
		for _, table := range tables {
			o.expectCopy(t, db, table)
		}
	}
	o.Exec("INSERT INTO whole VALUES (2, NULL, 'twin'), (2, NULL, 'twin')")
	db.Exec(o.subscribe("FOR ALL TABLES"))
	each("INSERT INTO %s (id, n, body) VALUES (1, 0, " + long + "), (3, NULL, NULL)")
	each("UPDATE %s SET n = 1")
	each("UPDATE %s SET id = id + 20")
	each("DELETE FROM %s WHERE id > 21")
	each("TRUNCATE %[1]s; INSERT INTO %[1]s (id) VALUES (5)")
	o.Exec("CREATE TABLE later (id int PRIMARY KEY, n int, body text); INSERT INTO later VALUES (-1)",
		"ALTER TABLE parted ATTACH PARTITION later FOR VALUES FROM (-9) TO (0)", "ALTER TABLE parted DETACH PARTITION low")
	o.expectCopy(t, db, "parted")
	db.Expect("SELECT DISTINCT state, error FROM freshet.subscription_tables WHERE table_name <> 'public.later'", "live|NULL")
}

func testMigrations(t *testing.T, o *origin, db *sqltest.Conn) {
	o.Exec("CREATE TABLE t (id int PRIMARY KEY, a int, v varchar(3)); INSERT INTO t VALUES (1, 2, 'x'), (2, 3, 'y')")
	hook := streamtest.NewWebhook(t)
	db.Exec(o.subscribe("FOR ALL TABLES"), "SELECT freshet.wait_for('t')",
		"CREATE STREAM watch ON t WITH OPTIONS (DESTINATION = '"+hook.URL+"', FORMAT = 'debezium')")
	o.Exec("ALTER TABLE t ADD b text DEFAULT 'it''s', ADD c int[] DEFAULT '{1}'", "VACUUM FULL t", "ALTER TABLE t ADD n int")
	o.expectCopy(t, db, "t")
	db.Exec("DROP STREAM watch")
	for _, migration := range []string{
		"ALTER TABLE t ADD d float8 DEFAULT random()",
		"ALTER TABLE t ALTER a TYPE int USING a * 100",
		"ALTER TABLE t ALTER a TYPE text USING 'n' || a",
		"ALTER TABLE t ALTER a TYPE date USING '2024-01-02'",
		"ALTER TABLE t ALTER v TYPE varchar(9); UPDATE t SET v = 'longer'",
		"INSERT INTO t VALUES (3); ALTER TABLE t RENAME b TO e; INSERT INTO t (id, e) VALUES (4, 'new')",
		"ALTER TABLE t DROP c; UPDATE t SET n = 1; ALTER TABLE t ADD c int DEFAULT 5",
		"ALTER TABLE t DROP n; ALTER TABLE t ADD n int",
		"ALTER TABLE t RENAME c TO x; ALTER TABLE t RENAME n TO c; ALTER TABLE t RENAME x TO n; UPDATE t SET c = 9",
		"ALTER TABLE t ALTER id TYPE bigint; INSERT INTO t VALUES (5000000000)",
		"ALTER TABLE t ALTER id TYPE uuid USING md5(id::text)::uuid",
		"ALTER TABLE t DROP CONSTRAINT t_pkey, ADD k serial PRIMARY KEY; UPDATE t SET id = md5('')::uuid",
		"CREATE TABLE fresh (id int PRIMARY KEY, z int); INSERT INTO fresh VALUES (1, 1); DROP TABLE t; ALTER TABLE fresh RENAME TO t",
	} {
		t.Log(migration)
		o.Exec(migration)
		o.expectCopy(t, db, "t")
	}
	o.Exec("ALTER TABLE t RENAME TO u; INSERT INTO u VALUES (2, 2)", "CREATE SCHEMA other; CREATE TABLE other.w AS SELECT 1 id",
		"ALTER TABLE other.w ADD PRIMARY KEY (id)")
	db.Await(tableStates, "other.w|live;public.u|live")
	o.expectCopy(t, db, "u")
	db.Exec("CREATE VIEW needs_z AS SELECT z FROM u")
	o.Exec("ALTER TABLE u DROP z; DROP TABLE other.w")
	awaitError(t, db, "public.u", "needs_z")
	awaitError(t, db, "other.w", "dropped at the source")
}

func testPublications(t *testing.T, o *origin, db *sqltest.Conn) {
	o.Exec("CREATE TABLE t (id int PRIMARY KEY, hidden text, body text)", "CREATE TABLE u (id int PRIMARY KEY)",
		"INSERT INTO t SELECT g, 'h', "+long+" FROM generate_series(1, 9) g; INSERT INTO u VALUES (1)",
		"CREATE PUBLICATION low FOR TABLE t (id, body) WHERE (id < 3)",
		`CREATE PUBLICATION "it's" FOR TABLE t (id, body) WHERE (id > 8)`)
	expectIDs := func(want string) {
		t.Helper()
		db.Exec("SELECT freshet.wait_for('t')")
		db.Expect("SELECT id FROM t WHERE length(body) = 31968 ORDER BY 1", want)
	}
	db.Exec(o.subscribe(`PUBLICATION low, "it's", absent WITH (slot_name = 'filtered', streaming = parallel, binary)`))
	noticed(t, db, `WARNING: publication "absent" does not exist`)
	db.Exec("ALTER SUBSCRIPTION s DROP PUBLICATION absent")
	expectIDs("1;2;9")
	db.Fails("SELECT hidden FROM t", "42703")
	o.Exec("UPDATE t SET id = 0 WHERE id = 5", "DELETE FROM t WHERE id = 3", "UPDATE t SET id = 3 WHERE id = 9")
	expectIDs("0;1;2")
	o.Exec("ALTER PUBLICATION low SET TABLE t (id, body) WHERE (id < 5), u")
	expectIDs("0;1;2;3;4")
	db.Expect(tableStates, "public.t|live")
	db.Exec("ALTER SUBSCRIPTION s REFRESH PUBLICATION")
	o.expectCopy(t, db, "u")
	db.Expect("SELECT subslotname, worker_type, pid > 0 FROM pg_subscription JOIN pg_stat_subscription ON subid = oid",
		"filtered|apply|t")
	o.Exec("ALTER PUBLICATION low DROP TABLE u")
	awaitError(t, db, "public.u", "no longer published")
	db.Exec("ALTER SUBSCRIPTION s REFRESH PUBLICATION", "DELETE FROM u", "DROP SUBSCRIPTION s")
	o.Expect(leftOver, "2")
}

func testNoHarm(t *testing.T, o *origin, db *sqltest.Conn) {
	o.Exec("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE keyless (n int); CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY)",
		"CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE); INSERT INTO keyless VALUES (1)")
	db.Fails(o.subscribe("FOR TABLE t, keyless"), "55000", "keyless", "REPLICA IDENTITY")
	o.Expect(leftOver, "0")
	db.Exec(o.subscribe("FOR ALL TABLES"))
	noticed(t, db, "WARNING: table public.keyless has no replica identity")
	db.Await(tableStates, "public.deferred|skipped;public.keyless|skipped;public.scratch|skipped;public.t|live")
	o.Exec("UPDATE keyless SET n = 2; DELETE FROM deferred; INSERT INTO scratch VALUES (1)")
	written := o.Exec("SELECT pg_current_wal_flush_lsn()")
	o.Await("SELECT confirmed_flush_lsn >= '"+written+"' FROM pg_replication_slots WHERE database = current_database()", "t")
	o.Exec("ALTER TABLE keyless ADD PRIMARY KEY (n); ALTER TABLE t DROP CONSTRAINT t_pkey")
	awaitError(t, db, "public.t", "replica identity")
	o.Exec("INSERT INTO t VALUES (1); UPDATE t SET id = 2; ALTER TABLE t REPLICA IDENTITY FULL")
	o.expectCopy(t, db, "t")
	o.expectCopy(t, db, "keyless")
	db.Exec("DROP SUBSCRIPTION s")
	o.Await(leftOver, "0")
}

func testALostSlot(t *testing.T, o *origin, db *sqltest.Conn) {
	o.Exec("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT generate_series(1, 100), 0")
	hook := streamtest.NewWebhook(t)
	db.Exec(o.subscribe("FOR TABLE t WITH (slot_name = 'fragile')"), "SELECT freshet.wait_for('t')",
		"CREATE STREAM watch ON t WITH OPTIONS (DESTINATION = '"+hook.URL+"', FORMAT = 'debezium')")
	for round, lose := range []string{
		"pg_drop_replication_slot('fragile')", "pg_replication_slot_advance('fragile', pg_current_wal_lsn())",
	} {
		db.Exec("ALTER SUBSCRIPTION s DISABLE")
		o.Await("SELECT active FROM pg_replication_slots WHERE slot_name = 'fragile'", "f")
		o.Exec("UPDATE t SET n = n + 1 WHERE id = 7", "SELECT "+lose)
		db.Await("SELECT retained_bytes IS NULL FROM freshet.subscriptions", []string{"t", "f"}[round])
		db.Exec("ALTER SUBSCRIPTION s ENABLE")
		awaitError(t, db, "public.t", "fragile", "RESYNC")
		db.Exec("ALTER SUBSCRIPTION s RESYNC")
		o.expectCopy(t, db, "t")
		db.Await("SELECT delivered, backlog FROM freshet.streams", fmt.Sprint(round+1, "|0"))
	}
}

func testRefusals(t *testing.T, o *origin, db *sqltest.Conn) {
	o.Exec("CREATE TABLE t (id int PRIMARY KEY); CREATE ROLE app LOGIN")
	asApp := strings.Replace(o.subscribe("FOR TABLE t"), "postgres@", "app:hunter2@", 1)
	for _, step := range []struct{ phrase, cure string }{
		{"ALTER ROLE app REPLICATION", "ALTER ROLE app REPLICATION"},
		{"CREATE privilege", "GRANT CREATE ON DATABASE " + o.Exec("SELECT current_database()") + " TO app"},
		{"SELECT privilege", "GRANT SELECT ON t TO app"},
		{"owner", "ALTER TABLE t OWNER TO app"},
	} {
		db.Fails(asApp, "42501", step.phrase)
		o.Expect(leftOver, "0")
		o.Exec(step.cure)
	}
	db.Fails(strings.Replace(asApp, "/db", "/absent", 1), "08006", "does not exist")
	db.Exec(asApp)
	o.expectCopy(t, db, "t")
	sqltest.Must(t, o.relay.Close())
	o.relay.cut()
	db.Await("SELECT state, last_error LIKE '%could not connect%', lag > '0' FROM freshet.subscriptions", "failing|t|t")
	db.Fails("DROP SUBSCRIPTION s", "08006", "slot_name = NONE")
	db.Exec("ALTER SUBSCRIPTION s DISABLE", "ALTER SUBSCRIPTION s SET (slot_name = NONE)", "DROP SUBSCRIPTION s")
}

func testConflicts(t *testing.T, o *origin, db *sqltest.Conn) {
	const tables = "CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE t (id int PRIMARY KEY, p int REFERENCES p)"
	o.Exec(tables, "INSERT INTO p VALUES (1)")
	db.Exec(tables, "INSERT INTO t VALUES (1), (3)", o.subscribe("FOR TABLE t"), "SELECT freshet.wait_for('t')")
	o.Exec("INSERT INTO t VALUES (1, 1)", "INSERT INTO t VALUES (2, 1)")
	skipAdvised(db, awaitError(t, db, "public.t", "t_pkey"))
	expectAfterWait(db, "t", "1|NULL;2|1;3|NULL")
	db.Exec("ALTER SUBSCRIPTION s SET (disable_on_error)")
	o.Exec("INSERT INTO t VALUES (3, 1)")
	db.Await("SELECT subenabled FROM pg_subscription", "f")
	db.Exec("DELETE FROM t WHERE id = 3", "ALTER SUBSCRIPTION s ENABLE")
	expectAfterWait(db, "t", "1|NULL;2|1;3|1")
}

func testALongTransactionAtTheSource(t *testing.T, o *origin, db *sqltest.Conn) {
	o.Exec("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY)")
	db.Exec(o.subscribe("FOR TABLE t"), "SELECT freshet.wait_for('t')")
	slow := sqltest.Connect(t, o.url)
	slow.Exec("BEGIN; INSERT INTO u SELECT generate_series(1, 999)")
	db.Exec("ALTER SUBSCRIPTION s ADD TABLE u")
	db.Await("SELECT error LIKE '%long transaction%' FROM freshet.subscription_tables WHERE state = 'copying'", "t")
	o.Exec("INSERT INTO t VALUES (1)")
	o.expectCopy(t, db, "t")
	slow.Exec("COMMIT")
	o.expectCopy(t, db, "u")
}

func TestInteropWrongWALLevel(t *testing.T) {
	o := startPublisher(t, "wal_level=replica").newDatabase(t)
	testserver.Start(t).Connect().Fails(o.subscribe("FOR ALL TABLES"), "55000", "wal_level = logical")
}

// pgbench's transactions keep four sums equal. Tables whose first copy is not done are left out.
const sumsAgree = `SELECT count(DISTINCT total) <= 1 FROM (
	SELECT sum(abalance) FROM pgbench_accounts UNION ALL SELECT sum(tbalance) FROM pgbench_tellers UNION ALL
	SELECT sum(bbalance) FROM pgbench_branches UNION ALL SELECT sum(delta) FROM pgbench_history) sums (total)`

func TestInteropPgbenchThroughKillsAndCuts(t *testing.T) {
	p, random, disk := startPublisher(t), rand.New(rand.NewPCG(5, 6)), crashfs.New()
	o := p.newDatabase(t)
	pgbench, err := peer.PostgresProgram("pgbench")
	sqltest.Must(t, err)
	sqltest.Must(t, exec.Command(pgbench, "-i", "-q", o.url).Run())
	o.Exec("ALTER TABLE pgbench_history REPLICA IDENTITY FULL")
	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	load.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			_ = exec.CommandContext(ctx, pgbench, "-n", "-c", "2", "-R", "200", "-T", "600", o.url).Run() // until a kill
		}
	})
	for life := range 12 {
		t.Run(fmt.Sprint(life), func(t *testing.T) {
			db := testserver.Start(t, onDisk(disk, "data")).Connect()
			if life == 0 {
				db.Exec(o.subscribe("FOR ALL TABLES"))
			}
			fault := []func(){
				o.relay.cut,
				func() { sqltest.Must(t, p.Restart()) },
				func() {
					sqltest.Must(t, p.Process().Signal(syscall.SIGQUIT)) // it stops as in a crash, with all its processes
					sqltest.Must(t, p.Restart())
				},
				func() { db.Exec("ALTER SUBSCRIPTION s RESYNC TABLE pgbench_tellers, pgbench_history") },
			}[life%4]
			for range 2 {
				for end := time.Now().Add(time.Duration(random.IntN(200*(1+life))) * time.Millisecond); time.Now().Before(end); {
					db.Expect(sumsAgree, "t")
					time.Sleep(20 * time.Millisecond)
				}
				fault()
			}
			db.Exec("BEGIN; ALTER SUBSCRIPTION s DISABLE")
			disk = disk.Cut(random)
			db.Exec("COMMIT")
		})
	}
	stop()
	load.Wait()
	o.Conn = sqltest.Connect(t, o.url)
	o.Await("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'", "0")
	db := testserver.Start(t, onDisk(disk, "data")).Connect()
	for _, table := range []string{"pgbench_accounts", "pgbench_tellers", "pgbench_branches", "pgbench_history"} {
		o.expectCopy(t, db, table)
	}
}

func TestInteropTheManualAndItsExample(t *testing.T) {
	const manual = "../../docs/subscriptions.md"
	for label, file := range map[string]string{"sql source": "shop.sql", "sql setup": "freshet.sql"} {
		text, err := os.ReadFile("../../examples/subscription/" + file)
		if err != nil || string(text) != sqltest.ReadPage(t, manual).Block(label) {
			t.Errorf("%s is not as the manual has it: %v", file, err)
		}
	}
	t.Setenv("FRESHET_SECRET_SHOP", "secret")
	p, hook, db := startPublisher(t), streamtest.NewWebhook(t), testserver.Start(t).Connect()
	page := sqltest.ReadPage(t, manual, "host=shop", fmt.Sprint("host=127.0.0.1 port=", p.Port),
		"http://alerts:8080/", hook.URL)
	shop := sqltest.Connect(t, peer.PostgresURL(p.Port, "postgres"))
	shop.Exec(page.Block("sql source"))
	db.Exec(strings.SplitAfter(page.Block("sql setup"), ";")...)
	shop.Exec(page.Block("sql order"))
	hook.Await(strings.TrimSpace(page.Block("json alert")))
	page.Run(db)
}
