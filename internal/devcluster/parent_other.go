//go:build !linux

package devcluster

import "syscall"

// dieWithParent has nothing to set. The lifeline ends a node that runs, and one
// that is paused gets SIGHUP when its process group is orphaned.
func dieWithParent(*syscall.SysProcAttr) {}
