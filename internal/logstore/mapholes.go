package logstore

import (
	"errors"
	"io/fs"
	"slices"

	"go.uber.org/zap"

	"highwater/internal/vfs"
)

// pastDamage runs step again for as long as it meets damage that a new hole
// explains. It needs writeLock.
func (l *Log) pastDamage(step func() error) error {
	for {
		stepErr := step()
		damage, ok := errors.AsType[*DamageError](stepErr)
		if !ok || damage.segment == nil {
			return stepErr
		}
		if changed, err := l.mapHoles(damage.segment); err != nil {
			return err
		} else if !changed {
			return stepErr
		}
		l.wantCheck() // Which makes them last.
	}
}

// mapHoles surveys a segment while writeLock holds the log still.
func (l *Log) mapHoles(s *segment) (changed bool, err error) {
	v := l.surveyOf(s, l.Bounds().End)
	v.partial = false // Nothing follows the log's end.
	holes, err := v.runShared()
	if err != nil {
		return false, err
	}
	return l.adoptHoles(s, holes)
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
	if err := ignoreNoSpace(s.replaceMissingFiles()); err != nil {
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
