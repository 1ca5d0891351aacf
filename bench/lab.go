package main

import (
	"errors"
	"os"

	"highwater/test/proc"
)

// lab is what all rows share.
type lab struct {
	binary string
	pair   *pair // nil unless the row has a setting
}

const (
	mib = 1 << 20
	gib = 1 << 30
)

// newCluster configures a cluster of ours in a new directory, and starts nothing.
func (l lab) newCluster(layout proc.Layout) (cluster *proc.Cluster, remove func(), err error) {
	dir, err := os.MkdirTemp("", "highwater-bench-")
	if err != nil {
		return nil, nil, err
	}
	if cluster, err = proc.New(l.binary, dir, layout); err != nil {
		return nil, nil, errors.Join(err, os.RemoveAll(dir))
	}
	return cluster, func() { cluster.Close(); _ = os.RemoveAll(dir) }, nil
}
