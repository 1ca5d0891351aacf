package cluster

// Terminate is SIGTERM. It returns when the process has exited.
func (n *Node) Terminate() {
	n.c.t.Helper()
	n.BeginTerminate()
	err := <-n.exit
	n.Node, n.exit = nil, nil
	n.c.must(err)
}

// BeginTerminate sends SIGTERM and returns. The node counts as running, and can
// suffer further faults, until Reap has seen it exit.
func (n *Node) BeginTerminate() {
	n.c.journal.note("terminating", n.Host)
	process, host, exit := n.Node, n.host, make(chan error, 1)
	n.exit = exit
	n.c.ghosts.Go(func() {
		err := process.Stop()
		host.Kill()
		exit <- err
	})
}

// Stopping reports whether the node is between BeginTerminate and Reap.
func (n *Node) Stopping() bool { return n.exit != nil }

// Reap reports whether a stopping node has exited, and with which error.
func (n *Node) Reap() (exited bool, err error) {
	select {
	case err := <-n.exit:
		n.Node, n.exit = nil, nil
		return true, err
	default:
		return false, nil
	}
}
