// Package peer starts real PostgreSQL, MySQL and MariaDB servers on loopback, for the interop tests and
// the benchmarks. Each has a temporary data folder and a superuser without a password.
package peer

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const startTimeout = time.Minute

// Server is a running peer.
type Server struct {
	Port int

	folder     string
	owner      *syscall.Credential
	stopSignal syscall.Signal
	process    *os.Process
	exited     chan struct{}
	// serveAgain repeats the call of serve.
	serveAgain func() error
}

// Stop ends the server and removes its data.
func (s *Server) Stop() {
	s.halt()
	_ = os.RemoveAll(s.folder)
}

// Restart starts the server anew on the same data and port.
func (s *Server) Restart() error {
	s.halt()
	return s.serveAgain()
}

// Process is the server's main process.
func (s *Server) Process() *os.Process { return s.process }

func (s *Server) halt() {
	if s.process != nil {
		_ = s.process.Signal(s.stopSignal) // It may have exited by itself.
		<-s.exited
	}
}

// FreePort finds a loopback port that nothing listens on.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// start gives a server its port and folder, and cleans up if launch fails.
func start(stopSignal syscall.Signal, launch func(*Server) error) (_ *Server, err error) {
	s := &Server{stopSignal: stopSignal}
	if s.Port, err = FreePort(); err != nil {
		return nil, err
	}
	if s.folder, err = os.MkdirTemp("", "freshet-peer-"); err != nil {
		return nil, err
	}
	if err = s.dropRoot(); err == nil {
		err = launch(s)
	}
	if err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// dropRoot hands the server to "nobody", since databases refuse to run as root.
func (s *Server) dropRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(s.folder, uid, gid)
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = s.folder, &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

// prepare runs a set-up program to its end.
func (s *Server) prepare(program string, args ...string) error {
	if output, err := s.command(program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

// serve starts the server's program and waits until ping succeeds.
func (s *Server) serve(ping func() error, program string, args ...string) error {
	log, err := os.Create(filepath.Join(s.folder, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command(program, args...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	s.serveAgain = func() error { return s.serve(ping, program, args...) }
	go func() {
		_ = cmd.Wait() // The log says why it ended.
		close(exited)
	}()
	if err := s.await(ping); err != nil {
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s did not start: %w\n%s", program, err, output)
	}
	return nil
}

func (s *Server) await(ping func() error) error {
	deadline := time.After(startTimeout)
	for {
		err := ping()
		if err == nil {
			return nil
		}
		select {
		case <-s.exited:
			return errors.New("it exited")
		case <-deadline:
			return err
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// runScript runs one of the project's scripts and returns what it prints.
func runScript(name string, args ...string) (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the project's folder: %w", err)
	}
	cmd := exec.Command(filepath.Join(filepath.Dir(string(goMod)), "scripts", name), args...)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("scripts/%s: %w", name, err)
	}
	return strings.TrimSpace(string(output)), nil
}
