package secure_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"highwater/internal/auth/login"
	"highwater/test/cluster"
)

const (
	withHTTP     = "highwater.http.address=:9404"
	httpPassword = "http-s3cret"
	// complaint is what a node logs when it and another turn each other down.
	complaint = "cannot secure a connection to another node"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// get asks a node's HTTP address, with the password.
func get(t *testing.T, c *cluster.Cluster, node int32, path string) (status int, body string) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return c.DialWith(ctx, new(login.Client), address)
		},
	}}
	reply, err := client.Get("http://admin:" + httpPassword + "@" + cluster.Host(node) + ":9404" + path)
	must(t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	must(t, err)
	return reply.StatusCode, string(text)
}

// logged reports whether one line of the nodes' logs has all the texts.
func logged(c *cluster.Cluster, texts ...string) bool {
	for line := range strings.Lines(c.Journal()) {
		found := 0
		for _, text := range texts {
			if strings.Contains(line, text) {
				found++
			}
		}
		if found == len(texts) {
			return true
		}
	}
	return false
}

func awaitLogged(c *cluster.Cluster, texts ...string) {
	c.Await("a line with "+strings.Join(texts, " and "), func() bool { return logged(c, texts...) })
}
