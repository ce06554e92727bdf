package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/peer"
)

//go:embed dashboard.sql
var dashboardSQL string

type dashboardQuery struct{ name, text string }

// splitQueries splits a file at its "-- query:" lines.
func splitQueries(file string) (queries []dashboardQuery) {
	for _, section := range strings.Split(file, "\n-- query: ")[1:] {
		name, text, _ := strings.Cut(section, "\n")
		queries = append(queries, dashboardQuery{name, text})
	}
	return queries
}

// board runs the dashboard's queries, one at a time on one connection.
type board struct {
	*trial
	title   string
	sales   int
	queries []dashboardQuery
	known   answers
}

// dashboard times analytical queries over a star schema: cold, which is each one straight after a
// restart of the server, with the files still in the system's cache; warm; and during writes.
func dashboard(t *trial) error {
	b := &board{
		trial: t, title: "Dashboard", sales: t.sized(2_000_000), queries: splitQueries(dashboardSQL), known: answers{},
	}
	load, err := t.starSchema(b.sales)
	if err != nil {
		return err
	}
	if err := t.prepare(peer.StartPostgres, load); err != nil {
		return err
	}
	cold, err := b.measure("cold", 1, 0, func(s *side) ([]float64, error) { return b.pass(s, "cold", s.restart) })
	if err != nil {
		return err
	}
	warm, err := b.measureWarm(3)
	if err != nil {
		return err
	}
	worst := slices.MinFunc(warm, func(a, b comparison) int { return cmp.Compare(a.ratio(), b.ratio()) })
	worst.work, worst.target = "Dashboard, warm, the worst query: "+worst.work, 1
	t.publish(worst)
	busy, err := b.measureDuringWrites()
	if err != nil {
		return err
	}
	b.breakDown(warm, cold, busy)
	return nil
}

func (b *board) measureWarm(target float64) ([]comparison, error) {
	// A scan of a large table does not by itself bring it into PostgreSQL's buffers.
	if err := b.postgres.Exec("CREATE EXTENSION pg_prewarm",
		"SELECT pg_prewarm(oid) FROM pg_class WHERE relname LIKE 'sales%'"); err != nil {
		return nil, err
	}
	if _, err := b.pass(b.freshet, "warming", nil); err != nil {
		return nil, err
	}
	return b.measure("warm", b.Rounds, target, func(s *side) ([]float64, error) { return b.pass(s, "warm", nil) })
}

// measure publishes the geometric mean, and returns a comparison for each query.
func (b *board) measure(
	state string, rounds int, target float64, pass func(*side) ([]float64, error),
) ([]comparison, error) {
	var all []comparison
	for _, query := range b.queries {
		all = append(all, comparison{work: query.name, beside: "PostgreSQL", unit: milliseconds})
	}
	work := fmt.Sprintf("%s on %s rows, %s, geometric mean of %d queries", b.title, count(b.sales),
		state, len(b.queries))
	all = append(all, comparison{work: work, beside: "PostgreSQL", unit: milliseconds, target: target})
	if err := b.alternate(rounds, b.freshet.turn(pass), b.postgres.turn(pass), all); err != nil {
		return nil, err
	}
	b.publish(all[len(b.queries)])
	return all[:len(b.queries)], nil
}

// pass gives each query's milliseconds, and then their geometric mean. before, which may be nil, precedes each query.
func (b *board) pass(s *side, state string, before func() error) (figures []float64, err error) {
	_, err = b.time(state+" queries, "+s.name, func() error {
		figures, err = b.timeQueries(s, before, b.check)
		return err
	})
	return figures, err
}

func (b *board) timeQueries(s *side, before func() error, run func(*side, dashboardQuery) error) ([]float64, error) {
	var figures []float64
	var logs float64
	for _, query := range b.queries {
		if before != nil {
			if err := before(); err != nil {
				return nil, err
			}
		}
		began := time.Now()
		if err := run(s, query); err != nil {
			return nil, err
		}
		took := inMilliseconds(time.Since(began))
		figures, logs = append(figures, took), logs+math.Log(took)
	}
	return append(figures, math.Exp(logs/float64(len(figures)))), nil
}

func (b *board) check(s *side, query dashboardQuery) error {
	return b.known.ask(s, query.name, query.text)
}

// measureDuringWrites cannot compare answers as it goes. It does so at the end, once both sides have had the
// same writes.
func (b *board) measureDuringWrites() ([]comparison, error) {
	writers := map[*side]*salesWriter{}
	for _, s := range []*side{b.freshet, b.postgres} {
		client, err := b.dial(s)
		if err != nil {
			return nil, err
		}
		writers[s] = &salesWriter{Client: client, loaded: b.sales}
	}
	state := fmt.Sprintf("during %d writes a second", salesWritesPerSecond)
	busy, err := b.measure(state, b.Rounds, 0, func(s *side) (figures []float64, err error) {
		_, err = b.time("queries during writes, "+s.name, func() error {
			stop := writers[s].start()
			figures, err = b.timeQueries(s, nil, func(s *side, query dashboardQuery) error {
				return s.Exec(query.text)
			})
			return errors.Join(err, stop())
		})
		return figures, err
	})
	if err != nil {
		return nil, err
	}
	clear(b.known)
	for s, writer := range writers {
		if err := writer.catchUp(max(writers[b.freshet].written, writers[b.postgres].written)); err != nil {
			return nil, err
		}
		for _, query := range b.queries[:checkedAfterWrites] {
			if err := b.check(s, query); err != nil {
				return nil, err
			}
		}
	}
	return busy, nil
}

// checkedAfterWrites is how many of the first queries are compared again after the writes.
const checkedAfterWrites = 3

func (b *board) breakDown(warm, cold, busy []comparison) {
	var rows [][]string
	for i, c := range warm {
		rows = append(rows, []string{c.work, spread(c.figures[0]), spread(c.figures[1]),
			fmt.Sprintf("%.2f", c.ratio()), fmt.Sprintf("%.2f", cold[i].ratio()), fmt.Sprintf("%.2f", busy[i].ratio())})
	}
	heads := []string{
		"Dashboard query", "Freshet, warm, ms", "PostgreSQL, warm, ms", "Ratio", "Ratio when cold",
		"Ratio during writes",
	}
	b.report.details = append(b.report.details, table(heads, rows))
}
