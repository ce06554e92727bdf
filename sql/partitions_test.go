package sql_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// A tree with every strategy, a default at two levels, and a partition whose columns are in another order.
const partitionedTable = `
CREATE TABLE parted (a int, b int, c int) PARTITION BY RANGE (a, b);
CREATE TABLE p1 PARTITION OF parted FOR VALUES FROM (MINVALUE, MINVALUE) TO (2, 3);
CREATE TABLE p2 PARTITION OF parted FOR VALUES FROM (2, 3) TO (4, MAXVALUE) PARTITION BY LIST (c);
CREATE TABLE p21 PARTITION OF p2 FOR VALUES IN (1, 5, NULL);
CREATE TABLE p22 (c int, b int, a int);
ALTER TABLE p2 ATTACH PARTITION p22 FOR VALUES IN (2, 3);
CREATE TABLE p23 PARTITION OF p2 DEFAULT;
CREATE TABLE p3 PARTITION OF parted FOR VALUES FROM (6, MINVALUE) TO (6, 4);
CREATE TABLE p4 PARTITION OF parted DEFAULT PARTITION BY HASH (b, c);
CREATE TABLE p41 PARTITION OF p4 FOR VALUES WITH (modulus 2, remainder 0);
CREATE TABLE p42 PARTITION OF p4 FOR VALUES WITH (modulus 4, remainder 1);
CREATE TABLE p43 PARTITION OF p4 FOR VALUES WITH (modulus 4, remainder 3);
CREATE INDEX ON parted (a DESC, c);
CREATE INDEX ON p22 (b);
CREATE MATERIALIZED VIEW kept REFRESH ON CHANGE AS SELECT * FROM parted`

func randomValue(random *rand.Rand) string {
	if n := random.IntN(9); n < 8 {
		return fmt.Sprint(n)
	}
	return "NULL::int"
}

func randomCondition(random *rand.Rand, depth int) string {
	column := string("aabc"[random.IntN(4)])
	switch kind := random.IntN(10); {
	case depth > 0 && kind < 6:
		connective := []string{"AND", "AND", "OR"}[kind%3]
		return fmt.Sprintf("(%s %s %s)", randomCondition(random, depth-1), connective, randomCondition(random, depth-1))
	case kind == 6:
		return column + []string{" IS NULL", " IS NOT NULL"}[random.IntN(2)]
	case kind == 7:
		return fmt.Sprintf("%s IN (%s, %s)", column, randomValue(random), randomValue(random))
	}
	return fmt.Sprintf("%s %s %s", column, []string{"=", "=", "<", "<=", ">", ">=", "<>"}[random.IntN(7)],
		randomValue(random))
}

func TestAPartitionedTableAnswersAsAPlainOne(t *testing.T) {
	db, random := testserver.Start(t).Connect(), rand.New(rand.NewPCG(1, 2))
	db.Exec(partitionedTable, "CREATE TABLE plain (a int, b int, c int)")
	both := func(format string) { db.Expect(fmt.Sprintf(format, "parted"), db.Exec(fmt.Sprintf(format, "plain"))) }
	both(`INSERT INTO %s SELECT nullif(a, 8), nullif(b, 8), nullif(c, 8)
		FROM generate_series(0, 8) a, generate_series(0, 8) b, generate_series(0, 8) c RETURNING *`)
	for round := range 400 {
		condition := randomCondition(random, 3)
		both("SELECT count(*), sum(a * 100 + b * 10 + c) FROM %s WHERE " + condition)
		switch round % 40 {
		case 0:
			both("UPDATE %s SET a = b, b = c, c = a WHERE " + condition)
		case 20:
			both("SELECT n, count(*) FROM generate_series(0, 8) n, LATERAL (SELECT FROM %s WHERE a = n AND " +
				condition +
				" LIMIT 1000) t GROUP BY n ORDER BY n")
		}
	}
	db.Await("SELECT * FROM kept ORDER BY a, b, c", db.Exec("SELECT * FROM plain ORDER BY a, b, c"))
}

func TestALargeInsertNamesItsDuplicate(t *testing.T) {
	db := testserver.Start(t).Connect()
	db.Exec("CREATE TABLE big (k int PRIMARY KEY) PARTITION BY RANGE (k)",
		"CREATE TABLE low PARTITION OF big FOR VALUES FROM (0) TO (40000)",
		"CREATE TABLE high PARTITION OF big DEFAULT")
	db.Fails("INSERT INTO big SELECT CASE n WHEN 39000 THEN 7 ELSE n END FROM generate_series(1, 80000) n", "23505",
		"low_pkey")
	db.Exec("INSERT INTO big SELECT generate_series(1, 80000)")
	db.Expect("SELECT tableoid::regclass, count(*) FROM big GROUP BY 1 ORDER BY 2", "low|39999;high|40001")
}
