package main

import "github.com/freshetdb/freshet/internal/testkit/peer"

// copyIn sends a CSV file, in one transaction, to an empty table that has a primary key.
func copyIn(t *trial) error {
	rows := t.sized(2_000_000)
	file, err := t.writeCSV("orders", rows, writeOrder)
	if err != nil {
		return err
	}
	if err := t.startPostgres(peer.StartPostgres); err != nil {
		return err
	}
	known := answers{}
	return t.compareSides(func(s *side) ([]float64, error) {
		// Autovacuum would wake during the other side's turn.
		setUp := []string{"DROP TABLE IF EXISTS orders", createOrders, "CHECKPOINT"}
		if s == t.postgres {
			setUp = append(setUp, "ALTER TABLE orders SET (autovacuum_enabled = off)")
		}
		if err := s.Exec(setUp...); err != nil {
			return nil, err
		}
		rate, err := t.rate("COPY, "+s.name, rows, func() error { return s.Copy("orders", file) })
		if err != nil {
			return nil, err
		}
		return rate, steps(func() error { return known.ask(s, "the orders", summarizeOrders+"orders") }, func() error {
			return s.Exec("CHECKPOINT")
		})
	}, comparison{
		work: "COPY of " + count(rows) + " rows with a primary key", beside: "PostgreSQL", unit: rowsPerSecond,
		target: 1.5,
	})
}
