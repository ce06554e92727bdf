package main

import (
	_ "embed"
	"fmt"

	"github.com/freshetdb/freshet/internal/testkit/peer"
)

//go:embed indexed.sql
var indexedSQL string

// indexed times queries over the dashboard's tables with secondary indexes, warm.
func indexed(t *trial) error {
	b := &board{
		trial: t, title: "Queries that suit an index,", sales: t.sized(2_000_000), queries: splitQueries(indexedSQL),
		known: answers{},
	}
	load, err := t.starSchema(b.sales)
	if err != nil {
		return err
	}
	err = t.prepare(peer.StartPostgres, func(s *side) error {
		return steps(func() error { return load(s) }, func() error {
			return s.Exec("CREATE INDEX ON sales (sold_at)", "CREATE INDEX ON sales (customer_id)",
				"CREATE INDEX ON sales (status)")
		})
	})
	if err != nil {
		return err
	}
	warm, err := b.measureWarm(0)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, c := range warm {
		rows = append(rows, []string{
			c.work, spread(c.figures[0]), spread(c.figures[1]), fmt.Sprintf("%.2f", c.ratio()),
		})
	}
	t.report.details = append(t.report.details,
		table([]string{"Query with indexes", "Freshet, ms", "PostgreSQL, ms", "Ratio"}, rows))
	return nil
}
