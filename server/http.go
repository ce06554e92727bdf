package server

import (
	"context"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"

	"github.com/freshetdb/freshet/server/status"
)

const (
	maxHTTPConnections = 256
	maxHTTPHeaderBytes = 10_000
	httpTimeout        = 10 * time.Second
)

func (s *Server) startHTTP() error {
	if s.config.HTTP == httpOff {
		return nil
	}
	listener, err := s.listen("--http", s.config.HTTP)
	if err != nil {
		return err
	}
	s.httpAddr = listener.Addr().String()
	page := &status.Page{
		Engine: s.engine, Pipeline: s.pipeline, Listen: s.Addr(), Clock: s.config.Clock, Started: s.config.Clock.Now(),
		MaxConnections: s.config.MaxConnections,
	}
	var sampler sync.WaitGroup
	sampler.Go(func() { page.Sample(s.closing) })
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", s.serveHealth)
	routes.Handle("GET /metrics", s.forMonitors(s.metricsHandler()))
	routes.Handle("GET "+profilesPath, s.forMonitors(profilesHandler()))
	routes.Handle("GET /{$}", s.forMonitors(page))
	web := &http.Server{
		Handler: routes, ReadTimeout: httpTimeout, WriteTimeout: httpTimeout, MaxHeaderBytes: maxHTTPHeaderBytes,
		ErrorLog: stdlog.New(s.config.Log.With().Stringer(zerolog.LevelFieldName, zerolog.WarnLevel).Logger(), "", 0),
		ConnContext: func(ctx context.Context, socket net.Conn) context.Context {
			return context.WithValue(ctx, webSocketKey{}, socket)
		},
		BaseContext: func(net.Listener) context.Context { return s.closing },
	}
	go func() {
		err := web.Serve(webListener{netutil.LimitListener(listener, maxHTTPConnections), s.certificate})
		if !errors.Is(err, http.ErrServerClosed) {
			s.config.Log.Error().Err(err).Msg("the HTTP port has stopped")
		}
	}()
	s.onClose(func() error {
		sampler.Wait()
		err := web.Close()
		s.requests.Lock() // for good: the store closes next
		return errors.Join(err, listener.Close())
	})
	return nil
}

func (s *Server) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if !s.ready.Load() {
		http.Error(w, "not ready", http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}
