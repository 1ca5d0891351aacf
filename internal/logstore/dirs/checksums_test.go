package dirs_test

import (
	"strings"
	"testing"

	"highwater/internal/kafka"
	"highwater/internal/vfs/memfs"
)

// flips yields a copy of disk for each bit of a file, with that bit flipped.
func flips(t *testing.T, disk *memfs.FS, path string) func(func(*memfs.FS) bool) {
	whole := files(t, disk, "/a")[path]
	if whole == "" {
		t.Fatalf("there is no %s", path)
	}
	return func(yield func(*memfs.FS) bool) {
		for bit := range 8 * len(whole) {
			damaged, data := disk.Clone(), []byte(whole)
			data[bit/8] ^= 1 << (bit % 8)
			put(t, damaged, path, string(data))
			if !yield(damaged) {
				return
			}
		}
	}
}

func TestNoFlippedBitInACheckpointOrTheCleanMarkCostsARecord(t *testing.T) {
	for _, path := range []string{highWatermarkFile, recoveryPointFile, logStartFile, cleanMarkFile, "/a/highwater-log-start-checksums"} {
		for disk := range flips(t, stopped(t, "/a"), path) {
			m := start(t, disk, "/a")
			if log := m.Log(orders); !strings.HasSuffix(letters(t, log), "bc") || log.Bounds().End.Offset != 3 {
				t.Fatalf("with a flip in %s, the log holds %q within %+v", path, letters(t, log), log.Bounds())
			}
			if path == recoveryPointFile {
				equal(t, "clean epoch", m.CleanEpoch(), kafka.NoBrokerEpoch)
			}
		}
	}
}

func TestAWrongLogStartEmptiesNoLogAfterACrash(t *testing.T) {
	crashed := stopped(t, "/a")
	must(t, crashed.Remove(cleanMarkFile))
	equal(t, "records under the true start", letters(t, start(t, crashed.Clone(), "/a").Log(orders)), "bc")
	for disk := range flips(t, crashed, logStartFile) {
		equal(t, "records", letters(t, start(t, disk, "/a").Log(orders)), "abc")
		equal(t, "the rebuilt file", files(t, disk, "/a")[logStartFile], "0\n0\n")
	}
}

func TestADamagedIdentityNamesTheFileAndTheRemedy(t *testing.T) {
	const path = "/a/meta.properties"
	disk := stopped(t, "/a")
	whole := files(t, disk, "/a")[path]
	for _, text := range []string{
		"", "\x00\x00\x00\x00", whole[:10], whole[:20], whole[:50], whole[:70], strings.Replace(whole, "highwater", "highwaver", 1),
	} {
		put(t, disk, path, text)
		expectRefusal(t, disk, "/", settings("/a"), "/a has a damaged meta.properties", "restore that file")
	}
}
