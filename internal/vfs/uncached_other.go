//go:build !linux

package vfs

import "io"

// Uncached returns f: only on Linux do reads bypass the page cache.
func Uncached(f File) io.ReaderAt { return f }
