package main

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// beat sends the times at which count things are due, at rate a second, each as
// soon as it has come. However late it runs, the times stay the same.
//
// It waits on a timerfd: an idle Go program's own timers are up to a millisecond
// late, which would be most of a latency.
func beat(ctx context.Context, rate float64, count int, dues chan<- time.Time) error {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return err
	}
	timer := os.NewFile(uintptr(fd), "timer")
	defer timer.Close()
	began, expirations := time.Now(), make([]byte, 8)
	for i := 1; i <= count && ctx.Err() == nil; i++ {
		due := began.Add(time.Duration(float64(i) / rate * float64(time.Second)))
		if wait := time.Until(due); wait > 0 {
			if err := unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}, nil); err != nil {
				return err
			}
			if _, err := timer.Read(expirations); err != nil {
				return err
			}
		}
		select {
		case dues <- due:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
