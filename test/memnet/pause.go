package memnet

// Pause stops the host's process, as the network sees it: its reads, writes,
// dials and accepts wait, whatever their deadlines, and its closes are not sent.
// Its kernel still completes dials and takes in bytes.
func (h *Host) Pause() { h.network.rewire(func() { h.paused = true }) }

// Resume undoes Pause.
func (h *Host) Resume() { h.network.rewire(h.resumeLocked) }

func (h *Host) resumeLocked() {
	h.paused = false
	h.resumed.Broadcast()
	for _, s := range h.closing {
		s.closeLocked()
	}
	h.closing = nil
}

// awaitRunning gives up the network's lock while the host is paused.
func (h *Host) awaitRunning() {
	for h.paused {
		h.resumed.Wait()
	}
}

// close never waits, because callers may hold a lock that fake time cannot see.
func (h *Host) close(s socket) {
	if h.paused {
		h.closing = append(h.closing, s)
	} else {
		s.closeLocked()
	}
}
