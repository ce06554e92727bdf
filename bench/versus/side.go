package main

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/bench/rig"
	"github.com/freshetdb/freshet/internal/testkit/peer"
)

// postgresSettings tune PostgreSQL, and keep it as durable as Freshet, which has its default flags.
var postgresSettings = []string{
	"fsync=on", "synchronous_commit=on", "full_page_writes=on", "wal_level=logical",
	"shared_buffers=4GB", "effective_cache_size=12GB", "random_page_cost=1.1",
	"work_mem=256MB", "maintenance_work_mem=1GB", "logical_decoding_work_mem=256MB",
	"max_wal_size=16GB", "checkpoint_timeout=30min",
	fmt.Sprint("max_parallel_workers_per_gather=", min(runtime.NumCPU(), 8)),
}

// side is one of the two servers, with a connection to it.
type side struct {
	*rig.Client
	name    string
	url     func() string
	restart func() error
}

func (s *side) turn(play func(*side) ([]float64, error)) turn {
	return func() ([]float64, error) { return play(s) }
}

// tidy does what a careful operator does after a load.
func (s *side) tidy() error { return s.Exec("VACUUM ANALYZE", "CHECKPOINT") }

// startFreshet starts a server, and gives it a line in the report when the workload has ended.
func (t *trial) startFreshet(name string) (*side, error) {
	server, err := rig.Start(t.Binary)
	if err != nil {
		return nil, err
	}
	t.atEnd(server.Close)
	t.watched = append(t.watched, watched{name, server.Process})
	use := footprint{workload: t.workload + strings.TrimPrefix(name, "Freshet"), startEmpty: server.StartUp}
	restart := func() error {
		peak, err := server.PeakMemory()
		use.peak = max(use.peak, peak)
		return errors.Join(err, server.Restart())
	}
	t.closing = append(t.closing, func() error {
		err := restart()
		use.startFull = server.StartUp
		t.report.footprints = append(t.report.footprints, use)
		return err
	})
	return t.newSide(name, server.URL, restart)
}

// startPostgres takes peer.StartPostgres or peer.StartPostGIS.
func (t *trial) startPostgres(start func(...string) (*peer.Server, error)) error {
	server, err := start(postgresSettings...)
	if err != nil {
		return err
	}
	t.atEnd(server.Stop)
	t.watched = append(t.watched, watched{"PostgreSQL", server.Process})
	t.postgres, err = t.newSide("PostgreSQL",
		func() string { return peer.PostgresURL(server.Port, "postgres") }, server.Restart)
	if err != nil {
		return err
	}
	t.report.postgresVersion = t.postgres.Conn.ParameterStatus("server_version")
	return nil
}

func (t *trial) newSide(name string, url func() string, restart func() error) (*side, error) {
	s := &side{name: name, url: url}
	connect := func() (err error) {
		s.Client, err = t.dial(s)
		return err
	}
	s.restart = func() error {
		s.Hangup()
		if err := restart(); err != nil {
			return err
		}
		return connect()
	}
	return s, connect()
}

// dial opens a connection that lasts no longer than the trial.
func (t *trial) dial(s *side) (*rig.Client, error) {
	client, err := rig.Dial(t.ctx, s.url())
	if err == nil {
		t.atEnd(client.Hangup)
	}
	return client, err
}

// prepare starts PostgreSQL, and sets up and tidies both sides.
func (t *trial) prepare(start func(...string) (*peer.Server, error), setUp func(*side) error) error {
	if err := t.startPostgres(start); err != nil {
		return err
	}
	for _, s := range []*side{t.freshet, t.postgres} {
		if _, err := t.time("set-up, "+s.name,
			func() error { return steps(func() error { return setUp(s) }, s.tidy) }); err != nil {
			return err
		}
	}
	return nil
}

// steps stops at the first that fails.
func steps(all ...func() error) error {
	for _, step := range all {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// answers holds the first answer to each question, which every later one must equal.
type answers map[string][][]string

// ask runs a query, and checks its rows against those of the question.
func (a answers) ask(s *side, question, query string) error {
	rows, err := s.Rows(query)
	if err != nil {
		return err
	}
	first, asked := a[question]
	switch {
	case len(rows) == 0:
		return fmt.Errorf("%s: %s gave no rows", question, s.name)
	case !asked:
		a[question] = rows
	case !slices.EqualFunc(rows, first, slices.Equal):
		return fmt.Errorf("%s: the answers differ: %s gave %.500s, and the first was %.500s", question, s.name,
			fmt.Sprint(rows), fmt.Sprint(first))
	}
	return nil
}
