// Package replicamanager routes requests to the partitions that a broker
// hosts, applies the controller's orders to them, and parks the requests that
// must wait. It routes; partitions decide.
//
// Roles change only on LeaderAndIsr, and logs are deleted only on what the
// metadata image says. Neither happens before the image holds this broker's
// own new registration, so replayed history moves nothing.
//
// Orders and images apply one at a time, under Manager.changes. Produces and
// fetches never take that lock, and its holder waits only briefly for a disk.
//
// Where to find what:
//
//	requests      produce, fetch, offsets, deleterecords, elect, transactions, markers
//	their waits   delayedproduce, delayedfetch
//	coordinators  leadership
//	orders        orders, roles, bulk, backlog
//	images        image, hosted, cluster, throttles, selector
//	controller    isr, placement, fitness
//	disks         disks, offline, moves, repairs, repairroom, repairend, swaps
//	reporting     metrics, facts, traffic
package replicamanager
