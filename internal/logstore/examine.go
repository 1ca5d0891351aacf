package logstore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/logstore/producer"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
)

// Examiner is told what the files of a log hold, in order. Examining opens
// files only to read them, and needs no Log.
type Examiner interface {
	File(path string)
	// Batch is given a sound batch, which is valid until it returns.
	Batch(at Position, b record.Batch)
	OffsetEntry(at Position, offset kafka.Offset, batchAt Position)
	TimeEntry(at Position, offset kafka.Offset, timestamp int64)
	AbortEntry(at Position, aborted Aborted, stable kafka.Offset)
	Producer(producer.Info)
	Epoch(epoch kafka.LeaderEpoch, start kafka.Offset)
	TopicID(kafka.UUID)
	Damage(at Position, reason string)
	// Err ends the examination once it is not nil.
	Err() error
}

// CanExamine reports whether a file's name is that of one of a log's.
func CanExamine(name string) bool {
	_, suffix, ok := parseName(name)
	return name == epochFileName || name == metadataFileName ||
		ok && slices.Contains([]string{logSuffix, offsetIndexSuffix, timeIndexSuffix, abortIndexSuffix, snapshotSuffix}, suffix)
}

// Examine reads and checks a file that CanExamine. An index is checked against
// its segment, if that is beside it. Damage is no error.
func Examine(path string, to Examiner) error {
	name := filepath.Base(path)
	base, suffix, _ := parseName(name)
	s := newLog(Env{}, filepath.Dir(path), topicconfig.Resolve()).newSegment(base)
	to.File(path)
	if suffix == logSuffix {
		return s.examine(to.Batch, to.Damage, to.Err)
	}
	data, err := os.ReadFile(path)
	switch {
	case err != nil:
		return err
	case name == epochFileName:
		examineEpochs(data, to)
	case name == metadataFileName:
		if id, err := parseTopicID(data); err != nil {
			to.Damage(0, err.Error())
		} else {
			to.TopicID(id)
		}
	case suffix == snapshotSuffix:
		snapshot, err := decodeSnapshot(base, data)
		if err != nil {
			to.Damage(0, err.Error())
		}
		for _, info := range snapshot.producers.Describe() {
			to.Producer(info)
		}
	default:
		return cmp.Or(s.examineIndex(suffix, data, to), to.Err())
	}
	return to.Err()
}

func examineEpochs(data []byte, to Examiner) {
	epochs := decodeEpochs(data)
	if !slices.Equal(epochs.encode(), data) {
		to.Damage(0, "it is not a list of ascending epochs and offsets")
	}
	for _, e := range epochs {
		to.Epoch(e.epoch, e.start)
	}
}

// examine walks the segment as a survey does, on past damage. Without its log
// it cannot know where the offsets should end.
func (s *segment) examine(sound func(Position, record.Batch), damaged func(Position, string), stopped func() error) error {
	f, err := os.Open(s.data.path)
	if err != nil {
		return err
	}
	defer f.Close()
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	v := survey{segment: s, source: f, size: Position(size), stored: Position(size), end: s.base + maxRelativeOffset + 1}
	for from := (place{offset: s.base, epoch: kafka.NoEpoch}); ; {
		sc := v.scan(from, bulkReadAhead)
		for stopped() == nil && sc.next() && v.admit(&sc, from) {
			sound(sc.position, sc.read(sc.header.Size()))
			from = place{sc.nextPosition, sc.nextOffset, sc.epoch}
		}
		sc.close()
		damage, ok := errors.AsType[*DamageError](sc.err)
		if !ok {
			return cmp.Or(sc.err, stopped())
		}
		// The batch before may be the one whose offset or epoch is wrong, so neither binds what follows.
		next, err := v.resume(place{from.position, s.base, kafka.NoEpoch})
		if !next.exists() {
			damaged(from.position, fmt.Sprintf("%s; nothing in the last %d bytes is sound", damage.Reason, v.size-from.position))
			return err
		}
		damaged(from.position, fmt.Sprintf("%s; sound batches resume at position %d, offset %d", damage.Reason, next.position, next.first))
		from = place{next.position, next.first, next.epoch}
	}
}
