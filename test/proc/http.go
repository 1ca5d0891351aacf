package proc

import (
	"fmt"
	"io"
	"net/http"
	"strings"
)

// AwaitReady waits until /readyz answers 200.
func (n *Node) AwaitReady() error { return n.AwaitOK("/readyz") }

// AwaitOK waits until an HTTP path answers 200. It fails at once if the node exits.
func (n *Node) AwaitOK(path string) error {
	err := Await(func() error {
		if n.HasExited() {
			return nil
		}
		status, body, err := n.Get(path)
		if err == nil && status != http.StatusOK {
			err = fmt.Errorf("node %d answers %s with %d: %s", n.ID, path, status, body)
		}
		return err
	})
	if n.HasExited() {
		return fmt.Errorf("node %d has ended: %v", n.ID, n.cmd.ProcessState)
	}
	return err
}

// Get asks the node's HTTP address for a path.
func (n *Node) Get(path string) (status int, body string, err error) {
	ctx, cancel := patiently()
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+n.HTTPAddress+path, nil)
	if err != nil {
		return 0, "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// Metric returns the value of a series, named with its labels as /metrics prints
// it. One that is missing counts as zero.
func (n *Node) Metric(series string) (value float64, err error) {
	_, metrics, err := n.Get("/metrics")
	if _, rest, found := strings.Cut(metrics, "\n"+series+" "); found {
		_, err = fmt.Sscan(rest, &value)
	}
	return value, err
}
