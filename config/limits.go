package config

// stateSettings limit what clients can make a cluster keep.
var stateSettings = []setting{
	{"highwater.max.partitions", intFrom(1), "1000000",
		"The most partitions in the cluster. Read by the active controller."},
	{"highwater.max.partitions.per.topic", intFrom(1), "100000",
		"The most partitions of one topic. Read by the active controller."},
	{"highwater.auto.create.max.partitions.per.broker", intFrom(1), "20000",
		"Topics are not created on demand once the cluster has this many partitions for each of its brokers."},
	{"highwater.max.producer.ids", longFrom(-1), "-1",
		"The most producers that the node remembers, each counted once for every partition that it writes to. -1 and 0: 2,000,000, or one for each 2 KiB of GOMEMLIMIT if that is fewer."},
	{"highwater.max.groups", intFrom(1), "50000",
		"The most groups that this broker coordinates."},
	{"highwater.max.group.state.bytes", longFrom(-1), "-1",
		"The memory for this broker's groups, with their members and offsets. One group may take a quarter. -1 and 0: 256 MiB, or an eighth of GOMEMLIMIT if that is less."},
	{"highwater.max.transaction.state.bytes", longFrom(-1), "-1",
		"The memory for this broker's transactional ids and their open transactions. -1 and 0: 128 MiB, or a sixteenth of GOMEMLIMIT if that is less."},
	{"highwater.max.fetch.session.partitions", intFrom(1), "200000",
		"The most partitions in all fetch sessions together. A client whose session does not fit names all its partitions in every fetch."},
}
