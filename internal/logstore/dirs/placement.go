package dirs

import (
	"cmp"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// maxPreferences bounds the logs that do not exist yet and have a place waiting.
const maxPreferences = 10_000

// Home returns the directory that holds a partition's log.
func (m *Manager) Home(tp kafka.TopicPartition) (path string, ok bool) {
	if d, _ := m.find(tp); d != nil {
		return d.path, true
	}
	return "", false
}

// HomeID is Home, for the directory's id.
func (m *Manager) HomeID(tp kafka.TopicPartition) (id kafka.UUID, ok bool) {
	if d, _ := m.find(tp); d != nil {
		return d.identity.id, true
	}
	return kafka.UUID{}, false
}

// CheckDir returns a log directory's path as Home spells it. It fails with
// LOG_DIR_NOT_FOUND or, for a failed directory, KAFKA_STORAGE_ERROR.
func (m *Manager) CheckDir(path string) (canonical string, err error) {
	d, err := m.working(path)
	if err != nil {
		return "", err
	}
	return d.path, nil
}

func (m *Manager) working(path string) (*directory, error) {
	d := m.planned(path)
	if path == "" || d == nil || !d.holdsLogs {
		return nil, kafka.Errorf(kerr.LogDirNotFound, "%q is not among this broker's log directories", path)
	}
	return d, m.failure(d)
}

// Prefer says where Create should put a log, if that directory works then. Too
// many wishes displace earlier ones.
func (m *Manager) Prefer(tp kafka.TopicPartition, dir string) {
	d, err := m.working(dir)
	if err != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.preferred[tp] = d
	for other := range m.preferred {
		if len(m.preferred) <= maxPreferences {
			break
		}
		if other != tp {
			delete(m.preferred, other)
		}
	}
}

// reservePlace chooses a new log's directory, among those that work: one with
// room that answers, if there is any.
func (m *Manager) reservePlace(tp kafka.TopicPartition) (*directory, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fatal != nil {
		return nil, m.fatal
	}
	var best *directory
	for _, d := range m.logDirs {
		if d.failure == nil && (best == nil || cmp.Or(d.unfitness()-best.unfitness(), d.load()-best.load()) < 0) {
			best = d
		}
	}
	if wish := m.preferred[tp]; wish != nil && wish.failure == nil && wish.unfitness() <= best.unfitness() {
		best = wish
	}
	if best == nil {
		return nil, kafka.Errorf(kerr.KafkaStorageError, "this node has no log directory")
	}
	// An empty log takes little, and may be a coordinator's.
	if err := best.checkRoom(logstore.ForCoordination); err != nil {
		return nil, err
	}
	delete(m.preferred, tp)
	best.creating++
	return best, nil
}

// load needs Manager.mu.
func (d *directory) load() int { return len(d.logs) + len(d.futures) + d.creating }
