package main

import (
	"os"
	"path/filepath"
)

// postponed lists the directories of clusters with thousands of partitions. They
// hold little, but take so long to remove that they wait until the results are out.
var postponed []string

func removeCluster(dir string) {
	const many = 1000
	if partitions, _ := filepath.Glob(filepath.Join(dir, "*", "*", "*")); len(partitions) > many {
		postponed = append(postponed, dir)
		return
	}
	_ = os.RemoveAll(dir)
}

func removePostponed() {
	for _, dir := range postponed {
		_ = os.RemoveAll(dir)
	}
}
