package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
)

func init() { register(scenario{"table/larger-than-memory", workOnLargeTable}) }

// workOnLargeTable loads, indexes, sorts, groups, joins and rewrites on one server, whose caches so are full.
func workOnLargeTable(t *trial) (string, error) {
	rows := t.scaled(20_000_000)
	if err := t.loadEvents(rows); err != nil {
		return "", err
	}
	if err := t.Exec("CREATE INDEX ON event (account)", "CREATE UNIQUE INDEX ON event (token)"); err != nil {
		return "", err
	}
	for _, query := range []string{
		"SELECT count(note) FROM (SELECT note FROM event ORDER BY note, id OFFSET 0) sorted",
		"SELECT sum(n) FROM (SELECT note, count(*) AS n FROM event GROUP BY note) grouped",
		"SELECT count(*) FROM event a JOIN event b USING (note) WHERE a.id = b.id + 0 * a.account",
	} {
		if err := expect(t.Client, query, rows); err != nil {
			return "", err
		}
	}
	return finished, t.Exec("ALTER TABLE event ALTER account TYPE bigint")
}

// loadEvents fills a tracked table, so that the change log is written too, with a single COPY. Its ids count from zero.
func (t *trial) loadEvents(count int) error {
	err := t.Exec("CREATE TABLE event (id bigint PRIMARY KEY, account int, token bigint, note text) " +
		"CHANGE_TRACKING = TRUE")
	if err != nil {
		return err
	}
	conn, err := t.Connect()
	if err != nil {
		return err
	}
	ctx := context.Background()
	defer func() { _ = conn.Close(ctx) }()
	rows, writer := io.Pipe()
	defer rows.Close()
	go func() { writer.CloseWithError(writeRows(writer, count)) }()
	_, err = conn.CopyFrom(ctx, rows, "COPY event FROM STDIN")
	return err
}

// writeRows gives each row a token and a note that are unique and in no order.
func writeRows(to io.Writer, rows int) error {
	const scramble = 0x9E3779B97F4A7C15 // odd, so multiplying by it is one to one
	out := bufio.NewWriterSize(to, 64<<10)
	for id := range uint64(rows) {
		token := id * scramble
		_, err := fmt.Fprintf(out, "%d\t%d\t%d\tnote %016x of the benchmark\n", id, token%100_000, int64(token), token)
		if err != nil {
			return err
		}
	}
	return out.Flush()
}
