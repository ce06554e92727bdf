package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"
)

// listen opens the port that a flag names. Logins are trusted, so it must be on loopback.
func listen(flag, address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s needs HOST:PORT, such as 127.0.0.1:5432: %w", flag, err)
	}
	if !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("%s %s is not a loopback address, and logins take no password: use 127.0.0.1", flag, address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is already in use: stop what listens there, or choose another port with %s", address, flag)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s (%w): choose another address with %s", address, err, flag)
	}
	return listener, nil
}

func (s *Server) listenSQL() (err error) {
	if s.listener, err = listen("--listen", s.config.Listen); err == nil {
		s.onClose(s.listener.Close)
	}
	return err
}

func (s *Server) startAccepting() {
	closing, beginClosing := context.WithCancel(context.Background())
	s.closing = closing
	s.connections.Go(s.accept)
	s.ready.Store(true)
	s.onClose(func() error {
		s.ready.Store(false)
		err := s.listener.Close()
		beginClosing()
		s.connections.Wait()
		return err
	})
}

func (s *Server) accept() {
	// Past the limit on sessions, sockets are still needed: to refuse a login, or to take a cancel.
	const spareSockets = 256
	const pauseAfterError = 100 * time.Millisecond
	for {
		socket, err := s.listener.Accept()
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

func (s *Server) startHTTP() error {
	if s.config.HTTP == httpOff {
		return nil
	}
	listener, err := listen("--http", s.config.HTTP)
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", s.serveHealth)
	const timeout = 10 * time.Second
	web := &http.Server{Handler: routes, ReadTimeout: timeout, WriteTimeout: timeout}
	go func() {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.config.Log.Error().Err(err).Msg("the HTTP port has stopped")
		}
	}()
	s.onClose(web.Close)
	return nil
}

func (s *Server) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if !s.ready.Load() {
		http.Error(w, "not ready", http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}
