package devcluster

import "syscall"

// dieWithParent also ends a paused node, which cannot watch its lifeline.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
