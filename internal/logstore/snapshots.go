package logstore

import (
	"slices"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore/producer"
	"highwater/internal/vfs"
)

// A .snapshot file holds the producers' state just before the offset in its
// name. There is one for each roll, and one for the last Close. Everything in
// this file needs writeLock.

// snapshotProducers writes the snapshot for the log's end. Even an empty one
// saves the next Open from searching the log for producers.
func (l *Log) snapshotProducers() error {
	end := l.Bounds().End.Offset
	if end == l.segments[0].base || slices.Contains(l.snapshots, end) {
		return nil
	}
	if err := writeFile(l.env.FS, l.pathAt(end, snapshotSuffix), l.producers.Snapshot()); err != nil {
		return err
	}
	err := l.removeSnapshots(func(offset kafka.Offset) bool {
		return l.segments[segmentFor(l.segments, offset)].base != offset
	})
	l.snapshots = append(l.snapshots, end)
	return err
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

// loadProducers restores the newest sound snapshot and replays the batches
// after it. Snapshots beyond the log's end must have been removed.
func (l *Log) loadProducers() error {
	l.producers = producer.State{}
	from := l.segments[0].base
	for len(l.snapshots) > 0 {
		newest := l.snapshots[len(l.snapshots)-1]
		path := l.pathAt(newest, snapshotSuffix)
		data, err := vfs.ReadFile(l.env.FS, path)
		if ignoreMissing(err) != nil {
			return err
		}
		if l.producers, err = producer.Restore(data); err == nil {
			from = newest
			break
		}
		l.env.Logger.Warn("removing an unreadable producer snapshot", zap.String("path", path), zap.Error(err))
		if err := l.removeSnapshots(func(offset kafka.Offset) bool { return offset == newest }); err != nil {
			return err
		}
	}
	if from == l.Bounds().End.Offset {
		return nil
	}
	return replay(l.segments, from, func(sc *scanner) { l.producers.Apply(sc.header, kafka.NoTimestamp) })
}
