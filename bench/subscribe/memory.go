package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

const memoryFlag = "--memory=256MB"

// memory copies a tenth of the accounts and then all of them, each time to a new server, and has one transaction
// update every row that was copied.
func (t *trial) memory() error {
	t.printf("Rows, with %s\tPeak MiB after the first copy\tAfter one transaction that updates all", memoryFlag)
	all := t.scale * rowsPerScale
	return errors.Join(t.measureMemory(all/10), t.measureMemory(all))
}

func (t *trial) measureMemory(rows int) error {
	running, err := rig.Start(t.binary, memoryFlag)
	if err != nil {
		return err
	}
	defer running.Close()
	name := fmt.Sprint("first_", rows)
	s := &server{Client: running.Client, name: name}
	err = errors.Join(
		t.source.Exec(fmt.Sprintf("CREATE PUBLICATION %s FOR TABLE probe, pgbench_accounts WHERE (aid <= %d)", name, rows)),
		t.subscribe(s, name))
	if err != nil {
		return err
	}
	err = s.await(allCopied, 10*time.Millisecond)
	copied, peakErr := running.PeakMemory()
	err = errors.Join(err, peakErr, t.source.Exec(fmt.Sprint("UPDATE pgbench_accounts SET abalance = 1 WHERE aid <= ", rows)))
	seen, probeErr := t.probe()
	if err := errors.Join(err, probeErr, s.await(seen, 10*time.Millisecond)); err != nil {
		return err
	}
	updated, err := running.PeakMemory()
	t.printf("%d\t%d\t%d", rows, copied>>20, updated>>20)
	if sum, _ := s.Value("SELECT sum(abalance) FROM pgbench_accounts"); sum != fmt.Sprint(rows) {
		return fmt.Errorf("%s of %d rows were updated", sum, rows)
	}
	return errors.Join(err, s.Exec("DROP SUBSCRIPTION s"))
}
