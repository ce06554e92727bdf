// Command memory runs the server under a memory cap that the kernel enforces. It loads, indexes, sorts, groups, joins
// and rewrites a table that is larger than the cap, fills every connection, and then passes each limit. Run
// `make build`, and then from the project's root:
//
//	go run ./bench/memory --rows 20000000 --cap-mib 1024
//
// The cap is RLIMIT_DATA, set on the server's process with util-linux's prlimit. It counts every private writable
// mapping, resident or not: the heaps of Go and C, and the threads' stacks. An allocation past it ends the server.
// --memory is about resident memory, so it is set an eighth lower.
package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

	"github.com/freshetdb/freshet/bench/rig"
)

type benchmark struct {
	Binary string `default:"bin/freshet" help:"The server to measure."`
	Rows   int    `default:"20000000" help:"The size of the table."`
	CapMiB int64  `name:"cap-mib" default:"1024" help:"The cap, in MiB."`

	server *rig.Server
	crowd  []*rig.Client
}

func main() {
	var b benchmark
	command := kong.Parse(&b, kong.Name("memory"))
	server, err := rig.Start(b.Binary, "--memory", fmt.Sprint(b.CapMiB-b.CapMiB/8, "MiB"))
	command.FatalIfErrorf(err)
	b.server = server
	err = b.measure()
	server.Close()
	command.FatalIfErrorf(err)
}

func (b *benchmark) measure() error {
	if err := b.applyCap(); err != nil {
		return err
	}
	if err := b.runSteps(); err != nil {
		return err
	}
	return b.passLimits()
}

func (b *benchmark) applyCap() error {
	limit := exec.Command("prlimit", fmt.Sprint("--pid=", b.server.Process().Pid), fmt.Sprint("--data=", b.CapMiB<<20))
	if output, err := limit.CombinedOutput(); err != nil {
		return fmt.Errorf("prlimit: %w\n%s", err, output)
	}
	return nil
}

// restart is needed because Go keeps the address space of memory that it has given back. The cap counts that, though
// a container would not, and what the sorts leave is too scattered to hold one large value.
func (b *benchmark) restart() error {
	if err := b.server.Restart(); err != nil {
		return err
	}
	return b.applyCap()
}

func (b *benchmark) runSteps() error {
	run := func(sql string) func() error { return func() error { return b.server.Exec(sql) } }
	fmt.Printf("%-20s %9s %22s\n", "step", "seconds", "peak resident, MiB")
	for _, step := range []struct {
		name string
		run  func() error
	}{
		{"load", b.load},
		{"index", run("CREATE INDEX ON event (account)")},
		{"unique index", run("CREATE UNIQUE INDEX ON event (token)")},
		{"sort", b.countAll("SELECT count(note) FROM (SELECT note FROM event ORDER BY note, id OFFSET 0) sorted")},
		{"group", b.countAll("SELECT sum(n) FROM (SELECT note, count(*) AS n FROM event GROUP BY note) grouped")},
		{"join", b.countAll("SELECT count(*) FROM event a JOIN event b USING (note) WHERE a.id = b.id + 0 * a.account")},
		{"rewrite", run("ALTER TABLE event ALTER account TYPE bigint")},
		{"restart", b.restart},
		{"1,000 connections", b.fillConnections},
	} {
		began := time.Now()
		if err := step.run(); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
		peak, err := b.server.PeakMemory()
		if err != nil {
			return err
		}
		fmt.Printf("%-20s %9.1f %22d\n", step.name, time.Since(began).Seconds(), peak>>20)
	}
	return nil
}

// countAll makes a step of a query whose answer must be the number of rows.
func (b *benchmark) countAll(query string) func() error {
	return func() error { return expect(b.server.Client, query, b.Rows) }
}

func expect(client *rig.Client, query string, want int) error {
	got, err := client.Value(query)
	if err == nil && got != strconv.Itoa(want) {
		return fmt.Errorf("%s gave %s, not %d", query, got, want)
	}
	return err
}
