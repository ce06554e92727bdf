package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// listenUnix opens the socket that PostgreSQL's clients look for in a folder, which is named after the TCP port.
func (s *Server) listenUnix() error {
	if s.config.SocketDir == "" {
		return nil
	}
	_, port, _ := net.SplitHostPort(s.Addr())
	path := filepath.Join(s.config.SocketDir, ".s.PGSQL."+port)
	if isAbandonedSocket(path) {
		_ = os.Remove(path) // if that fails, so does listening
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return fmt.Errorf("--socket-dir must name a folder in which a socket can be made: %w", err)
	}
	s.addListener(listener)
	// As on loopback, every user of the machine may try to log in. The folder's permissions can narrow that.
	return os.Chmod(path, fs.ModePerm)
}

// isAbandonedSocket finds what a server that was killed has left behind.
func isAbandonedSocket(path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return false
	}
	socket, err := net.Dial("unix", path)
	if err == nil {
		_ = socket.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

func isUnix(address net.Addr) bool { return address.Network() == "unix" }
