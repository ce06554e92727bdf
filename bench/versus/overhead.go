package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

// A transaction of TPC-B changes one row of each of these.
var pgbenchTables = []string{"pgbench_accounts", "pgbench_tellers", "pgbench_branches", "pgbench_history"}

// overhead runs TPC-B on Freshet with and without a stream on every table, to a webhook in this
// process. The time that the streams need to catch up at the end counts. Each case has a server of
// its own, so that none inherits the log of another.
func overhead(t *trial) error {
	// By default a stream sends inserts, one to a request. Only the history has any.
	inserts, err := t.streamedTPCB("with inserts", "WITH OPTIONS (DESTINATION = '%s')", "{", 1)
	if err != nil {
		return err
	}
	const allChanges = "WITH OPTIONS (DATASINK_NAME = 'hook', FORMAT = 'debezium')"
	changes, err := t.streamedTPCB("with all changes", allChanges, `"op":`, len(pgbenchTables))
	if err != nil {
		return err
	}
	scheduled, err := t.streamedTPCB("on a schedule", "REFRESH EVERY 0.05 SECONDS "+allChanges, `"op":`,
		len(pgbenchTables))
	if err != nil {
		return err
	}
	if err := steps(func() error { return t.initPgbench(t.freshet) }, t.freshet.tidy); err != nil {
		return err
	}
	plain := func() ([]float64, error) { return t.tpcb(t.freshet, func(int64) error { return nil }) }
	const work, beside = "TPC-B with a stream on every table, ", "Freshet without"
	return t.compare(inTurn(inserts, changes, scheduled), repeated(3, plain),
		comparison{work: work + "of inserts, flat", beside: beside, unit: transactionsPerSecond, target: 0.85},
		comparison{work: work + "of all changes, nested", beside: beside, unit: transactionsPerSecond, target: 0.85},
		comparison{work: work + "of all changes, nested, every 50 ms", beside: beside, unit: transactionsPerSecond})
}

// streamedTPCB sets up a server whose streams have some clauses, in which %s stands for the webhook.
// A transaction makes them send so many rows, each with the marker.
func (t *trial) streamedTPCB(name, clauses, marker string, rows int) (turn, error) {
	hook := rig.NewCounter(marker)
	t.atEnd(hook.Close)
	s, err := t.startFreshet("Freshet " + name)
	if err != nil {
		return nil, err
	}
	setUp := []string{nestedSink(hook.URL)}
	for _, table := range pgbenchTables {
		setUp = append(setUp,
			fmt.Sprintf("CREATE STREAM %s_out ON %[1]s %s", table, strings.ReplaceAll(clauses, "%s", hook.URL)))
	}
	play := func() ([]float64, error) {
		hook.Count.Store(0)
		return t.tpcb(s, func(transactions int64) error {
			return s.AwaitStreams(hook.Count.Load, transactions*int64(rows))
		})
	}
	return play, steps(func() error { return t.initPgbench(s) }, s.tidy, func() error { return s.Exec(setUp...) })
}

// tpcb gives the rate of transactions, over pgbench's time and that of finish.
func (t *trial) tpcb(s *side, finish func(transactions int64) error) (rate []float64, err error) {
	_, err = t.time("TPC-B, "+s.name, func() error {
		run, err := t.runPgbench(s, "-M", "prepared")
		if err != nil {
			return err
		}
		ended, done := time.Now(), float64(run.transactions)
		err = finish(run.transactions)
		rate = []float64{done / (done/run.perSecond + time.Since(ended).Seconds())}
		return err
	})
	return rate, err
}
