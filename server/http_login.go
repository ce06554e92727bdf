package server

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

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
