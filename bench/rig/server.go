// Package rig runs a Freshet binary for the benchmarks, in a process of its own, so that its memory
// and CPU time can be told from the benchmark's. Those figures are read from Linux's /proc.
package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/internal/testkit/peer"
)

const (
	startTimeout = time.Minute
	pollEvery    = time.Millisecond
)

// Server is a Freshet on loopback with a temporary data folder, and one connection to it.
type Server struct {
	*Client
	// StartUp is the time from the latest start of the process until it took a connection.
	StartUp time.Duration

	binary, folder, address string
	flags                   []string
	process                 *exec.Cmd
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
	process := exec.Command(s.binary, "serve", "--data", s.folder, "--listen", s.address, "--http", "off",
		"--log-level", "error")
	process.Args, process.Stderr = append(process.Args, s.flags...), os.Stderr
	began := time.Now()
	if err := process.Start(); err != nil {
		return fmt.Errorf("%w (run make build first)", err)
	}
	s.process = process
	for ; ; time.Sleep(pollEvery) {
		if s.Client, err = Dial(context.Background(), s.URL()); err == nil || time.Since(began) > startTimeout {
			s.StartUp = time.Since(began)
			return err
		}
	}
}

// stop reports a server that did not end cleanly, whether now or earlier.
func (s *Server) stop() (err error) {
	if s.Client != nil {
		s.Hangup()
	}
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGTERM) // it may have exited by itself
		if err = s.process.Wait(); err != nil {
			err = fmt.Errorf("the server ended badly: %w", err)
		}
	}
	s.Client, s.process = nil, nil
	return err
}

// Restart starts the server anew on the same data, which also resets PeakMemory.
func (s *Server) Restart() error {
	if err := s.stop(); err != nil {
		return err
	}
	return s.launch()
}

// Kill ends the server as kill -9 does. Restart brings it back.
func (s *Server) Kill() {
	_ = s.process.Process.Kill() // it may have exited by itself
	_ = s.stop()                 // which reports the kill
}

// Check stops the server, and runs `freshet check` on its data.
func (s *Server) Check() error {
	if err := s.stop(); err != nil {
		return err
	}
	if output, err := exec.Command(s.binary, "check", "--data", s.folder).CombinedOutput(); err != nil {
		return fmt.Errorf("freshet check: %w\n%s", err, output)
	}
	return nil
}

// Close stops the server and removes its data.
func (s *Server) Close() {
	_ = s.stop() // nothing more is asked of it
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

// Process is the running server.
func (s *Server) Process() *os.Process { return s.process.Process }

// PeakMemory is the most that the server has had resident, in bytes.
func (s *Server) PeakMemory() (int64, error) { return PeakMemory(s.Process()) }

// CPU is the user and system time that the server has used.
func (s *Server) CPU() (time.Duration, error) { return CPU(s.Process()) }
