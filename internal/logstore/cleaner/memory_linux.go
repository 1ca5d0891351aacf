package cleaner

import "golang.org/x/sys/unix"

// preferHugePages spares a large table's lookups a TLB miss each. It is only advice.
func preferHugePages(buffer []byte) { _ = unix.Madvise(buffer, unix.MADV_HUGEPAGE) }
