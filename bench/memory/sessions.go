package main

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/freshetdb/freshet/bench/rig"
)

func init() {
	run := func(sql string) func(int, *rig.Client) error {
		return func(_ int, client *rig.Client) error {
			_, err := client.Value(sql)
			return err
		}
	}
	register(
		crowd("modest-queries", 900,
			run("SELECT cardinality(array_agg(n)), pg_sleep(2) FROM generate_series(1, 10000) n")),
		crowd("large-values", 300,
			run("SELECT length(repeat('x', 30000000 + n)), pg_sleep(1) FROM generate_series(1, 1) n")),
		crowd("large-results", 300, run("SELECT repeat('x', 5000000)")),
		crowd("long-statements", 200, func(n int, client *rig.Client) error {
			return client.Exec(fmt.Sprintf("SELECT length('%s'), %d", longText()[:5<<20], n))
		}),
		crowd("long-lists", 100, run("SELECT count(*) FROM (VALUES (0)"+strings.Repeat(", (12345)", 20_000)+") v")),
		crowd("long-arguments", 100, func(_ int, client *rig.Client) error {
			arguments := [][]byte{longText()}
			return client.Conn.ExecParams(context.Background(), "SELECT length($1)", arguments, nil, nil,
				nil).Read().Err
		}),
		crowd("30000-prepared", 30, prepareThousand),
	)
}

var longText = sync.OnceValue(func() []byte { return bytes.Repeat([]byte("x"), 20<<20) })

// crowd makes a case of many connections that all do the same, and then stay open. Each may be refused, but the server
// must still sort afterwards.
func crowd(name string, count int, work func(n int, client *rig.Client) error) scenario {
	return scenario{"sessions/" + name, func(t *trial) (string, error) {
		const rows = 100_000
		if err := t.loadEvents(rows); err != nil {
			return "", err
		}
		refused, err := t.together(count, work)
		if err != nil {
			return "", err
		}
		const sort = "SELECT count(*) FROM (SELECT * FROM event ORDER BY note OFFSET 0) sorted"
		return tally(count, refused), expect(t.Client, sort, rows)
	}}
}

func prepareThousand(_ int, client *rig.Client) error {
	for n := range 1000 {
		prepare := fmt.Sprintf("PREPARE p%d (bigint) AS SELECT * FROM event WHERE id = $1 AND account <> %[1]d", n)
		if err := client.Exec(prepare, fmt.Sprintf("EXECUTE p%d (1)", n)); err != nil {
			return err
		}
	}
	return nil
}
