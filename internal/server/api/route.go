package api

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/server"
)

func (r *Router) audienceOf(l *server.Listener) (a audience) {
	isBroker := r.Replicas != nil
	if l.Clients && isBroker {
		a |= clients
	}
	if l.Controller && r.Controller != nil {
		a |= admins | toController
	}
	if l.Nodes {
		a |= toNode
	}
	if l.Nodes && isBroker {
		a |= toBroker
	}
	return a
}

func (r *Router) prepare(w *row) {
	if !w.needs.declared() {
		panic(fmt.Sprintf("API %d does not say what it needs of its caller", w.key))
	}
	route := server.Route{Class: server.Control, FromNode: w.fromNode, Serve: w.serve}
	switch {
	case w.bulk:
		route.Class = server.Bulk
	case w.on&(clients|admins) == 0:
		route.Class = server.Internal
	}
	if route.Class != server.Internal {
		route.Serve = r.throttled(w.serve)
	}
	for version := range w.max + 1 {
		if request := w.key.Request(); request != nil {
			request.SetVersion(version)
			route.Flexible = request.IsFlexible()
		}
		w.routes = append(w.routes, r.weighed(route, w.key, version))
	}
}

// Route implements server.Router. As in Kafka, a request that is not served
// closes the connection, unless it asks which ones are.
func (r *Router) Route(l *server.Listener, key, version int16) (*server.Route, error) {
	row, err := r.find(r.audienceOf(l), key, version)
	switch {
	case err == nil:
		return &row.routes[version], nil
	case row != nil && row.key == kmsg.ApiVersions:
		return row.unsupportedVersionRoute(), nil
	}
	return nil, err
}

// find returns the row beside an error if only the version is wrong.
func (r *Router) find(caller audience, key, version int16) (*row, error) {
	row := r.rows[key]
	switch {
	case row == nil || row.on&caller == 0:
		return nil, fmt.Errorf("API %d (%s) is not served on this listener", key, server.APIName(key))
	case version < row.min || version > row.max:
		return row, fmt.Errorf("%s is served in versions %d to %d, not %d", server.APIName(key), row.min, row.max, version)
	}
	return row, nil
}
