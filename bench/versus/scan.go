package main

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/freshetdb/freshet/bench/rig"
	"github.com/freshetdb/freshet/internal/testkit/peer"
)

// scan fetches every field of the same rows in three ways: from a CSV file through `freshet
// datastream`, and from a table in PostgreSQL through ENGINE = POSTGRES and through postgres_fdw.
func scan(t *trial) error {
	rows := t.sized(2_000_000)
	if err := t.setUpScans(rows); err != nil {
		return err
	}
	known := answers{}
	fetch := func(s *side, table string) turn {
		return func() ([]float64, error) {
			// OFFSET keeps the aggregates here, so that the rows have to travel.
			query := summarizeOrders + "(SELECT * FROM " + table + " OFFSET 0) fetched"
			if err := checkNotPushed(s, query); err != nil {
				return nil, err
			}
			return t.rate("scan of "+table+", "+s.name, rows, func() error { return known.ask(s, "the orders", query) })
		}
	}
	work, beside := "Scan of "+count(rows)+" rows through ", "postgres_fdw, fetch_size 10,000"
	return t.compare(inTurn(fetch(t.freshet, "csv"), fetch(t.freshet, "remote")),
		repeated(2, fetch(t.postgres, "remote")),
		comparison{work: work + "DATASTREAM", beside: beside, unit: rowsPerSecond, target: 2},
		comparison{work: work + "ENGINE = POSTGRES", beside: beside, unit: rowsPerSecond, target: 1.2})
}

func (t *trial) setUpScans(rows int) error {
	file, err := t.writeCSV("orders", rows, writeOrder)
	if err != nil {
		return err
	}
	gateway, err := rig.StartGateway(t.Binary, file)
	if err != nil {
		return err
	}
	t.atEnd(gateway.Stop)
	t.watched = append(t.watched, watched{"DataStream server", gateway.Process})
	return t.prepare(peer.StartPostgres, func(s *side) error {
		source, err := url.Parse(t.postgres.url())
		if err != nil {
			return err
		}
		if s == t.freshet {
			return s.Exec(gateway.Table("csv", orderColumns), fmt.Sprintf(
				"CREATE EXTERNAL TABLE remote %s ENGINE = POSTGRES WITH ('server' = '127.0.0.1', 'port' = '%s', 'table' = 'orders')", orderColumns, source.Port()))
		}
		err = s.Exec("CREATE TABLE orders "+orderColumns, "CREATE EXTENSION postgres_fdw",
			"CREATE SERVER source FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '"+source.Port()+
				"', dbname 'postgres', fetch_size '10000')",
			"CREATE USER MAPPING FOR postgres SERVER source OPTIONS (user 'postgres')",
			"CREATE FOREIGN TABLE remote "+orderColumns+" SERVER source OPTIONS (table_name 'orders')")
		if err != nil {
			return err
		}
		return s.Copy("orders", file)
	})
}

// checkNotPushed makes sure that a query's plan aggregates on this side.
func checkNotPushed(s *side, query string) error {
	plan, err := s.Rows("EXPLAIN (VERBOSE) " + query)
	for _, line := range plan {
		if strings.Contains(line[0], "Remote SQL") && strings.Contains(line[0], "count(") {
			return fmt.Errorf("%s pushes the aggregates down: %s", s.name, line[0])
		}
	}
	return err
}
