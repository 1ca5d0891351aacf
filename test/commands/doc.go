// Package commands runs the topic, group, produce and consume commands as
// processes, against real nodes.
package commands
