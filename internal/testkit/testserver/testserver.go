// Package testserver runs Freshet inside a test's own process.
package testserver

import (
	"net"
	"net/url"
	"strconv"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/server"
	"github.com/freshetdb/freshet/sql/catalog"
)

// Server is a Freshet on a free loopback port, which stops when the test ends.
type Server struct {
	t       testing.TB
	config  server.Config
	running *server.Server
}

// Start runs a server on a new data folder in memory, after the options have adjusted its Config.
func Start(t testing.TB, options ...func(*server.Config)) *Server {
	t.Helper()
	s := &Server{t: t, config: server.Config{Flags: server.Flags{Data: t.TempDir()}, FS: vfs.NewMem()}}
	for _, option := range options {
		option(&s.config)
	}
	s.start()
	t.Cleanup(func() { sqltest.Must(t, s.running.Close()) })
	return s
}

func (s *Server) start() {
	s.t.Helper()
	running, err := server.Start(s.config)
	sqltest.Must(s.t, err)
	s.running = running
}

// Restart stops the server cleanly, starts it again on the same data, and connects to it.
func (s *Server) Restart() *sqltest.Conn {
	s.t.Helper()
	sqltest.Must(s.t, s.running.Close())
	s.start()
	return s.Connect()
}

// Port is where the server listens now.
func (s *Server) Port() int {
	_, text, _ := net.SplitHostPort(s.running.Addr())
	port, _ := strconv.Atoi(text)
	return port
}

// URL reaches the database postgres as a role.
func (s *Server) URL(role string) string {
	return (&url.URL{
		Scheme: "postgres", User: url.User(role), Host: s.running.Addr(), Path: "postgres", RawQuery: "sslmode=disable",
	}).String()
}

// HTTPAddr is the HOST:PORT of the HTTP port, if an option has turned that on.
func (s *Server) HTTPAddr() string { return s.running.HTTPAddr() }

// Cursors counts the cursors that hold on to the change log.
func (s *Server) Cursors() int { return len(s.running.Store().Cursors()) }

// Catalog is the latest that has been committed.
func (s *Server) Catalog() *catalog.Catalog { return catalog.Latest(s.running.Store()) }

// Connect logs in as the superuser.
func (s *Server) Connect() *sqltest.Conn {
	s.t.Helper()
	return s.ConnectAs("postgres")
}

// ConnectAs logs in as a role that has no password.
func (s *Server) ConnectAs(role string) *sqltest.Conn {
	s.t.Helper()
	return sqltest.Connect(s.t, s.URL(role))
}
