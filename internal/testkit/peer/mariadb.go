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

// StartMariaDB starts MariaDB with a case-insensitive collation, the user root and the database test.
func StartMariaDB() (*Server, error) {
	mariadbd, err := exec.LookPath("mariadbd")
	if err != nil {
		if _, err := runScript("install-debian", "mariadb-server"); err != nil {
			return nil, err
		}
		mariadbd = "/usr/sbin/mariadbd"
	}
	return start(syscall.SIGKILL, func(s *Server) error {
		data := "--datadir=" + filepath.Join(s.folder, "data")
		if err := s.prepare("mariadb-install-db", "--no-defaults", data,
			"--auth-root-authentication-method=normal"); err != nil {
			return err
		}
		return s.serve(s.pingMariaDB, mariadbd, "--no-defaults", data, "--bind-address=127.0.0.1",
			"--port="+strconv.Itoa(s.Port),
			"--socket="+filepath.Join(s.folder, "socket"), "--character-set-server=utf8mb4",
			"--collation-server=utf8mb4_general_ci")
	})
}

// OpenMariaDB connects to a MariaDB peer's test database.
func (s *Server) OpenMariaDB() (*sql.DB, error) {
	return sql.Open("mysql", fmt.Sprintf("root@tcp(127.0.0.1:%d)/test", s.Port))
}

func (s *Server) pingMariaDB() error {
	db, err := s.OpenMariaDB()
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Ping()
}
