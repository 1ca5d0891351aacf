package dirs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/magiconair/properties"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

const (
	identityFile = "meta.properties"

	// levelKey is the highest format level of anything in a directory. Apache Kafka
	// does not write it, which is how its directories are told from ours.
	levelKey = "highwater.format.level"
)

// identity is the contents of meta.properties.
type identity struct {
	id        kafka.UUID
	nodeID    int32
	level     format.Level
	clusterID string // empty until the node has joined a cluster
}

func (i identity) encode() []byte {
	text := fmt.Appendf(nil, "version=1\n%s=%d\nnode.id=%d\ndirectory.id=%s\n", levelKey, i.level, i.nodeID, i.id)
	if i.clusterID != "" {
		text = fmt.Appendf(text, "cluster.id=%s\n", strings.ReplaceAll(i.clusterID, `\`, `\\`))
	}
	return text
}

func damagedIdentity(why string, args ...any) error {
	return fmt.Errorf("has a damaged %s (%w); restore that file from a backup or, "+
		"if other nodes hold all that is in the directory, empty it", identityFile, fmt.Errorf(why, args...))
}

// parseIdentity's errors complete a sentence that starts with the directory.
func parseIdentity(data []byte) (identity, error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes(data)
	if err != nil {
		return identity{}, damagedIdentity("%w", err)
	}
	values := parsed.Map()
	level, err := strconv.ParseInt(values[levelKey], 10, 16)
	switch {
	case values[levelKey] == "" && isKafkas(values):
		return identity{}, fmt.Errorf("belongs to Apache Kafka (its %s has no %s); choose an empty one", identityFile, levelKey)
	case values[levelKey] == "":
		return identity{}, damagedIdentity("%s is missing", levelKey)
	case err != nil || format.Level(level) < format.First:
		return identity{}, damagedIdentity("%s is %q", levelKey, values[levelKey])
	case format.Level(level) > format.Latest:
		return identity{}, fmt.Errorf("has a %s that %w", identityFile, format.TooNewError{Level: format.Level(level), Known: format.Latest})
	}
	nodeID, err := strconv.ParseInt(values["node.id"], 10, 32)
	if err != nil {
		return identity{}, damagedIdentity("node.id is %q", values["node.id"])
	}
	id, err := kafka.ParseUUID(values["directory.id"])
	if err != nil || id.IsZero() {
		return identity{}, damagedIdentity("directory.id is %q", values["directory.id"])
	}
	return identity{id: id, nodeID: int32(nodeID), level: format.Level(level), clusterID: values["cluster.id"]}, nil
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
		joined := d.identity
		joined.clusterID = id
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
