package dirs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"highwater/internal/format"
	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/logstore/diskwatch"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs"
	"highwater/internal/watch"
)

// Claim takes the directories for this node, creating those that are missing.
// It inspects all before it changes any file, and refuses in one line if one
// is in use, another node's or cluster's, or Apache Kafka's. One that does not
// work is left offline, unless it holds the metadata or is the last for logs.
func Claim(fsys vfs.FS, s Settings, logger *zap.Logger) (*Manager, error) {
	if s.Defaults == nil {
		s.Defaults = topicconfig.Resolve()
	}
	handles := logstore.NewHandleCache(cmp.Or(s.MaxOpenFiles, DefaultMaxOpenFiles))
	watched := diskwatch.New(fsys, s.Disks, logger)
	m := &Manager{
		watch:      watched,
		fs:         thriftyFS{watched, handles},
		settings:   s,
		logger:     logger,
		handles:    handles,
		lifecycle:  iolock.New(),
		trash:      newQueue[string](),
		casualties: newQueue[*directory](),
		faults:     watch.New(struct{}{}),
		failed:     make(chan error, 1),
		preferred:  map[kafka.TopicPartition]*directory{},
		busy:       map[kafka.TopicPartition]chan struct{}{},
	}
	if err := m.claim(); err != nil {
		m.unlock()
		return nil, err
	}
	m.cleanEpoch = m.findCleanEpoch()
	m.closing, m.stop = context.WithCancel(context.Background())
	return m, nil
}

func (m *Manager) claim() error {
	if err := m.plan(); err != nil {
		return err
	}
	for _, d := range m.all {
		err := m.inspect(d)
		if err == nil {
			err = m.dropAlteredCheckpoints(d)
		}
		if err := m.tolerate(d, err); err != nil {
			return err
		}
	}
	if err := m.compare(); err != nil {
		return err
	}
	for _, d := range m.all {
		if d.failure != nil {
			continue
		}
		if err := m.tolerate(d, m.prepare(d)); err != nil {
			return err
		}
	}
	return nil
}

// tolerate returns err, unless the node can start with d offline.
func (m *Manager) tolerate(d *directory, err error) error {
	if _, broken := errors.AsType[brokenError](err); !broken || logstore.OutOfDescriptors(err) {
		return err
	}
	d.found, d.foundFutures, d.trash = nil, nil, nil
	if _ = m.fail(d, err); m.fatal != nil {
		return err
	}
	return nil
}

// plan turns the settings into directories.
func (m *Manager) plan() error {
	for _, path := range m.settings.LogDirs {
		if m.planned(path) != nil {
			return fmt.Errorf("log.dirs names %s twice", path)
		}
		d := m.newDirectory(filepath.Clean(path))
		d.holdsLogs = true
		m.all = append(m.all, d)
	}
	m.logDirs = slices.Clip(m.all)

	switch path := m.settings.MetadataDir; {
	case path == "" && len(m.all) == 0:
		return errors.New("neither log.dirs nor metadata.log.dir names a directory")
	case path == "":
		m.all[0].holdsRaft = true
	default:
		if m.planned(path) == nil {
			m.all = append(m.all, m.newDirectory(filepath.Clean(path)))
		}
		m.planned(path).holdsRaft = true
	}
	return nil
}

func (m *Manager) planned(path string) *directory {
	absolute := func(path string) string {
		full, _ := filepath.Abs(path) // Without a working directory, the path as given will do.
		return cmp.Or(full, path)
	}
	for _, d := range m.all {
		if absolute(d.path) == absolute(path) {
			return d
		}
	}
	return nil
}

// compare checks that the directories belong together.
func (m *Manager) compare() error {
	ids := map[kafka.UUID]*directory{}
	homes := map[kafka.TopicPartition]*directory{}
	for _, d := range m.all {
		if err := d.checkCluster(cmp.Or(m.settings.ClusterID, m.clusterID)); err != nil {
			return err
		}
		m.clusterID = cmp.Or(m.clusterID, d.identity.clusterID)

		if twin := ids[d.identity.id]; twin != nil && !d.identity.id.IsZero() {
			return d.refuse("is a copy of %s: both have directory.id %s", twin.path, d.identity.id)
		}
		ids[d.identity.id] = d

		if !d.holdsLogs {
			continue
		}
		for _, tp := range d.found {
			if other := homes[tp]; other != nil && !m.areNamesakes(tp, d, other) {
				return d.refuse("holds partition %s, and so does %s; move one copy away", tp, other.path)
			}
			homes[tp] = d
		}
	}
	return nil
}

func (d *directory) checkCluster(id string) error {
	if stored := d.identity.clusterID; stored != "" && id != "" && stored != id {
		return d.refuse("belongs to cluster %s, not to cluster %s, by its %s", stored, id, identityFile)
	}
	return nil
}

// prepare makes d exist, and be this node's.
func (m *Manager) prepare(d *directory) error {
	if d.identity.id.IsZero() {
		if err := m.makeDurably(d.path); err != nil {
			return d.broken("cannot be created by uid %d: %w", os.Geteuid(), err)
		}
	}
	if d.lock == nil { // It is new, but another process may have been quicker.
		if err := m.inspect(d); err != nil {
			return err
		}
	}
	if err := m.furnish(d); err != nil {
		return d.broken("cannot be written by uid %d: %w", os.Geteuid(), err)
	}
	return nil
}

// makeDurably also covers a directory that someone made just before us and did
// not sync, unless its parent is closed to us.
func (m *Manager) makeDurably(dir string) error {
	if _, err := m.fs.Stat(dir); err != nil {
		return vfs.EnsureDir(m.fs, dir)
	}
	if parent := filepath.Dir(dir); m.fs.CheckWritable(parent) == nil {
		if err := m.fs.SyncDir(parent); !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

func (m *Manager) furnish(d *directory) error {
	if d.identity.id.IsZero() {
		d.fresh = true
		d.identity = identity{nodeID: m.settings.NodeID, id: kafka.NewUUID(), level: format.First, clusterID: m.clusterID}
		if err := vfs.SwapFile(m.fs, d.join(identityFile), d.identity.encode()); err != nil {
			return err
		}
	}
	if d.holdsRaft {
		if err := m.fs.MkdirAll(d.join(RaftDirName)); err != nil {
			return err
		}
	}
	// Needed even if we wrote nothing: a killed process may have left changes
	// unsynced, and we are about to rely on what we read.
	return m.fs.SyncDir(d.path)
}

func (m *Manager) unlock() {
	for _, d := range m.all {
		if d.lock != nil {
			_ = d.lock.Close() // Nothing was written through it.
		}
	}
}
