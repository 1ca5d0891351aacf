package logstore

import "errors"

// An empty file beside a segment says that it was sealed and synced, and that
// damage was found in it. Open surveys such a segment, so what is lost is always
// worked out from the bytes that are there, and a restored file clears it.
const damagedSuffix = ".damaged"

func (s *segment) markPath() string { return s.log.pathAt(s.base, damagedSuffix) }

func (s *segment) unmarkDamaged() error {
	if !s.marked.Swap(false) {
		return nil
	}
	return ignoreMissing(s.log.env.FS.Remove(s.markPath()))
}

// secureDamage seals, syncs and marks the segments that have holes. From then
// on no recovery takes them for a torn tail, or the log for shorter than it was.
// On a full disk it gives up, and the damage has to be found again after a restart.
func (l *Log) secureDamage() error {
	l.syncLock.Lock()
	defer l.syncLock.Unlock()
	v, err := l.view()
	if err != nil {
		return err
	}
	for i, s := range v.segments {
		if len(s.knownHoles()) == 0 || s.marked.Load() && i+1 < len(v.segments) {
			continue
		}
		if err = l.sealIfActive(s); err == nil {
			err = l.failUnlessFull(l.markDamaged(s))
		}
		if err != nil && !errors.Is(err, ErrNoRoom) {
			return err
		}
	}
	return nil
}

func (l *Log) markDamaged(s *segment) error {
	if err := l.sync(); err != nil {
		return err
	}
	if err := writeFile(l.env.FS, s.markPath(), nil); err != nil {
		return err
	}
	s.marked.Store(true)
	return l.env.FS.SyncDir(l.path)
}

func (l *Log) sealIfActive(s *segment) error {
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	v, err := l.view()
	if err != nil || l.active() != s || v.End.Offset == s.base {
		return err
	}
	if err := s.replaceMissingFiles(); err != nil {
		return l.failUnlessFull(err)
	}
	return l.failUnlessFull(l.roll(v.End.Offset))
}
