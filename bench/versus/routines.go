package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/freshetdb/freshet/internal/testkit/peer"
)

const transferFunction = `CREATE FUNCTION transfer(account int, teller int, branch int, amount int) RETURNS int
LANGUAGE plpgsql AS $$
DECLARE balance int;
BEGIN
	UPDATE pgbench_accounts SET abalance = abalance + amount WHERE aid = account;
	SELECT abalance INTO balance FROM pgbench_accounts WHERE aid = account;
	UPDATE pgbench_tellers SET tbalance = tbalance + amount WHERE tid = teller;
	UPDATE pgbench_branches SET bbalance = bbalance + amount WHERE bid = branch;
	INSERT INTO pgbench_history (tid, bid, aid, delta, mtime)
		VALUES (teller, branch, account, amount, CURRENT_TIMESTAMP);
	RETURN balance;
END $$`

const transferScript = `\set aid random(1, 100000 * :scale)
\set bid random(1, :scale)
\set tid random(1, 10 * :scale)
\set delta random(-5000, 5000)
SELECT transfer(:aid, :tid, :bid, :delta);
`

const arithmeticFunction = `CREATE FUNCTION churn(rounds int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE total bigint := 0; seed bigint := 1;
BEGIN
	FOR i IN 1..rounds LOOP
		seed := (seed * 48271 + i) % 2147483647;
		IF seed % 2 = 0 THEN total := total + seed; ELSE total := total - i; END IF;
	END LOOP;
	RETURN total;
END $$`

// routines runs TPC-B as one PL/pgSQL function, and a loop that only computes.
func routines(t *trial) error {
	err := t.prepare(peer.StartPostgres, func(s *side) error {
		return errors.Join(t.initPgbench(s), s.Exec(transferFunction, arithmeticFunction))
	})
	if err != nil {
		return err
	}
	return steps(t.transfers, t.arithmetic)
}

func (t *trial) transfers() error {
	script, err := os.CreateTemp("", "transfer-*.sql")
	if err != nil {
		return err
	}
	t.atEnd(func() { _ = os.Remove(script.Name()) }) // it is in the temporary folder
	_, err = script.WriteString(transferScript)
	if err := errors.Join(err, script.Close()); err != nil {
		return err
	}
	err = t.compareSides(func(s *side) ([]float64, error) {
		var run pgbenchRun
		_, err := t.time("TPC-B as a function, "+s.name, func() (err error) {
			run, err = t.runPgbench(s, "-M", "prepared", "-s", fmt.Sprint(t.pgbenchScale()), "-f", script.Name())
			return err
		})
		return []float64{run.perSecond}, err
	}, comparison{
		work: fmt.Sprintf("TPC-B as one PL/pgSQL function, scale %d", t.pgbenchScale()), beside: "PostgreSQL",
		unit: transactionsPerSecond, target: 1,
	})
	return errors.Join(err, checkBalances(t.freshet), checkBalances(t.postgres))
}

func (t *trial) arithmetic() error {
	rounds, known := t.sized(5_000_000), answers{}
	return t.compareSides(func(s *side) ([]float64, error) {
		took, err := t.time("arithmetic loop, "+s.name, func() error {
			return known.ask(s, "churn", fmt.Sprintf("SELECT churn(%d)", rounds))
		})
		return []float64{inMilliseconds(took)}, err
	}, comparison{
		work: fmt.Sprintf("A PL/pgSQL loop of arithmetic, %s rounds", count(rounds)), beside: "PostgreSQL",
		unit: milliseconds, target: 0.67,
	})
}
