package cleaner

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// allocate maps memory outside Go's heap. Pages cost nothing until they are
// touched, free returns them at once, and the collector does not take them as
// a reason to let garbage grow.
func allocate(size int) (buffer []byte, free func(), err error) {
	buffer, err = unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, nil, fmt.Errorf("allocating %d bytes for the key map: %w", size, err)
	}
	preferHugePages(buffer)
	return buffer, func() { _ = unix.Munmap(buffer) }, nil
}
