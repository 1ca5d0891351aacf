package cluster

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"highwater/internal/record/recordtest"
	"highwater/internal/vfs"
)

// Dir returns the partition's directory on each of its replicas.
func (t *Topic) Dir() string { return path.Join(DataDir, t.Name+"-0") }

// Stored returns the values in a replica's files, committed or not.
func (t *Topic) Stored(broker int32) []string { return recordtest.Values(t.logBytes(broker)) }

// AwaitStored waits until a replica's files hold exactly these values.
func (t *Topic) AwaitStored(broker int32, values ...string) {
	t.c.t.Helper()
	t.c.Await(fmt.Sprintf("broker %d to store %.40q", broker, values), func() bool { return slices.Equal(t.Stored(broker), values) })
}

func (t *Topic) logBytes(broker int32) (data []byte) {
	disk := t.c.nodes[broker].Disk.Clone()
	entries, _ := disk.List(t.Dir()) // No directory is no bytes.
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name, ".log") {
			segment, err := vfs.ReadFile(disk, path.Join(t.Dir(), entry.Name))
			t.c.must(err)
			data = append(data, segment...)
		}
	}
	return data
}
