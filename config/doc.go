// Package config loads a node's settings, which carry Kafka 4's names, units
// and defaults. A Config that Load returns has passed every check that needs
// neither disk nor network, and never changes.
//
// The accessors that take a key panic if it is not in the table of settings,
// or is of another type: that is the caller's bug, whatever the user wrote.
//
// Described, ForListener and Protocol return types of internal packages. They
// are for wiring a node, and may change with those.
//
// Where to find what:
//
//	the table     settings, security, connections, limits
//	reading       sources, properties, environ, scoped, client
//	the images    container, secrets, bitnami
//	resolving     checks, directories, seeds, listeners, endpoints, address, protocols, protection
//	complaining   errors, ignored, suggest, zookeeper
//	showing       effective, describe
package config
