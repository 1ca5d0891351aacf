package dirs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.uber.org/zap"

	"highwater/internal/vfs"
)

// inspect locks d and reads what it holds, if it exists. It changes nothing.
func (m *Manager) inspect(d *directory) error {
	nearest, err := nearestExisting(m.fs, d.path)
	if err == nil && nearest == d.path {
		// First, because another's directory stops the start even if it is closed to us.
		if err := m.inspectExisting(d); err != nil {
			return err
		}
	}
	if err == nil {
		err = m.fs.CheckWritable(nearest)
	}
	if err != nil {
		return d.broken("cannot be written by uid %d: %w", os.Geteuid(), err)
	}
	return nil
}

func (m *Manager) inspectExisting(d *directory) (err error) {
	if d.lock, err = m.fs.Lock(d.path); errors.Is(err, vfs.ErrLocked) {
		return d.refuse("is in use: %w", vfs.ErrLocked)
	} else if err != nil {
		return d.broken("cannot be locked by uid %d: %w", os.Geteuid(), err)
	}
	if err := m.inspectEntries(d); err != nil {
		return err
	}
	if err := m.inspectIdentity(d); err != nil || !d.holdsLogs {
		return err
	}
	if err := m.readState(d); err != nil {
		return d.broken("cannot be read: %w", err)
	}
	return nil
}

// nearestExisting returns dir or the closest of its parents that exists.
func nearestExisting(fsys vfs.FS, dir string) (string, error) {
	entry, err := fsys.Stat(dir)
	switch parent := filepath.Dir(dir); {
	case errors.Is(err, fs.ErrNotExist) && parent != dir:
		return nearestExisting(fsys, parent)
	case err == nil && !entry.IsDir:
		return "", fmt.Errorf("%s is not a directory", dir)
	}
	return dir, err
}

func (m *Manager) inspectEntries(d *directory) error {
	entries, err := m.fs.List(d.path)
	if err != nil {
		return d.broken("cannot be read: %w", err)
	}
	for _, entry := range entries {
		tp, isLog := parseLogName(entry.Name)
		switch {
		case !entry.IsDir:
		case tp == kafkaMetadataLog:
			return d.refuse("belongs to Apache Kafka (it holds %s); choose an empty one", tp)
		case entry.Name == RaftDirName && !d.holdsRaft:
			return d.refuse("holds %s, but is not the metadata directory; set metadata.log.dir to it", RaftDirName)
		case isLog:
			d.found = append(d.found, tp)
		case isTaggedName(entry.Name, futureSuffix):
			d.foundFutures = append(d.foundFutures, entry.Name)
		case isTaggedName(entry.Name, deleteSuffix):
			d.trash = append(d.trash, d.join(entry.Name))
		case strings.HasSuffix(entry.Name, straySuffix):
			m.logger.Warn("a log that was set aside still takes up space", zap.String("path", d.join(entry.Name)))
		}
	}
	return nil
}

func (m *Manager) inspectIdentity(d *directory) error {
	data, err := vfs.ReadFile(m.fs, d.join(identityFile))
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(d.found)+len(d.foundFutures)+len(d.trash) > 0:
		return d.refuse("holds logs but no %s, so they are not known to be this node's", identityFile)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return d.broken("cannot be used by uid %d: %w", os.Geteuid(), err)
	}
	if d.identity, err = parseIdentity(data); err != nil {
		return d.refuse("%w", err)
	}
	if d.identity.nodeID != m.settings.NodeID {
		return d.refuse("belongs to node %d, but node.id is %d", d.identity.nodeID, m.settings.NodeID)
	}
	return nil
}

// readState reads the checkpoints and the clean mark. A damaged one counts as
// absent, which costs a longer recovery or a lower offset, and never a record.
func (m *Manager) readState(d *directory) error {
	read := func(name string, parse func([]byte) error) error {
		data, err := vfs.ReadFile(m.fs, d.join(name))
		if err == nil {
			if damage := parse(data); damage != nil {
				m.logger.Warn("ignoring a damaged file", zap.String("path", d.join(name)), zap.Error(damage))
			}
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	for _, file := range allCheckpoints {
		err := read(string(file), func(data []byte) (damage error) {
			d.stored[file], damage = parseOffsets(data)
			return damage
		})
		if err != nil {
			return err
		}
	}
	return read(cleanMarkFile, func(data []byte) (damage error) {
		d.cleanMark, damage = parseCleanMark(data)
		return damage
	})
}
