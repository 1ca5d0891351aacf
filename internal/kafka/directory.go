package kafka

// LostDirectory stands in for the id of a log directory that has failed. It is
// the value that Kafka reserves for that.
var LostDirectory = UUID{15: 1}
