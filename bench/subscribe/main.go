// Subscribe measures a subscription beside PostgreSQL 18 as the subscriber of the same PostgreSQL: the first copy of
// pgbench's tables, catching up on a backlog of its transactions, and the time from a commit to a visible row. It also
// shows that Freshet's memory stays flat as the tables and a transaction grow.
//
//	make build && go run ./bench/subscribe
//
// One subscriber works at a time. Memory and CPU time are read from /proc, so it needs Linux.
package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

type options struct {
	binary                      string
	scale, transactions, probes int
}

func main() {
	var o options
	flag.StringVar(&o.binary, "freshet", "bin/freshet", "the program to measure")
	flag.IntVar(&o.scale, "scale", 20, "pgbench's scale: hundreds of thousands of rows")
	flag.IntVar(&o.transactions, "transactions", 100_000, "transactions in the backlog")
	flag.IntVar(&o.probes, "probes", 300, "commits whose delay is timed")
	only := flag.String("only", "backlog,latency,memory", "what to measure after the first copy")
	flag.Parse()
	if err := run(o, strings.Split(*only, ",")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(o options, chosen []string) error {
	t := &trial{options: o, report: tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)}
	defer t.close()
	for _, step := range []struct {
		name string
		run  func() error
	}{{"", t.start}, {"", t.firstCopy}, {"backlog", t.backlog}, {"latency", t.latency}, {"memory", t.memory}} {
		if step.name != "" && !slices.Contains(chosen, step.name) {
			continue
		}
		if err := step.run(); err != nil {
			return err
		}
	}
	return t.report.Flush()
}
