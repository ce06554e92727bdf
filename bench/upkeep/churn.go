package main

import (
	"fmt"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

type churn struct {
	Rows    int `default:"1000000" help:"The rows of the larger table."`
	Changes int `default:"200000" help:"The rows to update."`
	Batch   int `default:"100" help:"The rows that one commit updates."`
}

const leaders = `SELECT customers.id, max(amount) AS largest FROM customers LEFT JOIN sales ON customers.id = sales.customer
	GROUP BY 1 ORDER BY largest DESC NULLS LAST, 1 LIMIT 10`

// Run times the writes too, from the first until the view shows the last.
func (c *churn) Run(server *rig.Server) error {
	if err := build(server, c.Rows, leaders); err != nil {
		return err
	}
	began := time.Now()
	for done := 0; done < c.Changes; done += c.Batch {
		// Each commit moves some sales to other customers and gives them other amounts, some of them the largest yet.
		if err := server.Exec(fmt.Sprintf(`UPDATE sales SET customer = 1 + customer * 7919::int8 %% %d,
			amount = id * 31 %% %d WHERE id > %d AND id <= %[3]d + %d`,
			c.Rows/10, done+1000, done*7%c.Rows, c.Batch)); err != nil {
			return err
		}
	}
	if err := server.Exec(awaitView); err != nil {
		return err
	}
	rate := float64(c.Changes) / time.Since(began).Seconds()
	state, err := server.Value("SELECT state_bytes / 1048576 FROM freshet.materialized_views")
	if err != nil {
		return err
	}
	fmt.Printf("%.0f updated rows a second, with %s MiB of state\n", rate, state)
	return awaitSame(server, "sum(id), sum(largest)", "m", "("+leaders+") q")
}
