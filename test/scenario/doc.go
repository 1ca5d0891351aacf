// Package scenario tells the ways in which replicated logs lose data, diverge
// and wedge, one test each, against whole clusters. See package cluster for
// what is checked after every story.
package scenario
