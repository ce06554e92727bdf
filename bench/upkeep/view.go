package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

type viewCost struct {
	Small   int `default:"1000000" help:"The rows of the smaller table."`
	Large   int `default:"10000000" help:"The rows of the larger table."`
	Changes int `default:"2000" help:"The changes to time at each size."`
}

// The join has no index to help it on either side.
const query = `SELECT region, count(*) AS sales, sum(amount) AS total, avg(amount)
	FROM sales JOIN customers ON customers.id = sales.customer WHERE amount > 0 GROUP BY region`

func (v *viewCost) Run(server *rig.Server) error {
	var costs [2]time.Duration
	for i, rows := range []int{v.Small, v.Large} {
		if err := build(server, rows, query); err != nil {
			return err
		}
		times, cpu, err := v.measure(server, rows)
		if err != nil {
			return err
		}
		costs[i] = cpu / time.Duration(v.Changes)
		fmt.Printf("%d rows: %v of CPU a change, with its commit and the wait; until the view has it: %s\n", rows,
			costs[i], spread(times))
		if err := awaitSame(server, "sum(sales), sum(total)", "m", "("+query+") q"); err != nil {
			return err
		}
		if err := server.Exec("DROP TABLE sales, customers CASCADE"); err != nil {
			return err
		}
	}
	fmt.Printf("ratio of the CPU times: %.2f\n", float64(costs[1])/float64(costs[0]))
	return nil
}

const awaitView = "SELECT freshet.wait_for('m', '1 hour')"

// build gives each customer ten sales, and keeps a query as the view m.
func build(server *rig.Server, rows int, query string) error {
	if err := server.Exec("CREATE TABLE sales (id int PRIMARY KEY, customer int, amount int)",
		"CREATE TABLE customers (id int, region int)"); err != nil {
		return err
	}
	if err := server.Load("sales", "n, 1 + (n - 1) / 10, 1 + n % 100", rows); err != nil {
		return err
	}
	if err := server.Load("customers", "n, n % 1000", rows/10+1); err != nil {
		return err
	}
	return server.Exec("CREATE MATERIALIZED VIEW m REFRESH ON CHANGE AS "+query, awaitView)
}

func (v *viewCost) measure(server *rig.Server, rows int) (times []time.Duration, cpu time.Duration, _ error) {
	before, err := awaitIdle(server)
	if err != nil {
		return nil, 0, err
	}
	for range v.Changes {
		began := time.Now()
		if err := server.Exec(fmt.Sprintf("UPDATE sales SET amount = amount + 1 WHERE id = %d",
			1+rand.IntN(rows)), awaitView); err != nil {
			return nil, 0, err
		}
		times = append(times, time.Since(began))
	}
	after, err := server.CPU()
	return times, after - before, err
}

// awaitIdle lets the compactions that follow a load end, and gives the server's CPU time.
func awaitIdle(server *rig.Server) (time.Duration, error) {
	const glance, idleBelow = time.Second, 30 * time.Millisecond
	for before := -idleBelow; ; time.Sleep(glance) {
		now, err := server.CPU()
		if err != nil || now-before < idleBelow {
			return now, err
		}
		before = now
	}
}
