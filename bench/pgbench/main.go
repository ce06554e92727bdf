// Command pgbench runs PostgreSQL's pgbench against Freshet and PostgreSQL 18 by turns, both with
// full durability, and checks that the balances add up. Run `make build`, and then from the
// project's root: go run ./bench/pgbench
package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/freshetdb/freshet/bench/rig"
	"github.com/freshetdb/freshet/internal/peer"
)

type comparison struct {
	Binary  string `default:"bin/freshet" help:"The server to measure."`
	Scale   int    `default:"10" help:"pgbench's scale factor."`
	Clients int    `default:"8" help:"Connections."`
	Seconds int    `default:"5" help:"The length of each run."`
	Rounds  int    `default:"3" help:"Runs of each workload on each server."`
}

var workloads = []struct {
	name string
	args []string
}{
	{"point select, prepared", []string{"-S", "-M", "prepared"}},
	{"point select, simple", []string{"-S"}},
	{"TPC-B, prepared", []string{"-M", "prepared"}},
	{"TPC-B, simple", nil},
}

func main() {
	var c comparison
	kong.Parse(&c, kong.Name("pgbench")).FatalIfErrorf(c.run())
}

func (c *comparison) run() error {
	freshet, err := rig.Start(c.Binary)
	if err != nil {
		return err
	}
	defer freshet.Close()
	postgres, err := peer.StartPostgres("fsync=on", "synchronous_commit=on", "full_page_writes=on", "shared_buffers=2GB", "max_wal_size=4GB")
	if err != nil {
		return err
	}
	defer postgres.Stop()

	urls := [2]string{freshet.URL(), peer.PostgresURL(postgres.Port, "postgres")}
	fmt.Printf("%-24s %24s %24s %6s\n", "median (least-most)", "Freshet", "PostgreSQL", "ratio")
	if err := c.compare("load, accounts a second", urls, c.load); err != nil {
		return err
	}
	for _, workload := range workloads {
		if err := c.compare(workload.name, urls, func(url string) (float64, error) { return c.rate(url, workload.args) }); err != nil {
			return err
		}
	}
	return checkBalances(freshet)
}

// compare takes a figure from the two servers by turns, and prints a line.
func (c *comparison) compare(name string, urls [2]string, measure func(url string) (float64, error)) error {
	var figures [2][]float64
	for range c.Rounds {
		for side, url := range urls {
			figure, err := measure(url)
			if err != nil {
				return err
			}
			figures[side] = append(figures[side], figure)
		}
	}
	fmt.Printf("%-24s", name)
	for _, side := range figures {
		slices.Sort(side)
		fmt.Printf(" %24s", fmt.Sprintf("%.0f (%.0f-%.0f)", side[c.Rounds/2], side[0], side[c.Rounds-1]))
	}
	fmt.Printf(" %6.2f\n", figures[0][c.Rounds/2]/figures[1][c.Rounds/2])
	return nil
}

func (c *comparison) load(url string) (float64, error) {
	const accountsPerScale = 100_000
	began := time.Now()
	_, err := rig.Pgbench("-i", "-q", "-s", strconv.Itoa(c.Scale), url)
	return float64(c.Scale*accountsPerScale) / time.Since(began).Seconds(), err
}

// rate is transactions a second. -n keeps the history, which checkBalances needs.
func (c *comparison) rate(url string, args []string) (tps float64, err error) {
	report, err := rig.Pgbench(slices.Concat(args, []string{"-n", "-c", strconv.Itoa(c.Clients), "-j", "2", "-T", strconv.Itoa(c.Seconds), url})...)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(report, "tps = ")
	if _, err := fmt.Sscan(rest, &tps); err != nil || !strings.Contains(report, "failed transactions: 0 ") {
		return 0, fmt.Errorf("pgbench did not run cleanly:\n%s", report)
	}
	return tps, nil
}

func checkBalances(server *rig.Server) error {
	equal, err := server.Value(`SELECT sum(delta) = ALL (SELECT sum(abalance) FROM pgbench_accounts
		UNION ALL SELECT sum(tbalance) FROM pgbench_tellers UNION ALL SELECT sum(bbalance) FROM pgbench_branches) FROM pgbench_history`)
	if err != nil {
		return err
	}
	if equal != "t" {
		return fmt.Errorf("the balances do not add up")
	}
	fmt.Println("No transaction failed, and Freshet's balances add up.")
	return nil
}
