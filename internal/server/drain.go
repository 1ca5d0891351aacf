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

// start serves a new connection in the background, unless it is past a limit.
func (s *Server) start(socket net.Conn, info *Listener) (started bool) {
	c := newConn(s, socket, info)
	if err := c.enter(); err != nil {
		c.evict(nil)
		s.warn("refusing a connection", info, c.call.Remote, err)
		_ = socket.Close()
		return false
	}
	if !info.Clients {
		s.tasks.Go(c.run)
		return true
	}
	s.newcomers.Add(1)
	s.tasks.Go(func() {
		settle := sync.OnceFunc(s.newcomers.Done)
		defer settle()
		defer time.AfterFunc(newcomerTime, settle).Stop()
		c.run()
	})
	return true
}
