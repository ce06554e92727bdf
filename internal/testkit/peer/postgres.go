package peer

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresProgram is the path of one of PostgreSQL 18's programs, which it installs if need be.
func PostgresProgram(name string) (string, error) {
	folder, err := runScript("install-postgres")
	return filepath.Join(folder, name), err
}

// StartPostgres starts PostgreSQL 18 with the C collation, UTF8, UTC and the superuser postgres.
// Each setting is written name=value.
func StartPostgres(settings ...string) (*Server, error) {
	return startPostgres("install-postgres", settings)
}

// StartPostGIS is StartPostgres from an installation that has the extension postgis.
func StartPostGIS(settings ...string) (*Server, error) {
	return startPostgres("install-postgis", settings)
}

func startPostgres(installer string, settings []string) (*Server, error) {
	programs, err := runScript(installer)
	if err != nil {
		return nil, err
	}
	return start(syscall.SIGINT, func(s *Server) error {
		initdb := filepath.Join(programs, "initdb")
		if err := s.prepare(initdb, "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C",
			"--no-sync"); err != nil {
			return err
		}
		args := []string{
			"-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.Port), "-k", s.folder, "-c", "timezone=UTC",
		}
		for _, setting := range settings {
			args = append(args, "-c", setting)
		}
		return s.serve(s.pingPostgres, filepath.Join(programs, "postgres"), args...)
	})
}

// PostgresURL reaches a database on a loopback port as the superuser. It suits Freshet too.
func PostgresURL(port int, database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", port, database)
}

func (s *Server) pingPostgres() error {
	conn, err := pgconn.Connect(context.Background(), PostgresURL(s.Port, "postgres"))
	if err != nil {
		return err
	}
	return conn.Close(context.Background())
}
