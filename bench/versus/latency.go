package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/freshetdb/freshet/internal/testkit/peer"
)

const commitsPerSecond = 1000

// latency times each row from the sending of its INSERT to its arrival at a webhook. PostgreSQL has
// a trigger that notifies, and a relay that posts. The relay shares this process with the webhook,
// which spares it a switch of processes.
func latency(t *trial) error {
	commits := t.Seconds * commitsPerSecond
	hook := newStopwatch(commits)
	t.atEnd(hook.Close)
	err := t.prepare(peer.StartPostgres, func(s *side) error {
		const create = "CREATE TABLE events (sent bigint)"
		if s == t.freshet {
			return s.Exec(create, "CREATE STREAM events_out ON events WITH OPTIONS (DESTINATION = '"+hook.URL+"')")
		}
		return s.Exec(create,
			"CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_notify('events', to_json(NEW)::text); RETURN NULL; END $$",
			"CREATE TRIGGER announce AFTER INSERT ON events FOR EACH ROW EXECUTE FUNCTION announce()")
	})
	if err == nil {
		err = t.startRelay(hook)
	}
	if err != nil {
		return err
	}
	const work, beside = "Commit to webhook at 1,000 a second, ", "LISTEN/NOTIFY and a relay"
	return t.compareSides(func(s *side) ([]float64, error) {
		var delays []float64
		_, err := t.time("commits, "+s.name, func() (err error) {
			if err = t.commitSteadily(s, hook, commits); err == nil {
				delays, err = hook.collect(t.ctx, commits)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		slices.Sort(delays)
		return []float64{delays[commits/2], delays[commits*99/100]}, nil
	},
		comparison{work: work + "median", beside: beside, unit: milliseconds, target: 1},
		comparison{work: work + "99th percentile", beside: beside, unit: milliseconds, target: 1})
}

func (t *trial) commitSteadily(s *side, hook *stopwatch, commits int) error {
	if _, err := s.Conn.Prepare(t.ctx, "event", "INSERT INTO events VALUES ($1)", nil); err != nil {
		return err
	}
	began := time.Now()
	for n := range commits {
		time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / commitsPerSecond)))
		sent := strconv.AppendInt(nil, int64(time.Since(hook.zero)), 10)
		if _, err := s.Conn.ExecPrepared(t.ctx, "event", [][]byte{sent}, nil, nil).Close(); err != nil {
			return err
		}
	}
	return s.Conn.Deallocate(t.ctx, "event")
}

// stopwatch is a webhook for rows that say when they were sent.
type stopwatch struct {
	*httptest.Server
	zero   time.Time
	delays chan time.Duration
}

func newStopwatch(rows int) *stopwatch {
	w := &stopwatch{zero: time.Now(), delays: make(chan time.Duration, rows)}
	w.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var row struct{ Sent time.Duration }
		if json.NewDecoder(request.Body).Decode(&row) == nil {
			select {
			case w.delays <- time.Since(w.zero) - row.Sent:
			case <-request.Context().Done():
			}
		}
	}))
	return w
}

// collect gives the delays in milliseconds.
func (w *stopwatch) collect(ctx context.Context, rows int) ([]float64, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	delays := make([]float64, rows)
	for i := range delays {
		select {
		case delay := <-w.delays:
			delays[i] = inMilliseconds(delay)
		case <-ctx.Done():
			return nil, fmt.Errorf("only %d of %d rows arrived", i, rows)
		}
	}
	return delays, nil
}

func (t *trial) startRelay(hook *stopwatch) error {
	listener, err := pgx.Connect(t.ctx, t.postgres.url())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(t.ctx)
	if _, err = listener.Exec(ctx, "LISTEN events"); err != nil {
		cancel()
		return errors.Join(err, listener.Close(ctx))
	}
	t.atEnd(cancel)
	go func() {
		defer listener.Close(ctx)
		if err := relay(ctx, listener, hook); ctx.Err() == nil {
			progress("the relay failed: %v", err)
		}
	}()
	return nil
}

func relay(ctx context.Context, listener *pgx.Conn, hook *stopwatch) error {
	for {
		notification, err := listener.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		response, err := hook.Client().Post(hook.URL, "application/json", strings.NewReader(notification.Payload))
		if err != nil {
			return err
		}
		_ = response.Body.Close()
	}
}
