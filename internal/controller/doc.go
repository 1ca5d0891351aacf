// Package controller decides what happens to the cluster, and tells the brokers.
//
// A decision is a function of an image, an event and the time, which adds
// records to a draft and does no I/O. The driver, one tenure per Raft term,
// commits one draft at a time. Nothing is sent or acknowledged before it is
// committed, and a proposal whose fate is unknown is never reported as refused.
//
// A change of leader begins when the roster learns that a broker is gone.
// supervise has enforce fence it, repairPartitions elects in the same draft,
// tenure.commit stores that through Raft, and sendOrders tells the brokers.
//
// Where to find what:
//
//	the driver   controller, tenure, draft, requests, supervise, orders, metrics
//	brokers      register, restart, heartbeat, roster, vigil, unregister
//	partitions   successor, election, recovery, alterpartition, electleaders
//	bad disks    directories, fitness, refusals
//	moves        alterreassignments, reassign
//	topics       createtopics, newtopic, placement, createpartitions, deletetopics, mutations
//	the rest     alterconfigs, acls, users, quotas, producerids, level
package controller
