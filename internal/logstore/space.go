package logstore

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/vfs"
)

// ErrNoRoom says that a write was refused because its disk is full. The log is
// as it was, and stays in service. It travels as KAFKA_STORAGE_ERROR.
var ErrNoRoom = errors.New("the disk is full")

// Need says what a write is for, and so how far it may go into the reserve.
type Need int8

// The needs, from the first to be refused to the last.
const (
	ForRecords      Need = iota
	ForCoordination      // what readers rely on: internal topics, and transaction markers
	ForCleaning
)

// Space rations a volume's room. Its errors wrap ErrNoRoom.
type Space interface {
	// Admit lets a write in, which Settle must follow once it is over.
	Admit(bytes int, need Need) error
	Settle(bytes int)
	// Full reports whether records are refused.
	Full() bool
	// CheckHeadroom fails if not even a checkpoint could be written.
	CheckHeadroom() error
}

// withRoom runs write if its bytes are admitted.
func (l *Log) withRoom(bytes int, need Need, write func() error) error {
	if space := l.env.Space; space != nil {
		if err := space.Admit(bytes, need); err != nil {
			return err
		}
		defer space.Settle(bytes)
	}
	return write()
}

func (l *Log) lacksRoom() bool { return l.env.Space != nil && l.env.Space.Full() }

// checkHeadroom precedes a truncation, which cannot be given up halfway.
func (l *Log) checkHeadroom() error {
	if l.env.Space == nil {
		return nil
	}
	return l.env.Space.CheckHeadroom()
}

// store appends checked batches, if there is room. It needs writeLock.
func (l *Log) store(data []byte) error {
	return l.withRoom(len(data), l.needOf(data), func() error { return l.failUnlessFull(l.append(data)) })
}

func (l *Log) needOf(batches []byte) Need {
	if name := filepath.Base(l.path); kafka.IsInternalTopic(name[:max(strings.LastIndexByte(name, '-'), 0)]) {
		return ForCoordination
	}
	for len(batches) > 0 {
		b := record.Batch(batches)
		if !b.IsControl() {
			return ForRecords
		}
		batches = batches[b.Size():]
	}
	return ForCoordination
}

// failUnlessFull is failOn for a step that can be repeated if it lacked room.
func (l *Log) failUnlessFull(cause error) error {
	if vfs.NoSpace(cause) {
		return kafka.Errorf(kerr.KafkaStorageError, "log %s: %w: %w", l.path, ErrNoRoom, cause)
	}
	return l.failOn(cause)
}

// ignoreNoSpace is for a side file, which is checked before it is used.
func ignoreNoSpace(err error) error {
	if vfs.NoSpace(err) {
		return nil
	}
	return err
}

// write puts batches at the segment's end, or nothing. Whole batches may be among
// the bytes that fitted, and no recovery may find those.
func (s *segment) write(batches []byte) error {
	end := int64(s.size())
	refusal := s.data.writeAt(batches, end)
	if !vfs.NoSpace(refusal) {
		return refusal
	}
	err := s.data.with(func(f vfs.File) error {
		if size, err := f.Size(); err != nil || size == end {
			return err
		}
		if err := f.Truncate(end); err != nil {
			return err
		}
		return f.Sync()
	})
	if err != nil {
		return s.log.failOn(err)
	}
	return refusal
}

// createWhole leaves no file if there is no room for all. Its predecessor goes on
// growing then, and would seem to overlap it.
func (s *segment) createWhole() error {
	refusal := s.create()
	if !vfs.NoSpace(refusal) {
		return refusal
	}
	if err := errors.Join(s.remove(), s.log.env.FS.SyncDir(s.log.path)); err != nil {
		return s.log.failOn(err)
	}
	return refusal
}
