package main

import (
	"errors"
	"fmt"

	"github.com/freshetdb/freshet/bench/rig"
)

func init() {
	window := func(name, call string) scenario {
		return counting("windows/"+name, "SELECT count(*) FROM (SELECT "+call+" AS x FROM event) w WHERE x IS NOT NULL")
	}
	register(
		window("lag", "lag(note, 1, '') OVER (ORDER BY id)"),
		window("running-sum", "sum(account) OVER (ORDER BY token)"),
		window("rank", "rank() OVER (ORDER BY note)"),
		window("whole-partition", "max(note) OVER () || note"),
		window("shrinking-frame", "min(note) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)"),
		counting("stored/materialized",
			"WITH w AS MATERIALIZED (TABLE event) SELECT count(*) FROM w a JOIN w b USING (id)"),
		counting("stored/recursive", `WITH RECURSIVE r AS (SELECT 0 AS round, * FROM event
			UNION ALL SELECT 1, id, account, token, note FROM r WHERE round = 0) SELECT sum(round) FROM r`),
		counting("stored/returning", `WITH w AS (
			INSERT INTO event SELECT -1 - id, account, token, note FROM event RETURNING *) SELECT count(note) FROM w`),
		scenario{"stored/cursors", holdCursors},
		atOnce("sorts", 100, "SELECT count(note) FROM (SELECT * FROM event ORDER BY note OFFSET 0) sorted"),
		atOnce("joins", 100, "SELECT count(a.id + b.id) FROM event a JOIN event b USING (note)"),
		atOnce("groups", 100, "SELECT sum(n) FROM (SELECT note, count(*) AS n FROM event GROUP BY note) grouped"),
		atOnce("windows", 100, "SELECT count(x) FROM (SELECT lag(note, 1, '') OVER (ORDER BY token) x FROM event) w"),
		atOnce("sorts", 500, "SELECT count(note) FROM (SELECT * FROM event ORDER BY note OFFSET 0) sorted"),
	)
}

// counting makes a case of a query over 3 million events, whose answer must be their number.
func counting(name, query string) scenario {
	return scenario{name, func(t *trial) (string, error) {
		rows := t.scaled(3_000_000)
		if err := t.loadEvents(rows); err != nil {
			return "", err
		}
		return finished, expect(t.Client, query, rows)
	}}
}

// atOnce is counting over 10 MB of events, on many connections. None may be refused.
func atOnce(name string, count int, query string) scenario {
	return scenario{fmt.Sprintf("at-once/%d-%s", count, name), func(t *trial) (string, error) {
		rows := t.scaled(160_000)
		if err := t.loadEvents(rows); err != nil {
			return "", err
		}
		refused, err := t.together(count, func(_ int, client *rig.Client) error { return expect(client, query, rows) })
		if err == nil && refused > 0 {
			err = errors.New(tally(count, refused))
		}
		return tally(count, refused), err
	}}
}

func holdCursors(t *trial) (string, error) {
	rows := t.scaled(3_000_000)
	if err := t.loadEvents(rows); err != nil {
		return "", err
	}
	for _, name := range []string{"a", "b", "c"} {
		if err := t.Exec("DECLARE " + name + " SCROLL CURSOR WITH HOLD FOR TABLE event ORDER BY id"); err != nil {
			return "", err
		}
	}
	return finished, errors.Join(expect(t.Client, "FETCH LAST FROM a", rows-1),
		expect(t.Client, "FETCH FIRST FROM a", 0))
}
