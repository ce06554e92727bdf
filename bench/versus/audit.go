package main

import (
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/internal/testkit/peer"
)

var createAudited = []string{
	"DROP TABLE IF EXISTS accounts, account_log",
	"CREATE TABLE accounts (id int PRIMARY KEY, owner text NOT NULL, balance numeric(12, 2) NOT NULL)",
	`CREATE TABLE account_log (id bigserial PRIMARY KEY, action text NOT NULL, changed_at timestamptz NOT NULL,
		changed_by text NOT NULL, account int NOT NULL, content jsonb)`,
	`CREATE OR REPLACE FUNCTION log_account() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		INSERT INTO account_log (action, changed_at, changed_by, account, content)
		VALUES (TG_OP, now(), current_user, NEW.id, to_jsonb(NEW));
		RETURN NULL;
	END $$`,
	"CREATE TRIGGER audit AFTER INSERT OR UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION log_account()",
	"CHECKPOINT",
}

// audit inserts many rows in one statement, under a row trigger that logs each as JSON.
func audit(t *trial) error {
	rows := t.sized(300_000)
	if err := t.startPostgres(peer.StartPostgres); err != nil {
		return err
	}
	insert := fmt.Sprintf(
		"INSERT INTO accounts SELECT i, 'owner ' || i, i %% 100000 / 100.0 FROM generate_series(1, %d) i", rows)
	known := answers{}
	return t.compareSides(func(s *side) ([]float64, error) {
		setUp := slices.Clone(createAudited)
		if s == t.postgres { // Autovacuum would wake during the other side's turn.
			setUp = append(setUp, "ALTER TABLE accounts SET (autovacuum_enabled = off)",
				"ALTER TABLE account_log SET (autovacuum_enabled = off)")
		}
		if err := s.Exec(setUp...); err != nil {
			return nil, err
		}
		rate, err := t.rate("INSERT, "+s.name, rows, func() error { return s.Exec(insert) })
		if err != nil {
			return nil, err
		}
		return rate, known.ask(s, "the log",
			"SELECT action, count(*), sum(account), sum((content ->> 'balance')::numeric) FROM account_log GROUP BY 1")
	}, comparison{
		work: "INSERT of " + count(rows) + " rows under an audit trigger", beside: "PostgreSQL", unit: rowsPerSecond,
		target: 1,
	})
}
