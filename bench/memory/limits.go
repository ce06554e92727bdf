package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/bench/rig"
)

// connections is the default of --max-connections. The benchmark's own is one of them.
const connections = 1000

// fillConnections leaves every connection open, with a prepared statement and some plans in its cache.
func (b *benchmark) fillConnections() error {
	if err := b.server.Exec("CREATE TABLE visit (client int PRIMARY KEY, n int)"); err != nil {
		return err
	}
	for n := range connections - 1 {
		client, err := rig.Dial(context.Background(), b.server.URL())
		if err != nil {
			return err
		}
		b.crowd = append(b.crowd, client)
		err = errors.Join(
			client.Exec(fmt.Sprintf("INSERT INTO visit VALUES (%d, 0)", n), "PREPARE note (bigint) AS SELECT note FROM event WHERE id = $1", "EXECUTE note (1)"),
			expect(client, fmt.Sprintf("SELECT count(DISTINCT note) FROM event WHERE id BETWEEN %d AND %[1]d + 499", n), 500))
		if err != nil {
			return err
		}
	}
	return expect(b.server.Client, "SELECT count(*) FROM pg_stat_activity", connections)
}

// refusal is a way past a limit, with the SQLSTATE and the flag that its error must have.
type refusal struct {
	name, code, flag string
	attempt          func() error
}

func (b *benchmark) refusals() []refusal {
	send := func(sql string) func() error { return func() error { return b.crowd[0].Exec(sql) } }
	return []refusal{
		{"one more connection", "53300", "--max-connections", func() error { _, err := b.server.Connect(); return err }},
		{"deep nesting", "54001", "--max-nesting", send("SELECT 1" + strings.Repeat(" + 1", 100_000))},
		{"a value of 1 GB", "53200", "--max-query-memory", send("SELECT repeat('x', 1000000000)")},
		{"an endless array", "53200", "--max-query-memory", send("SELECT array_agg(a.note) FROM event a, generate_series(1, 1000)")},
		{"endless statements", "53200", "--max-query-memory", b.prepareWithoutEnd},
		{"updating every row", "54000", "--max-transaction-memory", send("UPDATE event SET note = repeat(note, 100)")},
		{"a message of 1 GiB", "54000", "--max-message-bytes", b.claimLongMessage},
	}
}

func (b *benchmark) prepareWithoutEnd() (err error) {
	for n := 0; err == nil; n++ {
		err = b.crowd[0].Exec(fmt.Sprintf("PREPARE p%d AS SELECT 1%s", n, strings.Repeat(", 1", 1000)))
	}
	return errors.Join(err, b.crowd[0].Exec("DEALLOCATE ALL"))
}

// claimLongMessage sends only the header, at which the server must already refuse.
func (b *benchmark) claimLongMessage() error {
	conn := b.crowd[0].Conn
	if _, err := conn.Conn().Write([]byte("Q\x40\x00\x00\x00")); err != nil {
		return err
	}
	_, err := conn.ReceiveMessage(context.Background())
	return err
}

func (b *benchmark) passLimits() error {
	fmt.Printf("\n%-20s %9s %12s %26s\n", "refused", "SQLSTATE", "after, ms", "a bystander's worst, ms")
	for _, r := range b.refusals() {
		stop := b.standBy()
		began := time.Now()
		err := r.attempt()
		took := time.Since(began)
		worst, harm := stop()
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != r.code || !strings.Contains(failure.Detail+failure.Hint, r.flag) {
			return errors.Join(fmt.Errorf("%s: no %s that names %s", r.name, r.code, r.flag), err)
		}
		if harm != nil {
			return fmt.Errorf("%s harmed another connection: %w", r.name, harm)
		}
		fmt.Printf("%-20s %9s %12.1f %26.1f\n", r.name, r.code, 1000*took.Seconds(), 1000*worst.Seconds())
	}
	for _, client := range b.crowd[1:] {
		if err := client.Exec("EXECUTE note (2)"); err != nil {
			return err
		}
	}
	peak, err := b.server.PeakMemory()
	fmt.Printf("\nThe other connections still answer. The peak was %d MiB resident, under a cap of %d.\n", peak>>20, b.CapMiB)
	return err
}

// standBy has another connection commit updates until it is stopped, and at least once.
func (b *benchmark) standBy() (stop func() (worst time.Duration, err error)) {
	ctx, cancel := context.WithCancel(context.Background())
	failed := make(chan error)
	var worst time.Duration
	go func() {
		var err error
		for going := true; going; going = err == nil && ctx.Err() == nil {
			began := time.Now()
			err = b.crowd[1].Exec("UPDATE visit SET n = n + 1 WHERE client = 1")
			worst = max(worst, time.Since(began))
		}
		failed <- err
	}()
	return func() (time.Duration, error) {
		cancel()
		err := <-failed
		return worst, err
	}
}
