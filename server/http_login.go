package server

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/freshetdb/freshet/internal/clip"
	"github.com/freshetdb/freshet/sql/catalog"
)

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
		case inForce:
			s.serveAfterLogin(page, w, r)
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

func (s *Server) serveAfterLogin(page http.Handler, w http.ResponseWriter, r *http.Request) {
	admitted, err := s.logInByHTTP(r)
	switch {
	case err != nil:
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusTooManyRequests)
	case !admitted:
		// A challenge would hold up the status page's own refresh behind the browser's dialog.
		if r.Header.Get("X-Requested-With") == "" {
			w.Header().Set("WWW-Authenticate", `Basic realm="Freshet", charset="UTF-8"`)
		}
		http.Error(w, "log in as a superuser or a member of pg_monitor", http.StatusUnauthorized)
	default:
		page.ServeHTTP(w, r)
	}
}

// logInByHTTP holds nothing against a request without a password, as a browser's first is.
func (s *Server) logInByHTTP(r *http.Request) (admitted bool, err error) {
	const maxLoggedName = 63
	user, password, given := r.BasicAuth()
	if !given {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), httpTimeout/2) // leaves time to answer
	defer cancel()
	admitted, err = s.throttle.judge(ctx, r.RemoteAddr, func() bool { return s.isMonitor(user, password) })
	if !admitted {
		s.refusedLogins.Add(1)
		s.config.Log.Info().Str("client", r.RemoteAddr).Str("user", clip.Bytes(user, maxLoggedName)).Err(err).
			Msg("password authentication failed on the HTTP port")
	}
	return admitted, err
}

// isMonitor takes as long for any other role, whose password it does not look at.
func (s *Server) isMonitor(user, password string) bool {
	cat := s.engine.Catalog()
	role := cat.RoleNamed(user)
	if role != nil && (!role.Login || !cat.IsMember(role.ID, catalog.Monitor)) {
		role = nil
	}
	return s.verifierOf(user, role).Matches(password)
}
