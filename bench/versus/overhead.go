package main

import (
	"fmt"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

// A transaction of TPC-B changes one row of each of these.
var pgbenchTables = []string{"pgbench_accounts", "pgbench_tellers", "pgbench_branches", "pgbench_history"}

// overhead runs TPC-B on Freshet with and without a stream on every table. The streams send every
// change, with its row before and after, to a webhook in this process. The time that they need to
// catch up at the end counts.
func overhead(t *trial) error {
	hook := rig.NewCounter(`"op":`)
	t.atEnd(hook.Close)
	s := t.freshet
	if err := steps(func() error { return t.initPgbench(s) }, s.tidy, func() error { return s.Exec(nestedSink(hook.URL)) }); err != nil {
		return err
	}
	var create, drop []string
	for _, table := range pgbenchTables {
		create = append(create, fmt.Sprintf("CREATE STREAM %s_out ON %[1]s WITH OPTIONS (DATASINK_NAME = 'hook', FORMAT = 'debezium')", table))
		drop = append(drop, "DROP STREAM "+table+"_out")
	}
	with := func() ([]float64, error) {
		hook.Count.Store(0)
		if err := s.Exec(create...); err != nil {
			return nil, err
		}
		rate, err := t.tpcb("with streams", func(transactions int64) error {
			return s.AwaitStreams(hook.Count.Load, transactions*int64(len(pgbenchTables)))
		})
		if err != nil {
			return nil, err
		}
		return rate, s.Exec(drop...)
	}
	without := func() ([]float64, error) { return t.tpcb("without streams", func(int64) error { return nil }) }
	err := t.compare(with, without,
		comparison{work: "TPC-B with a stream on every table", beside: "Freshet without", unit: transactionsPerSecond, target: 0.85})
	if err != nil {
		return err
	}
	return checkBalances(s)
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
		return err
	})
	return rate, err
}
