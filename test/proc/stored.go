package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Codecs names the compression codecs, in the order of their numbers in a batch.
var Codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

// DirsHolding returns the log directories with a replica of the partition. One
// that is still being moved there does not count.
func (n *Node) DirsHolding(topic string, partition int32) []string {
	return slices.DeleteFunc(n.LogDirs(), func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, fmt.Sprintf("%s-%d", topic, partition)))
		return err != nil
	})
}

// PartitionFiles returns a replica's files that end in suffix, oldest first.
// Finding none is an error.
func (n *Node) PartitionFiles(topic string, partition int32, suffix string) ([]string, error) {
	dirs := n.DirsHolding(topic, partition)
	if len(dirs) != 1 {
		return nil, fmt.Errorf("node %d holds %s-%d in %v, want one directory", n.ID, topic, partition, dirs)
	}
	pattern := filepath.Join(dirs[0], fmt.Sprintf("%s-%d", topic, partition), "*"+suffix)
	files, err := filepath.Glob(pattern)
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("no file matches %s", pattern)
	}
	return files, err
}

// LogBytes returns a replica's segments, joined.
func (n *Node) LogBytes(topic string, partition int32) ([]byte, error) {
	segments, err := n.PartitionFiles(topic, partition, ".log")
	if err != nil {
		return nil, err
	}
	var log []byte
	for _, segment := range segments {
		data, err := os.ReadFile(segment)
		if err != nil {
			return nil, err
		}
		log = append(log, data...)
	}
	return log, nil
}

// StoredCodecs returns the codecs of a replica's batches, each once, in order of
// appearance. It shares no code with the broker.
func (n *Node) StoredCodecs(topic string, partition int32) ([]string, error) {
	const lengthPrefixBytes, codecMask = 12, 0b111
	log, err := n.LogBytes(topic, partition)
	if err != nil {
		return nil, err
	}
	var codecs []string
	for len(log) > 0 {
		var batch kmsg.RecordBatch
		if err := batch.ReadFrom(log); err != nil {
			return nil, fmt.Errorf("%d bytes before the end of %s-%d: %w", len(log), topic, partition, err)
		}
		if codec := Codecs[batch.Attributes&codecMask]; !slices.Contains(codecs, codec) {
			codecs = append(codecs, codec)
		}
		log = log[lengthPrefixBytes+batch.Length:]
	}
	return codecs, nil
}

// DirectoryID returns the id in the meta.properties of the node's first log directory.
func (n *Node) DirectoryID() (string, error) {
	path := filepath.Join(n.LogDir(), "meta.properties")
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if id, found := strings.CutPrefix(line, "directory.id="); found {
			return strings.TrimSpace(id), nil
		}
	}
	return "", fmt.Errorf("%s has no directory.id", path)
}
