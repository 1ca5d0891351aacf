// Package api gives requests their meaning. One table says which APIs are served
// where, and ApiVersions is derived from it. A handler translates between the wire
// and the package that does the work.
//
// No row is served without saying what its caller needs. A forwarded request is
// authorized again where it is served, as its client, and is sent again only while
// it is certain that nothing was done.
//
// To add an API, write a method that takes its kmsg request and returns the reply,
// and give it a row in table.go. The method may block until ctx ends. If
// administrators change something with it, give it a row in auditors.go too, and
// one in refusals.go if the cluster's ACLs can refuse it but its reply has no
// error code at the top.
//
// An API's handler is in the file of its name, or of its subject. Around them:
//
//	routing       table, route, handler
//	permissions   needs, guard, access, screen, refusals
//	limits        weight, repeats, errands, throttle, meter
//	forwarding    forward, envelope, origin
//	the record    audit, auditors and the other audit files, metrics, errorcodes
//	the cluster   brokers, clusterview, autocreate, internaltopics
package api
