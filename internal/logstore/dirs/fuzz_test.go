package dirs

import (
	"maps"
	"testing"

	"highwater/internal/kafka"
)

// FuzzDirectoryFiles gives each input to the readers of checkpoints,
// meta.properties, the clean mark and the names of logs.
func FuzzDirectoryFiles(f *testing.F) {
	f.Add(offsets{{Topic: "t", Partition: 1}: 42, {Topic: "a-b"}: 0}.encode())
	f.Add(identity{id: kafka.UUID{1}, nodeID: 2, level: 1, clusterID: "cluster"}.encode())
	f.Add([]byte(`{"version":0,"brokerEpoch":7,"onlyDirectories":["AQAAAAAAAAAAAAAAAAAAAA"],"checkpointChecksums":{"a":1}}`))
	f.Add([]byte("a-b-12"))
	f.Add([]byte("t-0.01000000000000000000000000000000-future"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if parsed, err := parseOffsets(data); err == nil {
			if again, err := parseOffsets(parsed.encode()); err != nil || !maps.Equal(again, parsed) {
				t.Errorf("the checkpoint %v came back as %v: %v", parsed, again, err)
			}
		}
		if parsed, err := parseIdentity(data); err == nil && parsed.id.IsZero() {
			t.Error("a directory has no id")
		}
		if mark, err := parseCleanMark(data); mark.present != (err == nil) {
			t.Errorf("the mark is %+v, with the error %v", mark, err)
		}
		if tp, ok := parseLogName(string(data)); ok && tp.String() != string(data) {
			t.Errorf("%q is taken for the log %s", data, tp)
		}
		parseTaggedName(string(data), "-future")
	})
}
