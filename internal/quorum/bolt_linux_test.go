package quorum

import (
	"errors"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// failDataSyncs makes the kernel answer EIO to the calling goroutine's every
// fdatasync, since bbolt has no seam for that. The thread stays locked, and so
// ends with the goroutine.
func failDataSyncs(t *testing.T) {
	t.Helper()
	runtime.LockOSThread()
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // The call's number.
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_FDATASYNC, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EIO)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program))); errno != 0 {
		t.Fatalf("this kernel cannot filter system calls: %v", errno)
	}
}

// A killed process may have left its last save in the page cache alone.
func TestBoltVouchesForNothingThatItCouldNotSyncOnOpening(t *testing.T) {
	dir := t.TempDir()
	saved := Contents{Head: Head{ClusterID: "c", Term: 7, Vote: 3}}
	store := openStore(t, dir)
	must(t, store.Save(Update(saved)))
	must(t, store.Close())

	t.Run("while syncs fail", func(t *testing.T) {
		failDataSyncs(t)
		if got, err := loadFrom(dir); !errors.Is(err, unix.EIO) || errors.Is(err, ErrDamaged) {
			t.Errorf("loaded %+v with error %v, want the sync's error", got.Head, err)
		}
	})

	got, err := loadFrom(dir)
	must(t, err)
	if d := diff(saved, got); d != "" {
		t.Errorf("once syncs work again (-want +got):\n%s", d)
	}
}
