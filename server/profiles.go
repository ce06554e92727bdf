package server

import (
	"net/http"
	"net/http/pprof"
)

const profilesPath = "/debug/pprof/"

// profilesHandler serves Go's profiles, for `go tool pprof`.
func profilesHandler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc(profilesPath, pprof.Index)
	routes.HandleFunc(profilesPath+"cmdline", pprof.Cmdline)
	routes.HandleFunc(profilesPath+"profile", pprof.Profile)
	routes.HandleFunc(profilesPath+"trace", pprof.Trace)
	return routes
}
