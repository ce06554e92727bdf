// Package rig runs a Freshet binary for the benchmarks, in a process of its own, so that its memory
// and CPU time can be told from the benchmark's. Those figures are read from Linux's /proc.
package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/internal/peer"
)

const (
	startTimeout = time.Minute
	pollEvery    = 10 * time.Millisecond
	// clockTick is the unit of CPU time in /proc, which Linux fixes for user space.
	clockTick = 10 * time.Millisecond
)

// Server is a Freshet on loopback with a temporary data folder, and one connection to it.
type Server struct {
	binary, folder, address string
	flags                   []string
	process                 *exec.Cmd
	conn                    *pgconn.PgConn
}

// Start runs a binary on a new data folder, with any further flags of `freshet serve`.
func Start(binary string, flags ...string) (*Server, error) {
	folder, err := os.MkdirTemp("", "freshet-bench-")
	if err != nil {
		return nil, err
	}
	s := &Server{binary: binary, folder: folder, flags: flags}
	if err := s.launch(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) launch() error {
	port, err := peer.FreePort()
	if err != nil {
		return err
	}
	s.address = "127.0.0.1:" + strconv.Itoa(port)
	process := exec.Command(s.binary, "serve", "--data", s.folder, "--listen", s.address, "--http", "off", "--log-level", "warn")
	process.Args, process.Stderr = append(process.Args, s.flags...), os.Stderr
	if err := process.Start(); err != nil {
		return fmt.Errorf("%w (run make build first)", err)
	}
	s.process = process
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(pollEvery) {
		if s.conn, err = s.Connect(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (s *Server) stop() {
	if s.conn != nil {
		_ = s.conn.Close(context.Background())
	}
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGTERM) // it may have exited by itself
		_ = s.process.Wait()
	}
	s.conn, s.process = nil, nil
}

// Restart starts the server anew on the same data, which also resets PeakMemory.
func (s *Server) Restart() error {
	s.stop()
	return s.launch()
}

// Kill ends the server as kill -9 does. Restart brings it back.
func (s *Server) Kill() {
	_ = s.process.Process.Kill() // it may have exited by itself
	s.stop()
}

// Check stops the server, and runs `freshet check` on its data.
func (s *Server) Check() error {
	s.stop()
	if output, err := exec.Command(s.binary, "check", "--data", s.folder).CombinedOutput(); err != nil {
		return fmt.Errorf("freshet check: %w\n%s", err, output)
	}
	return nil
}

// Close stops the server and removes its data.
func (s *Server) Close() {
	s.stop()
	_ = os.RemoveAll(s.folder)
}

// Connect opens a further connection as the superuser.
func (s *Server) Connect() (*pgconn.PgConn, error) {
	return pgconn.Connect(context.Background(), s.URL())
}

// URL reaches the server as the superuser.
func (s *Server) URL() string {
	return "postgres://postgres@" + s.address + "/postgres?sslmode=disable"
}

// Exec runs statements one by one.
func (s *Server) Exec(statements ...string) error {
	for _, sql := range statements {
		if _, err := s.conn.Exec(context.Background(), sql).ReadAll(); err != nil {
			return fmt.Errorf("%.200s: %w", sql, err)
		}
	}
	return nil
}

// Value runs a query and returns its first value, as text. NULL is empty.
func (s *Server) Value(query string) (string, error) {
	result := s.conn.ExecParams(context.Background(), query, nil, nil, nil, nil).Read()
	if result.Err == nil && len(result.Rows) == 0 {
		result.Err = errors.New("no rows")
	}
	if result.Err != nil {
		return "", fmt.Errorf("%.200s: %w", query, result.Err)
	}
	return string(result.Rows[0][0]), nil
}

// PeakMemory is the most that the server has had resident, in bytes.
func (s *Server) PeakMemory() (int64, error) { return PeakMemory(s.process.Process) }

// PeakMemory is the most that a process has had resident, in bytes.
func PeakMemory(process *os.Process) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	if err != nil {
		return 0, err
	}
	var kilobytes int64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kilobytes)
	return kilobytes << 10, err
}

// CPU is the user and system time that the server has used.
func (s *Server) CPU() (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.process.Process.Pid))
	if err != nil {
		return 0, err
	}
	// The fields are counted from the end of the program's name, which may hold spaces.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var user, system int64
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &system)
	return time.Duration(user+system) * clockTick, err
}
