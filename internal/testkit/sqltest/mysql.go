package sqltest

import (
	"database/sql"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/peer"
)

// MySQL is one session on a real MySQL or MariaDB, in the database test. Its clock is two hours ahead of UTC, and it
// takes zero dates.
type MySQL struct {
	*peer.Server
	DB        *sql.DB
	IsMariaDB bool
	t         testing.TB
}

// EachMySQL runs a test on a new MariaDB and on a new MySQL, both started with these flags.
func EachMySQL(t *testing.T, test func(*testing.T, *MySQL), flags ...string) {
	for _, name := range slices.Sorted(maps.Keys(peer.MySQLFamily)) {
		t.Run(name, func(t *testing.T) { test(t, StartMySQL(t, name, flags...)) })
	}
}

// StartMySQL runs one of [peer.MySQLFamily] until the test ends.
func StartMySQL(t testing.TB, name string, flags ...string) *MySQL {
	server, err := peer.MySQLFamily[name](append([]string{"--default-time-zone=+02:00", "--sql-mode="}, flags...)...)
	Must(t, err)
	t.Cleanup(server.Stop)
	return (&MySQL{Server: server, IsMariaDB: name == "MariaDB"}).Session(t)
}

// Session opens another session on the same server.
func (m *MySQL) Session(t testing.TB) *MySQL {
	db, err := m.OpenMySQL()
	Must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxOpenConns(1)
	return &MySQL{m.Server, db, m.IsMariaDB, t}
}

// Exec runs statements that must succeed.
func (m *MySQL) Exec(statements ...string) {
	m.t.Helper()
	for _, statement := range statements {
		if _, err := m.DB.Exec(statement); err != nil {
			m.t.Fatalf("%.200s: %v", statement, err)
		}
	}
}

// Column gives the values of a query of one column, parted by ";".
func (m *MySQL) Column(query string) string {
	m.t.Helper()
	rows, err := m.DB.Query(query)
	Must(m.t, err)
	defer rows.Close()
	var values []string
	for rows.Next() {
		var value sql.NullString
		Must(m.t, rows.Scan(&value))
		values = append(values, value.String)
	}
	Must(m.t, rows.Err())
	return strings.Join(values, ";")
}

// Status reads one of the server's counters.
func (m *MySQL) Status(name string) (count int) {
	m.t.Helper()
	Must(m.t, m.DB.QueryRow("SHOW GLOBAL STATUS LIKE '"+name+"'").Scan(&name, &count))
	return count
}

// CountRows counts those of any statement.
func (m *MySQL) CountRows(statement string) (count int) {
	m.t.Helper()
	rows, err := m.DB.Query(statement)
	Must(m.t, err)
	defer rows.Close()
	for rows.Next() {
		count++
	}
	Must(m.t, rows.Err())
	return count
}
