package logstore

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"go.uber.org/zap"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/logstore/producer"
	"highwater/internal/vfs"
)

// A .snapshot file holds the producers' state just before the offset in its
// name. There is one for each roll, and one for the last Close or
// settling. Everything in this file needs writeLock.
//
// What Kafka's format has no place for follows it in a trailer, big-endian,
// which is left out if it has nothing to say:
//
//	version  int16  0
//	count    int32  then for each .txnindex: its base int64, its CRC-32C uint32
//	count    int32  then for each marker at or above the high watermark: its
//	                offset int64, the last stable offset before it int64
//	optional        the active segment's base int64, its greatest timestamp int64
const trailerVersion = 0

// snapshot is a decoded .snapshot file.
type snapshot struct {
	offset    kafka.Offset
	producers producer.State
	seals     []seal
	ended     []endedTransaction // their points have only offsets
	newest    int64              // the greatest timestamp in the segment at newestIn, or NoTimestamp
	newestIn  kafka.Offset
}

// snapshotProducers writes the snapshot for the log's end. Even an empty one
// saves the next Open from searching the log for producers.
func (l *Log) snapshotProducers() error {
	end := l.Bounds().End.Offset
	path, exists := l.pathAt(end, snapshotSuffix), slices.Contains(l.snapshots, end)
	if end == l.segments[0].base || exists && !l.sealsChanged {
		return nil
	}
	if exists && end == l.active().base {
		// It may be all that is left of the producers in removed segments.
		l.sealsChanged = false
		return vfs.ReplaceFile(l.env.FS, path, l.encodeSnapshot())
	}
	if err := l.writeSnapshot(end); err != nil {
		return err
	}
	return l.removeSnapshots(func(offset kafka.Offset) bool {
		return offset != end && l.segments[segmentFor(l.segments, offset)].base != offset
	})
}

// writeSnapshot describes the log's end, neither atomically nor durably.
func (l *Log) writeSnapshot(end kafka.Offset) error {
	l.sealsChanged = false
	if !slices.Contains(l.snapshots, end) {
		l.snapshots = append(l.snapshots, end)
	}
	return writeFile(l.env.FS, l.pathAt(end, snapshotSuffix), l.encodeSnapshot())
}

func (l *Log) removeSnapshots(unwanted func(kafka.Offset) bool) error {
	for _, offset := range l.snapshots {
		if unwanted(offset) {
			if err := ignoreMissing(l.env.FS.Remove(l.pathAt(offset, snapshotSuffix))); err != nil {
				return err
			}
		}
	}
	l.snapshots = slices.DeleteFunc(l.snapshots, unwanted)
	return nil
}

// newestSnapshot restores the newest sound snapshot at or below end, and removes
// the unsound ones on the way. Without one, it returns the state of an empty log.
func (l *Log) newestSnapshot(end kafka.Offset) (snapshot, error) {
	for _, offset := range slices.Backward(slices.Clone(l.snapshots)) {
		if offset > end {
			continue
		}
		path := l.pathAt(offset, snapshotSuffix)
		data, err := vfs.ReadFile(l.env.FS, path)
		if ignoreMissing(err) != nil {
			return snapshot{}, err
		}
		restored, err := decodeSnapshot(offset, data)
		if err == nil {
			return restored, nil
		} else if errors.Is(err, format.ErrUnknownVersion) {
			return snapshot{}, fmt.Errorf("%s %w", path, err)
		}
		l.env.Logger.Warn("removing an unreadable producer snapshot", zap.String("path", path), zap.Error(err))
		if err := l.removeSnapshots(func(other kafka.Offset) bool { return other == offset }); err != nil {
			return snapshot{}, err
		}
	}
	return snapshot{offset: l.segments[0].base, newest: kafka.NoTimestamp}, nil
}

// encodeSnapshot describes the log's end.
func (l *Log) encodeSnapshot() []byte {
	l.mu.Lock()
	aborts, ended := l.transactions.aborts, slices.Clone(l.transactions.ended)
	l.mu.Unlock()
	return snapshot{
		producers: l.producers, seals: sealsOf(l.segments, aborts), ended: ended,
		newest: l.active().newestForSnapshot(), newestIn: l.active().base,
	}.encode()
}

func (of snapshot) encode() []byte {
	seals, ended, newest := of.seals, of.ended, of.newest
	if len(seals) == 0 && len(ended) == 0 && newest == kafka.NoTimestamp {
		return of.producers.Snapshot(nil)
	}
	trailer := kbin.AppendInt32(kbin.AppendInt16(nil, trailerVersion), int32(len(seals)))
	for _, s := range seals {
		trailer = kbin.AppendUint32(kbin.AppendInt64(trailer, int64(s.base)), s.checksum)
	}
	trailer = kbin.AppendInt32(trailer, int32(len(ended)))
	for _, e := range ended {
		trailer = kbin.AppendInt64(kbin.AppendInt64(trailer, int64(e.marker)), int64(e.stable.Offset))
	}
	if newest != kafka.NoTimestamp {
		trailer = kbin.AppendInt64(kbin.AppendInt64(trailer, int64(of.newestIn)), newest)
	}
	return of.producers.Snapshot(trailer)
}

func decodeSnapshot(offset kafka.Offset, data []byte) (snapshot, error) {
	producers, trailer, err := producer.Restore(data)
	restored := snapshot{offset: offset, producers: producers, newest: kafka.NoTimestamp}
	if err != nil || len(trailer) == 0 {
		return restored, err
	}
	r := kbin.Reader{Src: trailer}
	if version := r.Int16(); version != trailerVersion {
		return snapshot{}, fmt.Errorf("%w, %d in its trailer", format.ErrUnknownVersion, version)
	}
	for range r.ArrayLen() {
		restored.seals = append(restored.seals, seal{kafka.Offset(r.Int64()), r.Uint32()})
	}
	for range r.ArrayLen() {
		restored.ended = append(restored.ended, endedTransaction{kafka.Offset(r.Int64()), Point{Offset: kafka.Offset(r.Int64())}})
	}
	if len(r.Src) > 0 {
		restored.newestIn, restored.newest = kafka.Offset(r.Int64()), r.Int64()
	}
	return restored, r.Complete()
}
