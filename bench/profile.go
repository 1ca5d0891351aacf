package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync"

	"highwater/test/proc"
)

const (
	profileSetting = "highwater.http.pprof.enable"
	profileSeconds = 2
)

// profileDir, if set, receives CPU profiles of our nodes.
var profileDir string

// profile saves short profiles of each node that offers them, back to back, so
// that a node's end costs only the last. pprof adds up the files that it is given.
func profile(nodes []*proc.Node) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var profilers sync.WaitGroup
	for _, n := range nodes {
		if n.Settings[profileSetting] == "" {
			continue
		}
		profilers.Go(func() {
			for ctx.Err() == nil {
				if err := proc.Await(func() error { return saveProfile(ctx, n) }); err != nil {
					fmt.Fprintf(os.Stderr, "  no longer profiling node %d: %v\n", n.ID, err)
					return
				}
			}
		})
	}
	return func() {
		cancel()
		profilers.Wait()
	}
}

func saveProfile(ctx context.Context, n *proc.Node) error {
	if ctx.Err() != nil {
		return nil
	}
	status, body, err := n.Get(fmt.Sprint("/debug/pprof/profile?seconds=", profileSeconds))
	if err != nil {
		return err
	}
	if status != http.StatusOK {
		return fmt.Errorf("status %d: %s", status, body)
	}
	file, err := os.CreateTemp(profileDir, fmt.Sprintf("node%d-*.pprof", n.ID))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(body)
	return err
}
