package server

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"
)

// resolveListen reads the address that a flag names, and keeps an open server off the network.
func resolveListen(flag, address string, passwords bool) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s needs HOST:PORT, such as 127.0.0.1:5432: %w", flag, err)
	}
	if !passwords && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf(
			"%s %s is open to other machines, and postgres has no password: set FRESHET_PASSWORD, or listen on 127.0.0.1", flag, address)
	}
	return resolved, nil
}

func (s *Server) listen(flag, address string) (net.Listener, error) {
	resolved, err := resolveListen(flag, address, passwordsInForce(s.engine.Catalog()))
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use: stop what listens there, or choose another port with %s",
			address, flag)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s (%w): choose another address with %s", address, err, flag)
	}
	return listener, nil
}

func (s *Server) listenSQL() error {
	listener, err := s.listen("--listen", s.config.Listen)
	if err == nil {
		s.addListener(listener)
	}
	return err
}

func (s *Server) addListener(listener net.Listener) {
	s.listeners = append(s.listeners, listener)
	s.onClose(listener.Close)
}

func (s *Server) startAccepting() {
	s.onClose(func() error {
		s.connections.Wait()
		return nil
	})
	for _, listener := range s.listeners {
		s.connections.Go(func() { s.accept(listener) })
		s.onClose(listener.Close)
	}
	s.ready.Store(true)
}

func (s *Server) accept(listener net.Listener) {
	// Past the limit on sessions, sockets are still needed: to refuse a login, or to take a cancel.
	const spareSockets = 256
	const pauseAfterError = 100 * time.Millisecond
	for {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.config.Log.Error().Err(err).Msg("cannot accept a connection")
			time.Sleep(pauseAfterError)
		case s.sockets.Load() >= int64(s.config.MaxConnections+spareSockets):
			_ = socket.Close()
		default:
			s.sockets.Add(1)
			s.connections.Go(func() {
				defer s.sockets.Add(-1)
				s.serve(socket)
			})
		}
	}
}
