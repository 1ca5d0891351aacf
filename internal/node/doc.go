// Package node wires, starts and stops one node. It is the only package that
// knows all the others, and it keeps no global state, so that several nodes fit
// in one process.
//
// Other nodes are served from the start, and clients only once the logs are
// recovered and the node has joined its cluster.
//
// Where to find what:
//
//	its life      start, node, stop, health, level
//	its parts     env, broker, transactions, disks, console, metrics
//	settings      settings, connections, groups, internaltopics, allowances
//	addresses     sockets, own, dial
//	security      security, certificates, credentials, sasl, users, authorizer
package node
