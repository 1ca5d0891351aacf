package console

import (
	"net/http"
	"net/http/pprof"
)

// profiles serves Go's profiles. The command line is not among them, since an
// --override may hold a secret.
func profiles() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("/debug/pprof/", pprof.Index)
	routes.HandleFunc("/debug/pprof/profile", pprof.Profile)
	routes.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return routes
}
