package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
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

// CompilerTime returns the part of CPUTime that a JVM's live compiler threads
// have used. For any other process it is zero.
func (p *Process) CompilerTime() (sum time.Duration, _ error) {
	tasks := fmt.Sprintf("/proc/%d/task", p.cmd.Process.Pid)
	threads, err := os.ReadDir(tasks)
	if err != nil {
		return 0, err
	}
	for _, thread := range threads {
		// An error means that the thread has ended. Names are cut to 15 bytes.
		name, _ := os.ReadFile(filepath.Join(tasks, thread.Name(), "comm"))
		if !strings.HasSuffix(string(name), " CompilerThre\n") {
			continue
		}
		stat, err := os.ReadFile(filepath.Join(tasks, thread.Name(), "schedstat"))
		if err != nil {
			return 0, err
		}
		var nanoseconds int64
		if _, err := fmt.Sscan(string(stat), &nanoseconds); err != nil {
			return 0, err
		}
		sum += time.Duration(nanoseconds)
	}
	return sum, nil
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
