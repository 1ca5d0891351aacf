package logstore

import (
	"errors"
	"hash/crc32"
	"io/fs"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// A .txnindex file lists the transactions whose abort markers are in its
// segment, in big-endian entries:
//
//	version int16 (0), producer id int64, first offset int64,
//	the marker's offset int64, last stable offset int64
//
// A lost entry would show aborted records, and nothing in the file betrays one.
// So each producer snapshot seals the entries below its offset with checksums,
// and those above it are found again by replay. Only Open reads the files;
// fetches are served from memory. Changing one needs writeLock.
const (
	abortEntryVersion = 0
	abortEntrySize    = 34
)

func (a abortList) encode() []byte {
	data := make([]byte, 0, len(a)*abortEntrySize)
	for _, e := range a {
		data = kbin.AppendInt64(kbin.AppendInt16(data, abortEntryVersion), e.ProducerID)
		for _, offset := range [...]kafka.Offset{e.First, e.Last, e.stable} {
			data = kbin.AppendInt64(data, int64(offset))
		}
	}
	return data
}

// decode adds the leading entries of data that ascend within a span.
func (a abortList) decode(data []byte, within span) abortList {
	r := kbin.Reader{Src: data}
	offset := func() kafka.Offset { return kafka.Offset(r.Int64()) }
	for len(r.Src) >= abortEntrySize && r.Int16() == abortEntryVersion {
		e := abort{Aborted{r.Int64(), offset(), offset()}, offset()}
		if !within.has(e.Last) {
			break
		}
		a, within.start = append(a, e), e.Last+1
	}
	return a
}

// seal vouches for the entries of one segment. A segment without any has none.
type seal struct {
	base     kafka.Offset
	checksum uint32
}

func sealsOf(segments []*segment, aborts abortList) (seals []seal) {
	for _, s := range segments {
		if own := aborts.markedIn(spanOf(segments, s)); len(own) > 0 {
			seals = append(seals, seal{s.base, crc32.Checksum(own.encode(), crc32.MakeTable(crc32.Castagnoli))})
		}
	}
	return seals
}

// spanOf returns the offsets that belong to s, one of segments.
func spanOf(segments []*segment, s *segment) span {
	if next := segmentFor(segments, s.base) + 1; next < len(segments) {
		return span{s.base, segments[next].base}
	}
	return span{s.base, endOfTime}
}

func (s *segment) abortIndexPath() string { return s.log.pathAt(s.base, abortIndexSuffix) }

func (s *segment) readAbortIndex() ([]byte, error) {
	if !s.hasAbortIndex.Load() {
		return nil, nil
	}
	data, err := vfs.ReadFile(s.log.env.FS, s.abortIndexPath())
	return data, ignoreMissing(err)
}

func (s *segment) removeAbortIndex() error {
	s.hasAbortIndex.Store(false)
	return ignoreMissing(s.log.env.FS.Remove(s.abortIndexPath()))
}

func (l *Log) abortsOf(s *segment) abortList {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.transactions.aborts.markedIn(spanOf(l.segments, s))
}

// appendAborts writes the newest entries of the active segment.
func (l *Log) appendAborts(s *segment, added abortList) error {
	if len(added) == 0 {
		return nil
	}
	f, err := l.env.FS.Open(s.abortIndexPath())
	if errors.Is(err, fs.ErrNotExist) {
		return l.saveAborts([]*segment{s})
	}
	if err != nil {
		return err
	}
	s.hasAbortIndex.Store(true)
	_, err = f.WriteAt(added.encode(), int64(len(l.abortsOf(s))-len(added))*abortEntrySize)
	return errors.Join(err, f.Close())
}

// saveAborts makes the segments' files say what the log knows.
func (l *Log) saveAborts(segments []*segment) error {
	for _, s := range segments {
		stored, err := s.readAbortIndex()
		switch wanted := l.abortsOf(s).encode(); {
		case err != nil, slices.Equal(stored, wanted):
		case len(wanted) == 0:
			err = s.removeAbortIndex()
		default:
			s.hasAbortIndex.Store(true)
			err = ignoreNoSpace(writeFile(l.env.FS, s.abortIndexPath(), wanted))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
