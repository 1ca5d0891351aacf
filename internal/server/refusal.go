package server

import (
	"errors"
	"fmt"
	"net"

	"go.uber.org/zap"
)

// limit is the name of one, as the log and the metrics give it: its setting.
type limit string

const (
	limitConnections    limit = "max.connections"
	limitPerAddress     limit = "max.connections.per.ip"
	limitRate           limit = "max.connection.creation.rate"
	limitRatePerAddress limit = "highwater.max.connection.creation.rate.per.ip"
	limitHandshake      limit = "highwater.connections.max.handshake.ms"
	limitStall          limit = "highwater.connections.max.stall.ms"
	limitRequest        limit = "socket.request.max.bytes"
	limitControlRequest limit = "highwater.non.produce.request.max.bytes"
	limitDecoded        limit = "highwater.decoded.request.max.bytes"
	limitQueued         limit = "queued.max.request.bytes"
	limitUnread         limit = "highwater.unread.replies.max.bytes"
	limitNodeRequest    limit = "node request size" // No setting changes it.
)

var limits = []limit{
	limitConnections, limitPerAddress, limitRate, limitRatePerAddress, limitHandshake, limitStall,
	limitRequest, limitControlRequest, limitDecoded, limitQueued, limitUnread, limitNodeRequest,
}

// refusal is the error of having met a limit.
type refusal struct {
	limit limit
	why   string
}

func (r *refusal) Error() string { return fmt.Sprintf("%s (%s)", r.why, r.limit) }

func (l limit) refuse(format string, args ...any) error {
	return &refusal{l, fmt.Sprintf(format, args...)}
}

// warn logs why a caller is turned away, and counts it if that is a limit. The
// log holds back repeats by their message, so each limit has its own.
func (s *Server) warn(doing string, l *Listener, remote net.Addr, reason error) {
	if s.ctx.Err() != nil {
		return
	}
	if refused, ok := errors.AsType[*refusal](reason); ok {
		s.stats.limits[refused.limit].refusals.Add(1)
		doing += " at the limit " + string(refused.limit)
	}
	s.logger.Warn(doing, zap.String("listener", l.Name), zap.Stringer("remote", remote), zap.NamedError("reason", reason))
}

// noteWait is for a limit that delays a caller and refuses nothing.
func (s *Server) noteWait(at limit, l *Listener) {
	s.stats.limits[at].waits.Add(1)
	s.logger.Info("a connection waits at the limit "+string(at), zap.String("listener", l.Name))
}
