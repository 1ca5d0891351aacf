// Package conformance sends the same requests to Apache Kafka and to Highwater,
// and compares the replies. It is behind the build tag conformance.
//
// A case is a story, which is told once to each side. It asserts nothing: what
// Kafka answers is what is expected. Replies are compared field by field, apart
// from ids, addresses, the clock and the wording of messages. A difference fails
// the case unless the story allows it, by naming a row of docs/compatibility.md.
package conformance
