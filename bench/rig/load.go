package rig

import (
	"fmt"
	"os/exec"

	"github.com/freshetdb/freshet/internal/peer"
)

// Load inserts rows numbered n from 1, in commits that fit in memory.
func (s *Server) Load(table, values string, rows int) error {
	const perCommit = 250_000
	for first := 1; first <= rows; first += perCommit {
		last := min(first+perCommit-1, rows)
		if err := s.Exec(fmt.Sprintf("INSERT INTO %s SELECT %s FROM generate_series(%d, %d) n", table, values, first, last)); err != nil {
			return err
		}
		if last%(8*perCommit) == 0 {
			fmt.Printf("loaded %d of %d rows\n", last, rows)
		}
	}
	return nil
}

// Pgbench runs PostgreSQL's pgbench and returns its report.
func Pgbench(args ...string) (string, error) {
	program, err := peer.PostgresProgram("pgbench")
	if err != nil {
		return "", err
	}
	output, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("pgbench: %w\n%s", err, output)
	}
	return string(output), nil
}
