package server

import (
	"syscall"

	"highwater/internal/bufpool"
)

// isMapped reports whether a window lies in a mapping of its whole frame. A frame
// that is too large for the pool gets one. The kernel supplies its pages as they
// are written, so it grows without a copy and is gone without a collection.
func isMapped(window, frame int) bool { return frame > bufpool.MaxPooled && window > windowBytes }

func windowCost(window, frame int) int {
	if isMapped(window, frame) {
		return window
	}
	return bufpool.Capacity(window)
}

// widen moves what is unread, the start of a frame, to a window of that size.
func (in *input) widen(size, frame int) (err error) {
	if in.mapping != nil {
		in.buf = in.mapping[:size]
		return nil
	}
	old, unread := in.window, in.unread()
	if isMapped(size, frame) {
		if in.mapping, err = syscall.Mmap(-1, 0, frame, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE); err != nil {
			return err
		}
		in.buf, in.window = in.mapping[:size], nil
	} else {
		in.window = bufpool.Get(size)
		in.buf = in.window.B
	}
	in.start, in.end = 0, copy(in.buf, unread)
	old.Release()
	return nil
}

// reset drops everything unread, and returns home.
func (in *input) reset() {
	if in.mapping != nil {
		_ = syscall.Munmap(in.mapping) // It fails only for what is not a mapping.
	}
	in.window.Release()
	in.loan.repay()
	in.buf, in.start, in.end, in.window, in.mapping = in.home[:], 0, 0, nil, nil
}
