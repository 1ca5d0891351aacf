//go:build !linux

package proc

import (
	"errors"
	"syscall"
	"time"
)

var errNeedsLinux = errors.New("measuring another process needs Linux")

// Only Linux can tie a child's life to its parent's.
func dieWithParent(*syscall.SysProcAttr) {}

// CPUTime works only on Linux.
func (*Process) CPUTime() (time.Duration, error) { return 0, errNeedsLinux }

// CompilerTime works only on Linux.
func (*Process) CompilerTime() (time.Duration, error) { return 0, errNeedsLinux }

// ResidentBytes works only on Linux.
func (*Process) ResidentBytes() (int64, error) { return 0, errNeedsLinux }
