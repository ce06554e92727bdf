package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
	"github.com/freshetdb/freshet/internal/testkit/peer"
)

// postgresSettings tune both PostgreSQLs. The subscriber keeps its default of not waiting for the disk at a commit.
var postgresSettings = []string{
	"fsync=on", "wal_level=logical", "shared_buffers=1GB", "max_wal_size=16GB", "checkpoint_timeout=30min",
	"wal_retrieve_retry_interval=20ms",
}

const (
	patience   = 10 * time.Minute
	probeTable = "CREATE TABLE probe (id bigint PRIMARY KEY)"
	loadTable  = "CREATE TABLE load (id bigserial PRIMARY KEY, n int)"
	// checksum must be the same on all sides.
	checksum = `SELECT (SELECT count(*) || ' ' || sum(abalance::bigint * (aid % 100)) FROM pgbench_accounts)
		|| ' ' || (SELECT count(*) FROM pgbench_history) || ' ' || (SELECT sum(bbalance) FROM pgbench_branches)`
)

type trial struct {
	options
	report  *tabwriter.Writer
	closers []func()
	// source is followed by each of subscribers.
	source      *server
	subscribers []*server
	lastProbe   int
}

// server is a running database, with a connection to it.
type server struct {
	*rig.Client
	name, url string
	process   *os.Process
}

func (t *trial) close() {
	for _, closer := range slices.Backward(t.closers) {
		closer()
	}
}

func (t *trial) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(t.report, format+"\n", args...)
}

func (t *trial) startPostgres(name string, initialize ...string) (*server, error) {
	running, err := peer.StartPostgres(postgresSettings...)
	if err != nil {
		return nil, err
	}
	t.closers = append(t.closers, running.Stop)
	s := &server{name: name, url: peer.PostgresURL(running.Port, "postgres"), process: running.Process()}
	if _, err := rig.Pgbench(append(initialize, "-i", "-q", s.url)...); err != nil {
		return nil, err
	}
	if s.Client, err = rig.Dial(context.Background(), s.url); err != nil {
		return nil, err
	}
	t.closers = append(t.closers, s.Hangup)
	return s, s.Exec(probeTable, loadTable, "CHECKPOINT")
}

func (t *trial) start() (err error) {
	if t.source, err = t.startPostgres("source", "-s", strconv.Itoa(t.scale)); err != nil {
		return err
	}
	postgres, err := t.startPostgres("PostgreSQL", "-I", "dtp")
	if err != nil {
		return err
	}
	freshet, err := rig.Start(t.binary)
	if err != nil {
		return err
	}
	t.closers = append(t.closers, freshet.Close)
	t.subscribers = []*server{postgres, {freshet.Client, "Freshet", freshet.URL(), freshet.Process()}}
	return t.source.Exec("CREATE PUBLICATION everything FOR ALL TABLES")
}

func (t *trial) subscribe(s *server, publication string) error {
	return s.Exec(fmt.Sprintf("CREATE SUBSCRIPTION s CONNECTION '%s' PUBLICATION %s WITH (slot_name = '%s')",
		t.source.url, publication, strings.ToLower(s.name)))
}

// await asks, with a pause between, until a query gives true.
func (s *server) await(query string, pause time.Duration) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(pause) {
		if done, err := s.Value(query); done == "t" || err != nil {
			return err
		}
	}
	return fmt.Errorf("%s never gave true for %s", s.name, query)
}

const allCopied = "SELECT bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel"

// probe commits a row at the source, and gives the query that sees it.
func (t *trial) probe() (query string, err error) {
	t.lastProbe++
	return fmt.Sprintf("SELECT EXISTS (SELECT FROM probe WHERE id = %d)", t.lastProbe),
		t.source.Exec(fmt.Sprintf("INSERT INTO probe VALUES (%d)", t.lastProbe))
}

// race times some work on each subscriber in turn, checks its tables, and leaves it disabled.
func (t *trial) race(title, unit string, count int, work func(*server) error) error {
	want, err := t.source.Value(checksum)
	if err != nil {
		return err
	}
	t.printf("%s\tSeconds\t%s a second\tSubscriber's CPU seconds\tSource's CPU seconds\tSpeed", title, unit)
	var first time.Duration
	for _, s := range t.subscribers {
		took, used, err := timed(func() error { return work(s) }, s, t.source)
		if err != nil {
			return err
		}
		if got, err := s.Value(checksum); got != want {
			return fmt.Errorf("%s has %s, and the source has %s: %v", s.name, got, want, err)
		}
		if first == 0 {
			first = took
		}
		t.printf("%s\t%.2f\t%.0f\t%.2f\t%.2f\t%.2f×", s.name, took.Seconds(), float64(count)/took.Seconds(),
			used[0].Seconds(), used[1].Seconds(), first.Seconds()/took.Seconds())
		if err := s.await("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel", time.Millisecond); err != nil {
			return err
		}
		if err := s.Exec("ALTER SUBSCRIPTION s DISABLE", "CHECKPOINT"); err != nil {
			return err
		}
	}
	t.printf("")
	return nil
}

// timed also gives the CPU time that some servers have used meanwhile.
func timed(work func() error, servers ...*server) (took time.Duration, used []time.Duration, err error) {
	used = make([]time.Duration, len(servers))
	for i := 0; err == nil && i < len(servers); i++ {
		used[i], err = rig.CPU(servers[i].process)
	}
	if began := time.Now(); err == nil {
		err = work()
		took = time.Since(began)
	}
	for i := 0; err == nil && i < len(servers); i++ {
		var now time.Duration
		now, err = rig.CPU(servers[i].process)
		used[i] = now - used[i]
	}
	return took, used, err
}

const rowsPerScale = 100_000

func (t *trial) firstCopy() error {
	return t.race("First copy", "Rows", t.scale*rowsPerScale, func(s *server) error {
		if err := t.subscribe(s, "everything"); err != nil {
			return err
		}
		return s.await(allCopied, 5*time.Millisecond)
	})
}

func (t *trial) backlog() error {
	const clients = 4
	_, err := rig.Pgbench("-n", "-M", "prepared", "-c", strconv.Itoa(clients), "-t", strconv.Itoa(t.transactions/clients),
		t.source.url+"&options=-csynchronous_commit%3Doff")
	if err != nil {
		return err
	}
	caughtUp, err := t.probe()
	if err != nil {
		return err
	}
	return t.race("Backlog", "Transactions", t.transactions, func(s *server) error {
		if err := s.Exec("ALTER SUBSCRIPTION s ENABLE"); err != nil {
			return err
		}
		return s.await(caughtUp, 5*time.Millisecond)
	})
}
