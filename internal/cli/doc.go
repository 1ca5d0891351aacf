// Package cli is the broker's command line. A command that fails says why in
// one line on standard error, and exits with a status from exit.go. Text from
// users or from the cluster reaches a terminal only escaped.
//
// Commands, flags, exit statuses and the names in --json output are promised.
// Sentences and tables are for people, and may change.
//
// A command is in the files that begin with its name. What they share:
//
//	the command line   cli, usage, exit, complete, confirm, password
//	the cluster        remote, connect, secure, silence, examine
//	what it holds      topic, offsets, position, ownsettings, deletion
//	output             output, outcome, recordline, recordjson
//	a running node     logger, supervise
//	Kafka's tools      kafkatool, kafkatopics, kafkastorage, kafkascram
package cli
