package peer

import (
	"database/sql"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	_ "github.com/go-sql-driver/mysql" // Registers the "mysql" driver.
)

// MySQLFamily has the way to start each server that speaks MySQL's protocol, by its name.
var MySQLFamily = map[string]func(flags ...string) (*Server, error){"MariaDB": StartMariaDB, "MySQL": StartMySQL}

// StartMariaDB starts MariaDB with a case-insensitive collation, the user root and the database test.
func StartMariaDB(flags ...string) (*Server, error) {
	mariadbd, err := exec.LookPath("mariadbd")
	if err != nil {
		if _, err := runScript("install-debian", "mariadb-server"); err != nil {
			return nil, err
		}
		mariadbd = "/usr/sbin/mariadbd"
	}
	return start(syscall.SIGKILL, func(s *Server) error {
		if err := s.prepare("mariadb-install-db", "--no-defaults", s.dataFlag(),
			"--skip-test-db", "--auth-root-authentication-method=normal"); err != nil {
			return err
		}
		return s.serveMySQL(mariadbd, flags)
	})
}

// StartMySQL is StartMariaDB for MySQL, which it installs if need be.
func StartMySQL(flags ...string) (*Server, error) {
	programs, err := runScript("install-mysql")
	if err != nil {
		return nil, err
	}
	mysqld := filepath.Join(programs, "mysqld")
	return start(syscall.SIGKILL, func(s *Server) error {
		if err := s.prepare(mysqld, "--no-defaults", "--initialize-insecure", s.dataFlag()); err != nil {
			return err
		}
		return s.serveMySQL(mysqld, append([]string{"--mysqlx=OFF", "--performance-schema=OFF"}, flags...))
	})
}

func (s *Server) dataFlag() string { return "--datadir=" + filepath.Join(s.folder, "data") }

func (s *Server) serveMySQL(program string, flags []string) error {
	return s.serve(s.pingMySQL, program, append([]string{
		"--no-defaults", s.dataFlag(), "--bind-address=127.0.0.1", "--port=" + strconv.Itoa(s.Port),
		"--socket=" + filepath.Join(s.folder, "socket"), "--character-set-server=utf8mb4",
		"--collation-server=utf8mb4_general_ci",
	}, flags...)...)
}

// OpenMySQL connects to the test database of a MySQL or MariaDB peer.
func (s *Server) OpenMySQL() (*sql.DB, error) { return s.openMySQL("test") }

func (s *Server) openMySQL(database string) (*sql.DB, error) {
	return sql.Open("mysql", fmt.Sprintf("root@tcp(127.0.0.1:%d)/%s?multiStatements=true", s.Port, database))
}

func (s *Server) pingMySQL() error {
	db, err := s.openMySQL("")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec("CREATE DATABASE IF NOT EXISTS test")
	return err
}
