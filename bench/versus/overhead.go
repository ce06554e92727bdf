package main

import (
	"fmt"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

// A transaction of TPC-B changes one row of each of these.
var pgbenchTables = []string{"pgbench_accounts", "pgbench_tellers", "pgbench_branches", "pgbench_history"}

// overhead runs TPC-B on Freshet with and without a stream on every table, to a webhook in this
// process. The time that the streams need to catch up at the end counts.
func overhead(t *trial) error {
	rows, changes := rig.NewCounter("{"), rig.NewCounter(`"op":`)
	t.atEnd(rows.Close)
	t.atEnd(changes.Close)
	s := t.freshet
	if err := steps(func() error { return t.initPgbench(s) }, s.tidy, func() error { return s.Exec(nestedSink(changes.URL)) }); err != nil {
		return err
	}
	with := func() ([]float64, error) {
		// By default a stream sends inserts, one to a request. Only the history has any.
		inserts, err := t.tpcbWithStreams("streams of inserts", "DESTINATION = '"+rows.URL+"'", rows, 1)
		if err != nil {
			return nil, err
		}
		all, err := t.tpcbWithStreams("streams of all changes", "DATASINK_NAME = 'hook', FORMAT = 'debezium'", changes, len(pgbenchTables))
		return append(inserts, all...), err
	}
	without := func() ([]float64, error) {
		rate, err := t.tpcb("no streams", func(int64) error { return nil })
		return append(rate, rate...), err
	}
	const work, beside = "TPC-B with a stream on every table, ", "Freshet without"
	err := t.compare(with, without,
		comparison{work: work + "of inserts, flat", beside: beside, unit: transactionsPerSecond, target: 0.85},
		comparison{work: work + "of all changes, nested", beside: beside, unit: transactionsPerSecond, target: 0.85})
	if err != nil {
		return err
	}
	return checkBalances(s)
}

func (t *trial) tpcbWithStreams(label, options string, hook *rig.Counter, rowsPerTransaction int) ([]float64, error) {
	var create, drop []string
	for _, table := range pgbenchTables {
		create = append(create, fmt.Sprintf("CREATE STREAM %s_out ON %[1]s WITH OPTIONS (%s)", table, options))
		drop = append(drop, "DROP STREAM "+table+"_out")
	}
	hook.Count.Store(0)
	if err := t.freshet.Exec(create...); err != nil {
		return nil, err
	}
	rate, err := t.tpcb(label, func(transactions int64) error {
		return t.freshet.AwaitStreams(hook.Count.Load, transactions*int64(rowsPerTransaction))
	})
	if err != nil {
		return nil, err
	}
	return rate, t.freshet.Exec(drop...)
}

// tpcb gives the rate of transactions, over pgbench's time and that of finish.
func (t *trial) tpcb(label string, finish func(transactions int64) error) (rate []float64, err error) {
	_, err = t.time("TPC-B, "+label, func() error {
		run, err := t.runPgbench(t.freshet, "-M", "prepared")
		if err != nil {
			return err
		}
		ended, done := time.Now(), float64(run.transactions)
		err = finish(run.transactions)
		rate = []float64{done / (done/run.perSecond + time.Since(ended).Seconds())}
		progress("  %d transactions", run.transactions)
		return err
	})
	return rate, err
}
