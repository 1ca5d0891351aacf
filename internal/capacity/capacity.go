// Package capacity finds out how much memory and how many files the process may
// use, so that budgets fit the container that it runs in.
package capacity

import (
	"math"
	"os"
	"runtime/debug"
	"syscall"
)

// heapPercent of a container's memory is for Go. The rest is for sockets, the
// largest frames, the program's text and the page cache.
const heapPercent = 70

// Limits are a process's. Zero means none.
type Limits struct {
	HeapBytes int64 // Go's soft limit
	Files     int
}

// Adopt returns the limits of this process. Unless GOMEMLIMIT is set, it first
// tells the garbage collector of the container's limit, and unless GOGC is, paces it.
func Adopt() Limits {
	if os.Getenv("GOMEMLIMIT") == "" {
		if bytes := containerMemory(os.DirFS("/")); bytes > 0 {
			debug.SetMemoryLimit(bytes / 100 * heapPercent)
		}
	}
	if os.Getenv("GOGC") == "" {
		startPacing()
	}
	var l Limits
	if bytes := debug.SetMemoryLimit(-1); bytes < math.MaxInt64 {
		l.HeapBytes = bytes
	}
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil {
		l.Files = int(min(files.Cur, math.MaxInt32))
	}
	return l
}

// Fit returns usual, or one part in so many of the heap if that is less.
func (l Limits) Fit(usual, parts int64) int64 {
	if l.HeapBytes == 0 {
		return usual
	}
	return max(min(usual, l.HeapBytes/parts), 1)
}
