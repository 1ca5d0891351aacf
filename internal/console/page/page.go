// Package page serves the status page: a few embedded files, and the JSON that
// they show. No reply grows with the number of partitions or groups. The cluster
// is asked only while someone looks, and once for all who do.
//
// Only "/" is promised. What lies below /page/ changes with the files that use it.
package page

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"sync"

	"highwater/internal/inspect"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/quorum"
)

//go:embed assets
var embedded embed.FS

// policy allows our own files and nothing else, and no markup made from strings.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Node is the node that serves the page. No method blocks.
type Node interface {
	Image() *metadata.Image
	Quorum() quorum.Status
	Ready() error
}

// Settings say who serves the page, and how it reaches brokers.
type Settings struct {
	NodeID             int32
	Broker, Controller bool // its roles
	// Listener is the brokers' listener to use. If none has it, as a dedicated
	// controller cannot know, one that they do have is used.
	Listener string
	Dial     peer.Dialer
}

// Page is an http.Handler. It has no goroutine or connection while nobody looks.
type Page struct {
	Settings
	node   Node
	routes *http.ServeMux

	cancel     context.CancelFunc
	gatherers  sync.WaitGroup
	snapshots  *shared[*snapshot]
	partitions *shared[explained]
	histories  histories
}

// New returns the page of a node.
func New(settings Settings, node Node) *Page {
	ctx, cancel := context.WithCancel(context.Background())
	p := &Page{Settings: settings, node: node, routes: http.NewServeMux(), cancel: cancel, histories: histories{}}
	p.snapshots, p.partitions = newShared[*snapshot](ctx, &p.gatherers), newShared[explained](ctx, &p.gatherers)

	assets, _ := fs.Sub(embedded, "assets") // Fails only for a malformed name.
	files := http.FileServerFS(assets)
	p.routes.Handle("GET /{$}", files)
	p.routes.Handle("GET /page/{file}", http.StripPrefix("/page", files))
	p.routes.Handle("GET /page/data/overview", p.serve(p.overview))
	p.routes.Handle("GET /page/data/topic", p.serve(p.topic))
	p.routes.Handle("GET /page/data/partition", p.serve(p.partition))
	p.routes.Handle("GET /page/data/group", p.serve(p.group))
	return p
}

// Close ends any gathering. Call it when no request is being served any more.
func (p *Page) Close() {
	p.cancel()
	p.gatherers.Wait()
}

func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	p.routes.ServeHTTP(w, r)
}

// reply is what every view has in common.
type reply struct {
	ClusterID  string                   `json:"cluster_id"`
	Node       int32                    `json:"node"`
	NotReady   string                   `json:"not_ready,omitempty"`
	AgeSeconds float64                  `json:"age_seconds"`
	Problems   map[inspect.Severity]int `json:"problems"`
	View       any                      `json:"view,omitempty"`
	Error      string                   `json:"error,omitempty"` // in place of View
}

// refusal is an error with an HTTP status.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func (p *Page) serve(view func(*http.Request, *snapshot) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s, age, err := p.snapshots.get(r.Context(), "", p.gather)
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		out := reply{ClusterID: s.ClusterID, Node: p.NodeID, AgeSeconds: age.Seconds(), Problems: map[inspect.Severity]int{}}
		for _, problem := range s.Problems {
			out.Problems[problem.Severity]++
		}
		if err := p.node.Ready(); err != nil {
			out.NotReady = err.Error()
		}
		w.Header().Set("Content-Type", "application/json")
		if out.View, err = view(r, s); err != nil {
			failure := refusal{status: http.StatusServiceUnavailable}
			errors.As(err, &failure)
			out.View, out.Error = nil, err.Error()
			w.WriteHeader(failure.status)
		}
		_ = json.NewEncoder(w).Encode(out) // It fails only if the viewer has left.
	}
}
