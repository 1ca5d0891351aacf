package server

func (c *conn) awaitAdmission(route *Route, size int) error {
	select {
	case <-c.server.admitted:
		return nil
	default:
	}
	if route.Class == Internal || !c.call.Listener.Clients || c.login.serves(route) {
		return nil
	}
	if err := c.call.Parse(c.in.unread()[sizeBytes:size], route.Flexible); err != nil {
		return err
	}
	if route.FromNode != nil && route.FromNode(&c.call) {
		return nil
	}
	defer c.login.pause()()
	var err error
	c.watching(func() {
		select {
		case <-c.server.admitted:
		case <-c.ctx.Done():
			err = errEnded
		}
	})
	return err
}

// AdmitClients lets clients' requests through. Until then they wait, and only
// other nodes are served.
func (s *Server) AdmitClients() {
	s.admit.Do(func() { close(s.admitted) })
}

// Early reports whether the server has yet to admit clients.
func (c *Call) Early() bool {
	if c.tally == nil {
		return false
	}
	select {
	case <-c.tally.server.admitted:
		return false
	default:
		return true
	}
}
