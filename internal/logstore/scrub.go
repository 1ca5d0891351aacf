package logstore

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"highwater/internal/vfs"
)

// scrubMark says when a segment was last checked in full, and whether it was
// sealed by then.
type scrubMark struct {
	at     time.Time
	sealed bool
}

// Unchecked is a segment that is due for a check.
type Unchecked struct {
	Bytes   int64
	segment *segment
}

// Unchecked returns the segments that have not been checked since a time, or
// since they were sealed. It leaves out what is not synced, and does no I/O.
func (l *Log) Unchecked(since time.Time) (due []Unchecked) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return nil
	}
	for _, s := range l.segments {
		size, sealed := s.size(), s.base < l.synced.SegmentBase
		if !sealed {
			size = l.synced.Position
		}
		stale := s.scrubbed.at.IsZero() || s.scrubbed.at.Before(since) || sealed && !s.scrubbed.sealed
		if s.base <= l.synced.SegmentBase && size > 0 && stale {
			due = append(due, Unchecked{int64(size), s})
		}
	}
	return due
}

// Check reads the segment from the disk, past the page cache where it can, and
// records the damage that it finds. It calls pace before each read, and ends with
// pace's error. A segment that has left its log meanwhile is no error.
func (u Unchecked) Check(pace func(bytes int) error) error {
	return u.segment.log.scrub(u.segment, pace)
}

func (l *Log) scrub(s *segment, pace func(bytes int) error) error {
	v, cuts, file, err := l.beginScrub(s)
	if v == nil {
		return l.blameRead(err)
	}
	if file != nil {
		defer func() { _ = file.Close() }() // Nothing was written.
		v.source = pacedReader{forgivingReader{vfs.Uncached(file)}, func(bytes int) error {
			if !l.holds(s, cuts) {
				return errRetired
			}
			return pace(bytes)
		}}
	}
	holes, err := v.run()
	switch {
	case !l.holds(s, cuts):
		return nil
	case err != nil:
		return l.blameRead(err)
	case len(holes) > 0 && v.partial:
		// Its end is moving. Sealed, it can be judged as a whole.
		if err = l.sealForScrub(s); err == nil {
			return l.scrub(s, pace)
		} else if errors.Is(err, ErrNoRoom) {
			err = l.recordDamage(s, cuts, func() (bool, error) { return l.mapHoles(s) })
		}
	case len(holes) > 0:
		err = l.recordDamage(s, cuts, func() (bool, error) { return l.adoptHoles(s, holes) })
	}
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.scrubbed = scrubMark{time.Now(), !v.partial}
	return nil
}

// beginScrub opens the segment anew, since a handle that is open already would
// not notice that its name has gone. There is no survey if the segment has.
func (l *Log) beginScrub(s *segment) (v *survey, cuts uint64, file vfs.File, err error) {
	// A swap, a cut or a removal holds this lock for as long as names and segments disagree.
	l.syncLock.Lock()
	defer l.syncLock.Unlock()
	if cuts = s.cuts.Load(); !l.holds(s, cuts) {
		return nil, 0, nil, nil
	}
	v = l.surveyOf(s, l.SyncedEnd())
	file, err = l.env.FS.Open(s.data.path)
	if v.missing = errors.Is(err, fs.ErrNotExist); v.missing {
		return v, cuts, nil, nil
	} else if err != nil {
		return nil, 0, nil, err
	}
	size, err := file.Size()
	if err != nil {
		return nil, 0, nil, errors.Join(err, file.Close())
	}
	v.stored = Position(size)
	return v, cuts, file, nil
}

// surveyOf prepares the survey of one of the log's segments, as far as limit.
func (l *Log) surveyOf(s *segment, limit Point) *survey {
	l.mu.Lock()
	defer l.mu.Unlock()
	v := &survey{segment: s, size: s.size(), end: spanOf(l.segments, s).limit, epochs: slices.Clone(l.epochs)}
	if limit.Offset < v.end {
		v.end, v.partial = limit.Offset, true
	}
	if len(v.epochs) > 0 {
		v.trusted = span{v.epochs[0].start, v.end}
	}
	return v
}

// holds reports whether s is in service, and has been cut that often.
func (l *Log) holds(s *segment, cuts uint64) bool {
	v, err := l.view()
	return err == nil && v.segments[segmentFor(v.segments, s.base)] == s && s.cuts.Load() == cuts
}

func (l *Log) sealForScrub(s *segment) error {
	l.syncLock.Lock()
	defer l.syncLock.Unlock()
	if err := l.sealIfActive(s); err != nil {
		return err
	}
	return l.failOn(l.sync())
}

// recordDamage runs adopt, unless s has been cut or has left the log.
func (l *Log) recordDamage(s *segment, cuts uint64, adopt func() (bool, error)) error {
	err := l.exclusively(func() error {
		if !l.holds(s, cuts) {
			return nil
		}
		_, err := adopt()
		return err
	})
	if err != nil {
		return err
	}
	return l.secureDamage()
}

// blameRead fails the log if err is the disk's fault.
func (l *Log) blameRead(err error) error {
	if IsDiskError(err) {
		return l.failOn(err)
	}
	return err
}

type pacedReader struct {
	io.ReaderAt
	pace func(bytes int) error
}

// ReadAt implements io.ReaderAt.
func (r pacedReader) ReadAt(dst []byte, at int64) (int, error) {
	if err := r.pace(len(dst)); err != nil {
		return 0, err
	}
	return r.ReaderAt.ReadAt(dst, at)
}

// forgivingReader reads a bad sector as bytes that no check passes. If it failed
// the directory instead, the scrubber would do so again after every start.
type forgivingReader struct{ io.ReaderAt }

const forgivenBytes = 64 << 10

// ReadAt implements io.ReaderAt.
func (r forgivingReader) ReadAt(dst []byte, at int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(dst, at)
	if !errors.Is(err, syscall.EIO) {
		return n, err
	}
	for n = 0; n < len(dst); {
		from := at + int64(n)
		part := dst[n:min(len(dst), n+int(forgivenBytes-from%forgivenBytes))]
		if read, err := r.ReaderAt.ReadAt(part, from); errors.Is(err, syscall.EIO) {
			for i := range part {
				part[i] = 0xA5
			}
		} else if read < len(part) {
			return n + read, err
		}
		n += len(part)
	}
	return n, nil
}
