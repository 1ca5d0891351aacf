package console

import (
	"net/http"
	"net/http/pprof"
)

// ServeProfiles adds Go's profiles under /debug/pprof/. The command line is not
// among them, since an --override may hold a secret.
func (s *Server) ServeProfiles() {
	routes := s.http.Handler.(*http.ServeMux)
	routes.HandleFunc("GET /debug/pprof/", pprof.Index)
	routes.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
}
