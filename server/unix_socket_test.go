package server

import (
	"net"
	"os"
	"strings"
	"testing"
)

// socketFolder is shorter than a test's own, since a socket's path has little room.
func socketFolder(t *testing.T) string {
	folder, err := os.MkdirTemp("", "socket")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(folder)) })
	return folder
}

func TestTheUnixSocketHasTheRulesOfLoopback(t *testing.T) {
	folder := socketFolder(t)
	s := startServer(t, Flags{SocketDir: folder})
	conn, err := dial(t, s, as("postgres", "")+"&host="+folder)
	must(t, err)
	var port int
	must(t, conn.QueryRow(t.Context(), "SELECT client_port FROM pg_stat_activity WHERE pid = pg_backend_pid()").Scan(&port))
	if port != -1 {
		t.Errorf("the client's port is %d, and not that of a Unix socket", port)
	}
	must(t, runSQL(t, conn, "ALTER ROLE postgres PASSWORD 'root'"))
	_, err = dial(t, s, as("postgres", "guess")+"&host="+folder)
	mustFail(t, err, "28P01")
	_, err = dial(t, s, as("postgres", "root")+"&host="+folder)
	must(t, err)
}

func TestOnlyAnAbandonedSocketIsReplaced(t *testing.T) {
	s := startServer(t, Flags{})
	s.config.SocketDir = socketFolder(t)
	_, port, _ := net.SplitHostPort(s.Addr())
	other, err := net.ListenUnix("unix", &net.UnixAddr{Name: s.config.SocketDir + "/.s.PGSQL." + port})
	must(t, err)
	if err := s.listenUnix(); err == nil || !strings.Contains(err.Error(), "--socket-dir") {
		t.Errorf("beside a living server: %v", err)
	}
	other.SetUnlinkOnClose(false)
	must(t, other.Close())
	must(t, s.listenUnix())
}
