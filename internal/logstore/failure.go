package logstore

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
)

// Err returns why the log is out of service, or nil.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Fail takes the log out of service because its directory has failed. It does
// not block, and err is what every later call returns, also after Discard.
func (l *Log) Fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err, l.condemned = err, true
}

// failOn takes the log out of service if cause is not nil: after a failed write
// or fsync, nobody knows what the files hold.
func (l *Log) failOn(cause error) error {
	if cause == nil {
		return nil
	}
	l.mu.Lock()
	first := l.err == nil
	if first {
		l.err = l.storageError(cause)
	}
	err := l.err
	l.mu.Unlock()
	if first && l.env.OnFailure != nil {
		l.env.OnFailure(err)
	}
	return err
}

func (l *Log) storageError(cause error) error {
	return kafka.Errorf(kerr.KafkaStorageError, "log %s: %w", l.path, cause)
}

// OutOfDescriptors reports whether err says that no more files can be opened,
// which says nothing about a disk.
func OutOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// IsDiskError reports whether err is a file operation's, and the disk's fault.
func IsDiskError(err error) bool {
	_, ofFile := errors.AsType[*fs.PathError](err)
	return ofFile && !OutOfDescriptors(err) && !errors.Is(err, syscall.ENAMETOOLONG)
}
