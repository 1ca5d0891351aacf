package proc

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }

// CPUTime returns the user and system time of all of a live process's threads.
func (p *Process) CPUTime() (time.Duration, error) {
	// This is the clock that clock_getcpuclockid(3) names. It counts
	// nanoseconds, where /proc counts ticks of 10 ms.
	const schedulerClock = 2
	var used unix.Timespec
	err := unix.ClockGettime(^int32(p.cmd.Process.Pid)<<3|schedulerClock, &used)
	return time.Duration(used.Nano()), err
}

// ResidentBytes returns a live process's resident memory.
func (p *Process) ResidentBytes() (int64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	var mappedPages, residentPages int64
	_, err = fmt.Sscan(string(statm), &mappedPages, &residentPages)
	return residentPages * int64(os.Getpagesize()), err
}
