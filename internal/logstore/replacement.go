package logstore

import (
	"errors"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// replacementBufferSize is how much of a replacement is written at once.
const replacementBufferSize = 256 << 10

// replacement is a segment that a cleaning writes. Its files have temporary
// names, so they are held open until they have their real ones.
type replacement struct {
	*segment
	indexInterval int

	pending   []byte
	held      []*file
	installed bool
	// lostMarkers are the offsets of the markers that were dropped or emptied, ascending.
	lostMarkers []kafka.Offset
}

// create needs syncLock.
func (r *replacement) create() error {
	r.newest, r.newestKnown, r.indexedTimestamp = entry{timestamp: kafka.NoTimestamp}, true, kafka.NoTimestamp
	for _, f := range r.files() {
		handle, err := f.env.FS.Create(f.path + cleanedSuffix)
		if err != nil {
			return err
		}
		if _, err := f.use(handle); err != nil {
			return err
		}
		r.held = append(r.held, f)
	}
	return nil
}

// add appends b, unless it is nil.
func (r *replacement) add(b record.Batch) error {
	if b == nil {
		return nil
	}
	at := r.size() + Position(len(r.pending))
	if at+Position(len(b)) > maxSegmentSize {
		return errors.New("the cleaned segment would pass 2 GiB")
	}
	r.index(b, at, r.indexInterval)
	if r.pending = append(r.pending, b...); len(r.pending) < replacementBufferSize {
		return nil
	}
	return r.flush()
}

func (r *replacement) flush() error {
	write := func() error { return r.data.writeAt(r.pending, int64(r.size())) }
	if err := r.log.withRoom(len(r.pending), ForCleaning, write); err != nil {
		return err
	}
	r.length.Add(int64(len(r.pending)))
	r.pending = r.pending[:0]
	return r.flushIndexes(indexBlockSize)
}

// finish makes the contents durable.
func (r *replacement) finish() error {
	r.indexNewest()
	if err := errors.Join(r.flush(), r.restIndexes()); err != nil {
		return err
	}
	return errors.Join(r.data.sync(), r.offsets.file.sync(), r.times.file.sync())
}

// close lets go of the files, and removes them unless they were swapped in.
func (r *replacement) close() {
	for _, f := range r.held {
		f.release()
	}
	if r.installed {
		return
	}
	r.retire()
	l := r.log
	l.syncLock.Lock()
	defer l.syncLock.Unlock()
	if l.Err() != nil {
		return // The directory may be another log's by now.
	}
	for _, f := range r.held {
		_ = l.env.FS.Remove(f.path + cleanedSuffix) // Open removes what is left.
	}
}
