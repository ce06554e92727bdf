package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

func init() {
	match := func(pattern string) string { return "SELECT 'a' ~ (" + pattern + ")" }
	register(
		timed("nested-groups", match("repeat('(', 100000) || 'a' || repeat(')', 100000)")),
		timed("nested-plain-groups", match("repeat('(?:a', 40000) || repeat(')', 40000)")),
		timed("many-groups", match("repeat('(a)', 80000)")),
		timed("many-lookaheads", match("repeat('(?=a)', 50000)")),
		timed("many-alternatives", match("repeat('ab|ac|', 40000)")),
		timed("chained-ctes", chain("SELECT n + 1 AS n FROM c%d")),
		timed("chained-filters", chain("SELECT n FROM c%d WHERE n > %[1]d")),
		timed("chained-joins", chain("SELECT n FROM c%d JOIN (VALUES (1)) v (n) USING (n)")),
		timed("chained-groups", chain("SELECT max(n) AS n FROM c%d GROUP BY n")),
		timed("chained-subqueries", chain("SELECT (SELECT n FROM c%d)")),
		timed("chained-twice", chain("SELECT n FROM c%d UNION TABLE c%[1]d")),
		timed("recursion-for-update",
			"WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r FOR UPDATE) SELECT count(*) FROM r"),
	)
}

// chain is 5,000 WITH queries, each of which reads the one before.
func chain(link string) string {
	const links = 5000
	var sql strings.Builder
	sql.WriteString("WITH c0 AS (SELECT 1 AS n)")
	for n := range links {
		fmt.Fprintf(&sql, ", c%d AS (%s)", n+1, fmt.Sprintf(link, n))
	}
	return fmt.Sprint(&sql, " TABLE c", links)
}

// timed makes a case of a statement that must end, in whatever way, soon after its statement_timeout.
// It goes by the server's CPU time, which other work on the machine does not change.
func timed(name, sql string) scenario {
	return scenario{"timeouts/" + name, func(t *trial) (string, error) {
		if err := t.Exec("SET statement_timeout = '1s'"); err != nil {
			return "", err
		}
		ended := t.Exec(sql)
		if ended != nil && sqlState(ended) == "" {
			return "", ended
		}
		used, err := t.CPU()
		outcome := fmt.Sprintf("%s after %s of CPU time", cmp.Or(sqlState(ended), finished), used)
		if used > 2*time.Second {
			return "", errors.New(outcome)
		}
		return outcome, err
	}}
}
