package dirs

import (
	"highwater/internal/format"
	"highwater/internal/vfs"
)

// migrations holds what each level changes in a directory. One runs at every
// start, so it must be safe to repeat and to interrupt. The first level has none.
var migrations = map[format.Level]func(*Manager, *directory) error{}

// RaiseLevel brings each working directory to the cluster's format level. Its
// meta.properties says so before any file belongs to that level, so that an
// older release refuses the directory before it changes anything.
func (m *Manager) RaiseLevel(level format.Level) error {
	m.lifecycle.Lock()
	defer m.lifecycle.Unlock()
	if m.closing.Err() != nil {
		return ErrNotOpen
	}
	for _, d := range m.all {
		if m.failure(d) != nil {
			continue
		}
		if err := m.survive(d, m.raise(d, level)); err != nil {
			return err
		}
	}
	return nil
}

func (m *Manager) raise(d *directory, level format.Level) error {
	if raised := d.identity; level > raised.level {
		raised.level = level
		if err := vfs.ReplaceFile(m.fs, d.join(identityFile), raised.encode()); err != nil {
			return err
		}
		d.identity.level = level
	}
	for reached := format.First; reached <= level; reached++ {
		if migrate := migrations[reached]; migrate != nil {
			if err := migrate(m, d); err != nil {
				return err
			}
		}
	}
	return nil
}
