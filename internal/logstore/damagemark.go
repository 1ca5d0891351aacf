package logstore

import (
	"errors"
	"io/fs"
	"slices"

	"go.uber.org/zap"

	"highwater/internal/vfs"
)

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

// pastDamage runs step again for as long as it meets damage that a new hole
// explains. It needs writeLock.
func (l *Log) pastDamage(step func() error) error {
	for {
		stepErr := step()
		damage, ok := errors.AsType[*DamageError](stepErr)
		if !ok || damage.segment == nil {
			return stepErr
		}
		v := l.surveyOf(damage.segment, l.Bounds().End)
		v.partial = false // Nothing follows the log's end.
		holes, err := v.runShared()
		if err != nil {
			return err
		}
		if changed, err := l.adoptHoles(v.segment, holes); err != nil {
			return err
		} else if !changed {
			return stepErr
		}
		l.wantCheck() // Which makes them last.
	}
}

// runShared is run, through the handle that the segment's readers use.
func (v *survey) runShared() (holes []hole, err error) {
	err = v.segment.data.with(func(handle vfs.File) error {
		size, err := handle.Size()
		if err == nil {
			v.source, v.stored = forgivingReader{handle}, Position(size)
			holes, err = v.run()
		}
		return err
	})
	if v.missing = errors.Is(err, fs.ErrNotExist); v.missing {
		return v.run()
	}
	return holes, err
}

// adoptHoles takes what a survey found away from readers. It needs writeLock.
func (l *Log) adoptHoles(s *segment, holes []hole) (changed bool, err error) {
	same := func(a, b hole) bool { return a.Position == b.Position && a.end == b.end && a.To == b.To }
	if len(holes) == 0 || slices.EqualFunc(holes, s.knownHoles(), same) {
		return false, nil
	}
	if err := s.replaceMissingFiles(); err != nil {
		return false, err
	}
	l.mu.Lock()
	s.setHoles(holes, l.transactions.aborts)
	l.generation++
	l.interruptions++
	l.recent, l.needsRepair = nil, true
	l.mu.Unlock()
	l.logHoles(s)
	l.reportDamage(true)
	return true, nil
}

// setHoles needs mu, once the log is open.
func (s *segment) setHoles(holes []hole, aborts abortList) {
	for i, h := range holes {
		holes[i].aborts = aborts.markedIn(span{h.From, h.To})
	}
	s.holes.Store(&holes)
	s.suspect.Store(true) // Its indexes may point into them.
	s.log.hadDamage = true
}

// replaceMissingFiles lets syncs and rebuilds treat the segment like any other.
func (s *segment) replaceMissingFiles() error {
	for _, f := range s.files() {
		_, err := f.env.FS.Stat(f.path)
		if errors.Is(err, fs.ErrNotExist) {
			err = writeFile(f.env.FS, f.path, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// logHoles writes one line, however many holes there are.
func (l *Log) logHoles(s *segment) {
	lost := s.appendDamage(nil, l.Bounds().Start)
	if len(lost) == 0 {
		return
	}
	l.env.Logger.Error("a segment is damaged; this replica cannot serve some of its offsets",
		zap.String("path", lost[0].Path), zap.Int64("position", int64(lost[0].Position)),
		zap.Int64("first_offset", int64(lost[0].From)), zap.Int64("last_offset", int64(lost[len(lost)-1].To-1)),
		zap.Int("places", len(lost)), zap.String("reason", lost[0].Reason))
}

// reportDamage calls OnDamage if Damage has grown or shrunk.
func (l *Log) reportDamage(grown bool) {
	l.mu.Lock()
	n := len(l.damageLocked())
	changed := grown || n != l.reportedDamage
	l.reportedDamage = n
	l.mu.Unlock()
	if changed && l.env.OnDamage != nil {
		l.env.OnDamage(l)
	}
}

// secureDamage seals, syncs and marks the segments that have holes. From then
// on no recovery takes them for a torn tail, or the log for shorter than it was.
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
		if err := l.sealIfActive(s); err != nil {
			return err
		}
		if err := l.failOn(l.markDamaged(s)); err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) markDamaged(s *segment) error {
	if err := l.sync(); err != nil {
		return err
	}
	s.marked.Store(true)
	if err := writeFile(l.env.FS, s.markPath(), nil); err != nil {
		return err
	}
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
		return l.failOn(err)
	}
	return l.failOn(l.roll(v.End.Offset))
}
