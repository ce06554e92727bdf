package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
)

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
