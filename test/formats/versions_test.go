package formats

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"highwater/internal/format"
	"highwater/test/memnet"
)

// withNewerTrailer takes a snapshot that has a trailer.
func withNewerTrailer(snapshot []byte) []byte {
	const checksumAt, countAt, entriesAt, entryBytes = 2, 6, 10, 46
	snapshot[entriesAt+entryBytes*binary.BigEndian.Uint32(snapshot[countAt:])] = 1
	binary.BigEndian.PutUint32(snapshot[checksumAt:], crc32.Checksum(snapshot[countAt:], crc32.MakeTable(crc32.Castagnoli)))
	return snapshot
}

func TestAFileOfAnUnknownVersionStopsTheNodeAndStaysAsItIs(t *testing.T) {
	resealed := func([]byte) []byte { return format.Seal(99, "anything") }
	for name, newer := range map[string]func([]byte) []byte{
		"meta.properties":                          func(old []byte) []byte { return bytes.Replace(old, []byte("level=1"), []byte("level=99"), 1) },
		"highwater-log-start-checksums":            resealed,
		"prices-0/highwater-purged-offset":         resealed,
		"payments-0/00000000000000000005.snapshot": withNewerTrailer,
	} {
		dir := copyOf(t, firstRelease, time.Now(), nil)
		path := filepath.Join(dir, name)
		data, err := os.ReadFile(path)
		must(t, err)
		data = newer(data)
		must(t, os.WriteFile(path, data, 0o644))

		synctest.Test(t, func(t *testing.T) {
			n, err := start(t, dir, memnet.New().Host("node1"), zap.NewNop())
			if err == nil {
				select {
				case err = <-n.Failed():
				case <-time.After(time.Minute):
				}
				_ = n.Stop() // It may repeat the failure.
			}
			if err == nil || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), "this release") {
				t.Errorf("with a newer %s, the start ended with %v", name, err)
			}
		})
		if after, err := os.ReadFile(path); err != nil || !bytes.Equal(after, data) {
			t.Errorf("%s became %q: %v", name, after, err)
		}
	}
}
