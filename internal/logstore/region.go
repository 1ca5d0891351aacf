package logstore

import "highwater/internal/vfs"

// Region is a range of a segment's file, which stays open until Release, even
// if the segment is removed. The zero value is empty.
type Region struct {
	segment  *segment
	handle   vfs.File
	position Position
	length   int
	cuts     uint64
}

func (s *segment) region(at Position, length int) (Region, error) {
	handle, err := s.data.acquire()
	if err != nil {
		return Region{}, s.explainRead(at, err)
	}
	return Region{segment: s, handle: handle, position: at, length: length, cuts: s.cuts.Load()}, nil
}

// Len returns the number of bytes.
func (r Region) Len() int { return r.length }

// File returns where the bytes are, for sendfile. Check Intact afterwards.
func (r Region) File() (f vfs.File, offset int64) { return r.handle, int64(r.position) }

// Intact reports false once a truncation may have changed the bytes.
func (r Region) Intact() bool { return r.segment == nil || r.segment.cuts.Load() == r.cuts }

// ReadInto copies the bytes to the start of dst, as many as fit. It fails with
// ErrTruncated if they may not be those that Read found.
func (r Region) ReadInto(dst []byte) error {
	if r.segment == nil {
		return nil
	}
	err := readFull(r.handle, dst[:min(len(dst), r.length)], int64(r.position))
	if !r.Intact() {
		return ErrTruncated
	}
	return r.ReadFailed(err)
}

// ReadFailed tells the log of an error in reading File, and returns the error
// for a client. Missing bytes are damage; anything else fails the log.
func (r Region) ReadFailed(err error) error {
	if err = r.segment.explainRead(r.position, err); isDamage(err) {
		doubtIfDamage(err)
		return err
	}
	return r.segment.log.failOn(err)
}

// Release lets go of the file. Call it once, however often r was copied.
func (r Region) Release() {
	if r.segment != nil {
		r.segment.data.release()
	}
}
