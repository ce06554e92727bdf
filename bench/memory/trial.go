package main

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/bench/rig"
)

const (
	finished    = "finished"
	outOfMemory = "53200"
)

// trial is one case's server, with a connection to it.
type trial struct {
	*rig.Server
	scale   float64
	clients []*rig.Client
}

// scaled is a number of rows under --scale.
func (t *trial) scaled(rows int) int { return max(1, int(float64(rows)*t.scale)) }

// dial opens more connections, which stay open until the case ends.
func (t *trial) dial(count int) ([]*rig.Client, error) {
	first := len(t.clients)
	for range count {
		client, err := rig.Dial(context.Background(), t.URL())
		if err != nil {
			return nil, err
		}
		t.clients = append(t.clients, client)
	}
	return t.clients[first:], nil
}

func (t *trial) close() {
	for _, client := range t.clients {
		client.Hangup()
	}
	t.Close()
}

// together does some work on many new connections at once. It counts those that are refused with 53200, and fails
// on any other error.
func (t *trial) together(count int, work func(n int, client *rig.Client) error) (refused int, err error) {
	clients, err := t.dial(count)
	if err != nil {
		return 0, err
	}
	errs := make([]error, count)
	var working sync.WaitGroup
	for n, client := range clients {
		working.Go(func() { errs[n] = work(n, client) })
	}
	working.Wait()
	for _, err := range errs {
		if sqlState(err) == outOfMemory {
			refused++
		} else if err != nil {
			return refused, err
		}
	}
	return refused, nil
}

// tally words the outcome of together.
func tally(count, refused int) string {
	return fmt.Sprintf("%d finished, %d refused with %s", count-refused, refused, outOfMemory)
}

// sqlState is empty unless the error is the server's.
func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// expect runs a query whose first value must be a given number.
func expect(client *rig.Client, query string, want int) error {
	got, err := client.Value(query)
	if err == nil && got != fmt.Sprint(want) {
		return fmt.Errorf("%.200s gave %s, not %d", query, got, want)
	}
	return err
}
