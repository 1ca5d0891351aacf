package dirs_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"highwater/internal/kafka"
	"highwater/internal/vfs/memfs"
)

func TestSyncedRecordsOutliveTheLossOfEveryFileBesideThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := memfs.New()
		log := create(t, start(t, disk, "/a"), orders, firstID)
		add(t, log, "x")
		must(t, log.Sync())
		survivor := disk.Clone() // Before any checkpoint.
		must(t, errors.Join(
			survivor.Remove(filepath.Join(log.Path(), "partition.metadata")),
			survivor.Remove(filepath.Join(log.Path(), "leader-epoch-checkpoint")),
		))
		must(t, start(t, survivor, "/a").Close(kafka.NoBrokerEpoch))
		kept := pathsEndingIn(t, survivor, ".log")
		if !slices.ContainsFunc(kept, func(path string) bool { return strings.Contains(path, "-stray/") }) {
			t.Fatalf("the records were not set aside; the segments are %v", kept)
		}
	})
}
