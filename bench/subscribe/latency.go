package main

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

// latency times single commits, from the source's answer until a query sees the row, beside 1,000 other commits a second.
func (t *trial) latency() error {
	postgres, freshet := t.subscribers[0], t.subscribers[1]
	arrived := make(chan struct{}, 1)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		arrived <- struct{}{}
	}))
	defer hook.Close()
	t.printf("From commit to\tMedian ms\t99th percentile ms")
	for _, run := range []struct {
		title, setUp string
		s            *server
		await        func(seen string) error
	}{
		{title: "a row in PostgreSQL, not yet durable", s: postgres},
		{title: "a row in PostgreSQL, durable", s: postgres, setUp: "ALTER SUBSCRIPTION s SET (synchronous_commit = on)"},
		{title: "a row in Freshet, durable", s: freshet},
		{
			"a webhook of Freshet's", "CREATE STREAM probes ON probe WITH OPTIONS (DESTINATION = '" + hook.URL + "')", freshet,
			func(string) error { <-arrived; return nil },
		},
	} {
		if run.await == nil {
			run.await = func(seen string) error { return run.s.await(seen, 0) }
		}
		delays, err := t.timeProbes(run.s, run.setUp, run.await)
		if err != nil {
			return err
		}
		slices.Sort(delays)
		t.printf("%s\t%.2f\t%.2f", run.title, delays[len(delays)/2], delays[len(delays)*99/100])
	}
	t.printf("")
	return nil
}

func (t *trial) timeProbes(s *server, setUp string, await func(seen string) error) (milliseconds []float64, _ error) {
	seen, err := t.probe()
	if err := errors.Join(err, s.Exec("ALTER SUBSCRIPTION s ENABLE"), s.await(seen, time.Millisecond), s.Exec(setUp)); err != nil {
		return nil, err
	}
	stopLoad, err := t.startLoad()
	if err != nil {
		return nil, err
	}
	for range t.probes {
		time.Sleep(5*time.Millisecond + rand.N(5*time.Millisecond))
		if seen, err = t.probe(); err != nil {
			break
		}
		committed := time.Now()
		if err = await(seen); err != nil {
			break
		}
		milliseconds = append(milliseconds, time.Since(committed).Seconds()*1000)
	}
	return milliseconds, errors.Join(err, stopLoad(), s.Exec("ALTER SUBSCRIPTION s DISABLE"))
}

// startLoad has pgbench commit 1,000 single rows a second.
func (t *trial) startLoad() (stop func() error, err error) {
	script, err := os.CreateTemp("", "freshet-bench-")
	if err != nil {
		return nil, err
	}
	_, err = script.WriteString("INSERT INTO load (n) VALUES (1);\n")
	if err := errors.Join(err, script.Close()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		_, failure := rig.PgbenchContext(ctx, "-n", "-M", "prepared", "-c", "4", "-R", "1000", "-T", "3600", "-f",
			script.Name(), t.source.url)
		if ctx.Err() == nil {
			err = failure
		}
	})
	time.Sleep(500 * time.Millisecond) // for it to connect, and for a changed subscription to start again
	return func() error {
		cancel()
		running.Wait()
		return errors.Join(err, os.Remove(script.Name()))
	}, nil
}
