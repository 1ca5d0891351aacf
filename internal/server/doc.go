// Package server turns connections into requests, and replies into bytes. What
// a request means is the business of a Router; package api has the real one.
//
// On each connection, requests are served and answered in the order of their
// arrival. Consecutive pipelined requests wait for their replies together; any
// other request starts only after all before it are answered. A request that is
// ready at once never leaves the connection's own goroutine. Bad input closes
// its connection and disturbs no other.
//
// Where to find what, in the order of a request's life:
//
//	accepting  server, drain, gate, seat, tls, tlssocket
//	reading    conn, prefix, frame, input, window
//	admitting  login, loginwire, admission, mute
//	serving    route
//	replying   replies, output, send, socket_linux
//	memory     budget, reclaim, unread
//	limits     limits, refusal
//	reporting  stats, loginstats, metrics, names, census
package server
