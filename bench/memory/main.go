// Command memory loads, indexes, sorts, groups and rewrites a table that is larger than the server's memory, and
// reports the time and the peak resident size of each step. It fails if the peak passes the cap, which the server is
// told of but which nothing enforces. Run `make build`, and then from the project's root:
//
//	go run ./bench/memory --rows 20000000 --cap-mib 1024
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

	"github.com/freshetdb/freshet/bench/rig"
)

type benchmark struct {
	Binary string `default:"bin/freshet" help:"The server to measure."`
	Rows   int    `default:"20000000" help:"The size of the table."`
	CapMiB int64  `name:"cap-mib" default:"1024" help:"The server's --memory, in MiB."`

	server *rig.Server
}

func main() {
	var b benchmark
	command := kong.Parse(&b, kong.Name("memory"))
	server, err := rig.Start(b.Binary, "--memory", fmt.Sprint(b.CapMiB, "MiB"))
	command.FatalIfErrorf(err)
	b.server = server
	err = b.measure()
	server.Close()
	command.FatalIfErrorf(err)
}

func (b *benchmark) measure() error {
	exec := func(sql string) func() error { return func() error { return b.server.Exec(sql) } }
	fmt.Printf("%-14s %9s %16s\n", "step", "seconds", "peak so far, MiB")
	for _, step := range []struct {
		name string
		run  func() error
	}{
		{"load", b.load},
		{"index", exec("CREATE INDEX ON event (account)")},
		{"unique index", exec("CREATE UNIQUE INDEX ON event (token)")},
		{"sort", b.countAll("SELECT count(note) FROM (SELECT note FROM event ORDER BY note, id OFFSET 0) sorted")},
		{"group", b.countAll("SELECT sum(n) FROM (SELECT note, count(*) AS n FROM event GROUP BY note) grouped")},
		{"rewrite", exec("ALTER TABLE event ALTER account TYPE bigint")},
	} {
		began := time.Now()
		if err := step.run(); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
		peak, err := b.server.PeakMemory()
		if err != nil {
			return err
		}
		fmt.Printf("%-14s %9.1f %16d\n", step.name, time.Since(began).Seconds(), peak>>20)
		if peak>>20 > b.CapMiB {
			return fmt.Errorf("%s passed the cap of %d MiB", step.name, b.CapMiB)
		}
	}
	return nil
}

// countAll makes a step of a query whose answer must be the number of rows.
func (b *benchmark) countAll(query string) func() error {
	return func() error {
		got, err := b.server.Value(query)
		if err == nil && got != strconv.Itoa(b.Rows) {
			return fmt.Errorf("counted %s of %d rows", got, b.Rows)
		}
		return err
	}
}

// load fills a tracked table, so that the change log is written too, with a single COPY.
func (b *benchmark) load() error {
	err := b.server.Exec("CREATE TABLE event (id bigint PRIMARY KEY, account int, token bigint, note text) CHANGE_TRACKING = TRUE")
	if err != nil {
		return err
	}
	conn, err := b.server.Connect()
	if err != nil {
		return err
	}
	ctx := context.Background()
	defer func() { _ = conn.Close(ctx) }()
	rows, writer := io.Pipe()
	defer rows.Close()
	go func() { writer.CloseWithError(writeRows(writer, b.Rows)) }()
	_, err = conn.CopyFrom(ctx, rows, "COPY event FROM STDIN")
	return err
}

// writeRows gives each row a token and a note that are unique and in no order.
func writeRows(to io.Writer, rows int) error {
	const scramble = 0x9E3779B97F4A7C15 // odd, so multiplying by it is one to one
	out := bufio.NewWriterSize(to, 64<<10)
	for id := range uint64(rows) {
		token := id * scramble
		if _, err := fmt.Fprintf(out, "%d\t%d\t%d\tnote %016x of the benchmark\n", id, token%100_000, int64(token), token); err != nil {
			return err
		}
	}
	return out.Flush()
}
