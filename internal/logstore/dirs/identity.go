package dirs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

const (
	identityFile = "meta.properties"

	// formatKey is the version of everything in a directory. Apache Kafka does
	// not write it, which is how its directories are told from ours.
	formatKey     = "highwater.format.version"
	formatVersion = "1"
)

// identity is the contents of meta.properties.
type identity struct {
	id        kafka.UUID
	nodeID    int32
	clusterID string // empty until the node has joined a cluster
}

func (i identity) encode() []byte {
	text := fmt.Appendf(nil, "version=1\n%s=%s\nnode.id=%d\ndirectory.id=%s\n", formatKey, formatVersion, i.nodeID, i.id)
	if i.clusterID != "" {
		text = fmt.Appendf(text, "cluster.id=%s\n", strings.ReplaceAll(i.clusterID, `\`, `\\`))
	}
	return text
}

func damagedIdentity(format string, args ...any) error {
	return fmt.Errorf("has a damaged %s (%w); restore that file from a backup or, "+
		"if other nodes hold all that is in the directory, empty it", identityFile, fmt.Errorf(format, args...))
}

// parseIdentity's errors complete a sentence that starts with the directory.
func parseIdentity(data []byte) (identity, error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes(data)
	if err != nil {
		return identity{}, damagedIdentity("%w", err)
	}
	values := parsed.Map()
	switch format := values[formatKey]; {
	case format == "" && isKafkas(values):
		return identity{}, fmt.Errorf("belongs to Apache Kafka (its %s has no %s); choose an empty one", identityFile, formatKey)
	case format == "":
		return identity{}, damagedIdentity("%s is missing", formatKey)
	case format != formatVersion:
		return identity{}, fmt.Errorf("has format version %q in its %s, and this release reads only version %s", format, identityFile, formatVersion)
	}
	nodeID, err := strconv.ParseInt(values["node.id"], 10, 32)
	if err != nil {
		return identity{}, damagedIdentity("node.id is %q", values["node.id"])
	}
	id, err := kafka.ParseUUID(values["directory.id"])
	if err != nil || id.IsZero() {
		return identity{}, damagedIdentity("directory.id is %q", values["directory.id"])
	}
	return identity{id: id, nodeID: int32(nodeID), clusterID: values["cluster.id"]}, nil
}

// isKafkas tells Apache Kafka's file from one of ours that is cut short, or
// whose format key is garbled.
func isKafkas(values map[string]string) bool {
	for key := range values {
		if !slices.Contains([]string{"version", "node.id", "broker.id", "directory.id", "cluster.id"}, key) {
			return false
		}
	}
	return values["version"] != "" && len(values) > 1
}

// ClusterID returns the stored cluster id, or "" if there is none yet.
func (m *Manager) ClusterID() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.clusterID
}

// SetClusterID durably records the cluster in each directory that names none.
// If any names another, it changes nothing.
func (m *Manager) SetClusterID(id string) error {
	if id == "" || id != strings.TrimSpace(id) || strings.ContainsAny(id, "\r\n") {
		return fmt.Errorf("%q cannot be a cluster id", id)
	}
	m.lifecycle.Lock()
	defer m.lifecycle.Unlock()
	if m.closing.Err() != nil {
		return ErrNotOpen
	}
	for _, d := range m.all {
		if err := d.checkCluster(id); err != nil {
			return err
		}
	}
	for _, d := range m.all {
		if d.identity.clusterID == id || m.failure(d) != nil {
			continue
		}
		joined := identity{id: d.identity.id, nodeID: d.identity.nodeID, clusterID: id}
		if err := vfs.ReplaceFile(m.fs, d.join(identityFile), joined.encode()); err != nil {
			if err := m.survive(d, err); err != nil {
				return err
			}
			continue
		}
		d.identity.clusterID = id
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clusterID = id
	return nil
}

// DirectoryIDs returns the ids of the log directories, in the order of
// Settings.LogDirs. A directory that was emptied or replaced has a new one,
// and one that has failed has kafka.LostDirectory.
func (m *Manager) DirectoryIDs() []kafka.UUID {
	ids := make([]kafka.UUID, len(m.logDirs))
	for i, d := range m.logDirs {
		if ids[i] = d.identity.id; m.failure(d) != nil {
			ids[i] = kafka.LostDirectory
		}
	}
	return ids
}
