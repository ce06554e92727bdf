package server

import (
	"context"
	"errors"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"

	"github.com/freshetdb/freshet/server/status"
	"github.com/freshetdb/freshet/sql/catalog"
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
	page := &status.Page{Engine: s.engine, Clock: s.config.Clock, Started: s.config.Clock.Now(), MaxConnections: s.config.MaxConnections}
	var sampler sync.WaitGroup
	sampler.Go(func() { page.Sample(s.closing) })
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", s.serveHealth)
	routes.Handle("GET /metrics", s.forMonitors(s.metricsHandler()))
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

// forMonitors puts a page behind the login.
func (s *Server) forMonitors(page http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.requests.TryRLock() {
			http.Error(w, "the server is shutting down", http.StatusServiceUnavailable)
			return
		}
		defer s.requests.RUnlock()
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch inForce := passwordsInForce(s.engine.Catalog()); {
		case s.config.RequireTLS && !cameByTLS(r):
			http.Error(w, "this server has --require-tls: use https", http.StatusForbidden)
		case !inForce && !isLocal(r):
			http.Error(w, "until FRESHET_PASSWORD is set, this page is only for localhost", http.StatusForbidden)
		case inForce && !s.isMonitor(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="Freshet", charset="UTF-8"`)
			http.Error(w, "log in as a superuser or a member of pg_monitor", http.StatusUnauthorized)
		default:
			page.ServeHTTP(w, r)
		}
	})
}

// isLocal looks at Host too, because a web page can have its own name resolve to loopback.
func isLocal(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	address, _ := netip.ParseAddr(host)
	return isLoopback(r.RemoteAddr) && (strings.EqualFold(host, "localhost") || address.Unmap().IsLoopback())
}

// isMonitor takes as long for any other role, whose password it does not look at.
func (s *Server) isMonitor(r *http.Request) bool {
	user, password, given := r.BasicAuth()
	cat := s.engine.Catalog()
	role := cat.RoleNamed(user)
	if role != nil && (!role.Login || !cat.IsMember(role.ID, catalog.Monitor)) {
		role = nil
	}
	return given && s.verifierOf(user, role).Matches(password)
}
