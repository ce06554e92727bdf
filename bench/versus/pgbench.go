package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/bench/rig"
	"github.com/freshetdb/freshet/internal/testkit/peer"
)

// pgbench runs PostgreSQL's own benchmark with 8 clients.
func pgbench(t *trial) error {
	if err := t.prepare(peer.StartPostgres, t.initPgbench); err != nil {
		return err
	}
	for _, test := range []struct {
		name   string
		target float64
		args   []string
	}{
		{"point select, prepared", 1, []string{"-S", "-M", "prepared"}},
		{"point select, simple protocol", 0.9, []string{"-S"}},
		{"TPC-B, prepared", 1, []string{"-M", "prepared"}},
	} {
		err := t.compareSides(func(s *side) ([]float64, error) {
			var run pgbenchRun
			_, err := t.time(test.name+", "+s.name, func() (err error) {
				run, err = t.runPgbench(s, test.args...)
				return err
			})
			return []float64{run.perSecond}, err
		}, comparison{
			work: fmt.Sprintf("pgbench %s, scale %d", test.name, t.pgbenchScale()), beside: "PostgreSQL",
			unit: transactionsPerSecond, target: test.target,
		})
		if err != nil {
			return err
		}
	}
	return errors.Join(checkBalances(t.freshet), checkBalances(t.postgres))
}

func (t *trial) pgbenchScale() int { return t.sized(10) }

func (t *trial) initPgbench(s *side) error {
	_, err := rig.PgbenchContext(t.ctx, "-i", "-q", "-s", strconv.Itoa(t.pgbenchScale()), s.url())
	return err
}

type pgbenchRun struct {
	transactions int64
	perSecond    float64
}

// runPgbench passes -n to keep the history, which checkBalances needs.
func (t *trial) runPgbench(s *side, args ...string) (run pgbenchRun, err error) {
	output, err := rig.PgbenchContext(t.ctx,
		slices.Concat(args, []string{"-n", "-c", "8", "-j", "2", "-T", strconv.Itoa(t.Seconds), s.url()})...)
	if err != nil {
		return run, err
	}
	_, processed, _ := strings.Cut(output, "actually processed: ")
	_, tps, _ := strings.Cut(output, "tps = ")
	_, processedErr := fmt.Sscan(processed, &run.transactions)
	_, tpsErr := fmt.Sscan(tps, &run.perSecond)
	if processedErr != nil || tpsErr != nil || !strings.Contains(output, "failed transactions: 0 ") {
		return run, fmt.Errorf("pgbench did not run cleanly:\n%s", output)
	}
	progress("  %d transactions", run.transactions)
	return run, nil
}

// checkBalances stands in for equal answers, since the sides do different numbers of transactions.
func checkBalances(s *side) error {
	equal, err := s.Value(`SELECT sum(delta) = ALL (SELECT sum(abalance) FROM pgbench_accounts
		UNION ALL SELECT sum(tbalance) FROM pgbench_tellers UNION ALL SELECT sum(bbalance) FROM pgbench_branches) FROM pgbench_history`)
	if err == nil && equal != "t" {
		return fmt.Errorf("%s's balances do not add up", s.name)
	}
	return err
}
