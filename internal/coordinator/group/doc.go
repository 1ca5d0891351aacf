// Package group is the group coordinator: classic groups, consumer groups
// (KIP-848) and their committed offsets, kept in __consumer_offsets.
//
// A Coordinator translates requests, and a shard, which holds one partition's
// groups, decides them. No reply leaves before the records behind it have
// committed. In a consumer group, a partition is never given to a member until
// its previous owner has given it up or has been removed.
//
// Where to find what:
//
//	the whole         coordinator, shard, settings
//	classic groups    classic and the files that begin so, joiner, protocols
//	consumer groups   consumer and the files that begin so, reconcile, partitions
//	their topics      subscriptions, visibility
//	between the two   migration, consumer_classic
//	offsets           offsets, the files that begin with offset_, expiry
//	operators         admin, describe, census
//	memory            weights, limits
package group
