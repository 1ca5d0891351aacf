package server

import (
	"net"
	"sync"
	"time"
)

// newcomerTime is how long a client's new connection keeps a draining server open.
const newcomerTime = 100 * time.Millisecond

// Drain refuses new connections to clients' listeners, and gives those that are
// new time for their first requests. Clients retry after a refused dial or a
// closed connection, but some take a close before the first reply for a wrong
// security setting, and fail their sends. Only Close may follow.
func (s *Server) Drain() {
	s.stopAccepting()
	s.newcomers.Wait()
}

// start serves a new connection in the background.
func (s *Server) start(socket net.Conn, info *Listener) {
	c := newConn(s, socket, info)
	if !info.Clients {
		s.tasks.Go(c.run)
		return
	}
	s.newcomers.Add(1)
	s.tasks.Go(func() {
		settle := sync.OnceFunc(s.newcomers.Done)
		defer settle()
		defer time.AfterFunc(newcomerTime, settle).Stop()
		c.run()
	})
}
