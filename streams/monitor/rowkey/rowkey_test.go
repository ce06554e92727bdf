package rowkey_test

import (
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// The key that a stream infers shows as the key of the mirror that it creates.
func TestInfer(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec(`CREATE TABLE o (id int PRIMARY KEY, c int, n int NOT NULL, tags text[]);
		CREATE TABLE c (id bigint PRIMARY KEY, name text, mail text NOT NULL UNIQUE);
		CREATE TABLE l (o int, line int, n int, PRIMARY KEY (o, line));
		CREATE TABLE u (a int UNIQUE, b int NOT NULL UNIQUE);
		CREATE VIEW v AS SELECT c, sum(n) AS total FROM o GROUP BY c;
		CREATE MATERIALIZED VIEW m AS SELECT total, c FROM v`)
	short := strings.NewReplacer("PRIMARY KEY", "P", "UNIQUE NULLS NOT DISTINCT", "U", "(", "", ")", "", ", ", ",")
	for _, line := range strings.Split(strings.TrimSpace(`
		P id       SELECT n, id FROM o WHERE id = 5
		-          SELECT c, n FROM o
		-          SELECT id % 2 AS id FROM o
		P id       SELECT id::bigint FROM o
		P b        SELECT * FROM u
		P line     SELECT line, n FROM l WHERE o = 1
		P id       SELECT name, o.id, c.id AS cid FROM o JOIN c ON c.id = o.c
		P id       SELECT o.id, name FROM o LEFT JOIN c ON c.id = o.c + 1
		P id       SELECT o.id, name FROM c RIGHT JOIN o ON c.id = o.c
		-          SELECT c.id, n FROM o JOIN c ON c.id = o.c
		P id,line  SELECT id, line FROM o JOIN l ON l.o = o.id
		U id,line  SELECT id, line FROM o LEFT JOIN l ON l.o = o.id
		-          SELECT l.o, line FROM o LEFT JOIN l ON l.o = o.id
		U a,b      SELECT o.id AS a, c.id AS b FROM o FULL JOIN c ON c.id = o.c
		P id       SELECT id FROM o WHERE EXISTS (SELECT FROM c WHERE c.id = o.c)
		U c        SELECT sum(n), c FROM o GROUP BY c
		P c        SELECT c, count(*) FROM o WHERE c > 0 GROUP BY c
		U day      SELECT n / 7 AS day, count(*) FROM o GROUP BY 1
		-          SELECT c, count(*) FROM o GROUP BY c, n
		P id       SELECT name, c.id, count(*) FROM c JOIN o ON o.c = c.id GROUP BY name, c.id
		U n        SELECT n, count(*) FROM o GROUP BY ROLLUP (n)
		-          SELECT c, count(*) FROM o GROUP BY ROLLUP (c)
		-          SELECT n, count(*) FROM o GROUP BY GROUPING SETS (n, n)
		U c        SELECT DISTINCT ON (c) c, n FROM o ORDER BY c, n
		U c        SELECT DISTINCT ON (c) id, c FROM o ORDER BY c, n
		U c,n      SELECT DISTINCT c, n FROM o
		U id       SELECT id FROM o UNION SELECT o FROM l
		-          SELECT id FROM o UNION ALL SELECT id FROM o
		P id       SELECT id, rank() OVER (ORDER BY n) FROM o ORDER BY 2 LIMIT 3
		-          SELECT id, tag FROM o, unnest(tags) tag
		P id,i     SELECT id, tag, i FROM o, unnest(tags) WITH ORDINALITY t (tag, i)
		P id,line  SELECT id, line FROM o, LATERAL (SELECT line FROM l WHERE l.o = o.id) x
		U id,n     SELECT id, x.n FROM o, LATERAL (SELECT DISTINCT l.n FROM l WHERE l.o = o.id) x
		P id       WITH w AS MATERIALIZED (SELECT n, id FROM o) SELECT * FROM w
		U c        SELECT * FROM v
		P id       SELECT id, total FROM c LEFT JOIN m ON m.c = c.id`), "\n") {
		line = strings.TrimSpace(line)
		want, query := strings.TrimSpace(line[:11]), line[11:]
		db.Exec("BEGIN", "CREATE STREAM s ON ("+query+") WITH OPTIONS (DESTINATION = 'table://t', FORMAT = 'debezium')")
		got := db.Exec(`SELECT coalesce(min(pg_get_constraintdef(oid)), '-') FROM pg_constraint
			WHERE conrelid = 't'::regclass AND contype IN ('p', 'u')`)
		db.Exec("ROLLBACK")
		if got = short.Replace(got); got != want {
			t.Errorf("%s\n got %s, want %s", query, got, want)
		}
	}
}
