package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

func init() { register(scenario{"limits/each-in-a-crowd", passLimits}) }

// connections is the default of --max-connections. The trial's own is one of them.
const connections = 1000

// passLimits fills every connection, and passes each limit while another connection commits updates.
func passLimits(t *trial) (string, error) {
	crowd, err := fillConnections(t)
	if err != nil {
		return "", err
	}
	var worst time.Duration
	all := refusals(t, crowd[0])
	for _, r := range all {
		stop := standBy(crowd[1])
		err := r.attempt()
		slowest, harm := stop()
		if sqlState(err) != r.code {
			return "", errors.Join(fmt.Errorf("%s: no %s", r.name, r.code), err)
		}
		if harm != nil {
			return "", fmt.Errorf("%s harmed another connection: %w", r.name, harm)
		}
		worst = max(worst, slowest)
	}
	for _, client := range crowd[1:] {
		if err := client.Exec("EXECUTE note (2)"); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%d refusals; a bystander's slowest update took %d ms", len(all), worst.Milliseconds()), nil
}

// fillConnections leaves every connection open, with a prepared statement and some plans in its cache.
func fillConnections(t *trial) ([]*rig.Client, error) {
	err := errors.Join(t.loadEvents(100_000), t.Exec("CREATE TABLE visit (client int PRIMARY KEY, n int)"))
	if err != nil {
		return nil, err
	}
	crowd, err := t.dial(connections - 1)
	if err != nil {
		return nil, err
	}
	const notes = "SELECT count(DISTINCT note) FROM event WHERE id BETWEEN %d AND %[1]d + 499"
	for n, client := range crowd {
		err := client.Exec(fmt.Sprintf("INSERT INTO visit VALUES (%d, 0)", n),
			"PREPARE note (bigint) AS SELECT note FROM event WHERE id = $1", "EXECUTE note (1)")
		if err := errors.Join(err, expect(client, fmt.Sprintf(notes, n), 500)); err != nil {
			return nil, err
		}
	}
	return crowd, expect(t.Client, "SELECT count(*) FROM pg_stat_activity", connections)
}

// refusal is a way past a limit, with the SQLSTATE that its error must have.
type refusal struct {
	name, code string
	attempt    func() error
}

func refusals(t *trial, client *rig.Client) []refusal {
	send := func(sql string) func() error { return func() error { return client.Exec(sql) } }
	return []refusal{
		{"one more connection", "53300", func() error { _, err := t.Connect(); return err }},
		{"deep nesting", "54001", send("SELECT 1" + strings.Repeat(" + 1", 100_000))},
		{"a value of 1 GB", outOfMemory, send("SELECT repeat('x', 1000000000)")},
		{"an endless array", outOfMemory, send("SELECT array_agg(a.note) FROM event a, generate_series(1, 1000)")},
		{"endless statements", outOfMemory, func() error { return prepareWithoutEnd(client) }},
		{"a message of 1 GiB", "54000", func() error { return claimLongMessage(client) }},
	}
}

func prepareWithoutEnd(client *rig.Client) (err error) {
	for n := 0; err == nil; n++ {
		err = client.Exec(fmt.Sprintf("PREPARE p%d AS SELECT 1%s", n, strings.Repeat(", 1", 1000)))
	}
	return errors.Join(err, client.Exec("DEALLOCATE ALL"))
}

// claimLongMessage sends only the header, at which the server must already refuse.
func claimLongMessage(client *rig.Client) error {
	if _, err := client.Conn.Conn().Write([]byte("Q\x40\x00\x00\x00")); err != nil {
		return err
	}
	_, err := client.Conn.ReceiveMessage(context.Background())
	return err
}

// standBy has a connection commit updates until it is stopped, and at least once.
func standBy(client *rig.Client) (stop func() (worst time.Duration, err error)) {
	ctx, cancel := context.WithCancel(context.Background())
	failed := make(chan error)
	var worst time.Duration
	go func() {
		var err error
		for going := true; going; going = err == nil && ctx.Err() == nil {
			began := time.Now()
			err = client.Exec("UPDATE visit SET n = n + 1 WHERE client = 1")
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
