package config

import (
	"slices"

	"highwater/internal/topicconfig"
)

// The keys that this package itself interprets.
const (
	keyNodeID              = "node.id"
	keyBrokerID            = "broker.id"
	keyRoles               = "process.roles"
	keyClusterID           = "highwater.cluster.id"
	keyVoters              = "controller.quorum.voters"
	keyBootstrap           = "controller.quorum.bootstrap.servers"
	keyListeners           = "listeners"
	keyAdvertised          = "advertised.listeners"
	keyProtocolMap         = "listener.security.protocol.map"
	keyControllerNames     = "controller.listener.names"
	keyInterBroker         = "inter.broker.listener.name"
	keyInterBrokerProtocol = "security.inter.broker.protocol"
	keyLogDirs             = "log.dirs"
	keyLogDir              = "log.dir"
	keyMetadataDir         = "metadata.log.dir"
	keyHTTPAddress         = "highwater.http.address"
	keyAssignors           = "group.consumer.assignors"
	keyZooKeeper           = "zookeeper.connect"
)

// setting is one row of the table. An empty default means none, or one that
// is derived from other settings as the help says.
type setting struct {
	name string
	topicconfig.Domain
	defaultValue string
	help         string
}

// section groups settings under a heading of the manual.
type section struct {
	title    string
	settings []setting
}

var (
	text    = topicconfig.Domain{Type: topicconfig.String}
	list    = topicconfig.Domain{Type: topicconfig.List}
	boolean = topicconfig.Domain{Type: topicconfig.Boolean}
)

// RackAwareSelector is the replica.selector.class that sends consumers to their own rack.
const RackAwareSelector = "org.apache.kafka.common.replica.RackAwareReplicaSelector"

const (
	leaderSelector = "org.apache.kafka.common.replica.LeaderSelector"
	unlimited      = "9223372036854775807"
)

func intFrom(lowest int64) topicconfig.Domain  { return topicconfig.AtLeast(topicconfig.Int, lowest) }
func longFrom(lowest int64) topicconfig.Domain { return topicconfig.AtLeast(topicconfig.Long, lowest) }

// table is every setting that a node acts on.
var table = []section{
	{"Identity", []setting{
		{keyNodeID, intFrom(0), "1",
			"This node's id, unique in the cluster."},
		{keyBrokerID, intFrom(-1), "-1",
			"An older name for node.id. If both are set they must agree."},
		{keyRoles, topicconfig.Domain{Type: topicconfig.List, Choices: []string{"broker", "controller"}}, "broker,controller",
			"A broker holds partitions and serves clients. A controller votes on the cluster's metadata."},
		{"broker.rack", text, "",
			"This broker's rack or zone."},
		{keyClusterID, text, "",
			"The cluster that this node must belong to; also read from CLUSTER_ID. Unset, the node adopts the stored id or the quorum's, and a new cluster gets a random one."},
	}},
	{"Listeners", []setting{
		{keyListeners, list, "",
			"Addresses to bind, as NAME://host:port. An empty host binds every interface. Unset: PLAINTEXT://localhost:9092 on a broker and CONTROLLER://localhost:9093 on a controller."},
		{keyAdvertised, list, "",
			"Where others reach each listener, as NAME://host:port. A listener that is left out advertises the address that it binds."},
		{keyProtocolMap, list, "",
			"Each listener's security protocol, as NAME:PROTOCOL. A listener that is named after a protocol needs no entry."},
		{keyControllerNames, list, "CONTROLLER",
			"The listeners that belong to the controller role. Nodes reach controllers at the first."},
		{keyInterBroker, text, "",
			"The listener that brokers replicate over. Unset: the broker's only listener, or else PLAINTEXT."},
		{keyInterBrokerProtocol, topicconfig.OneOf(protocols...), plaintext,
			"An older way to choose the inter-broker listener, by a name that is also a protocol. Set this or inter.broker.listener.name."},
	}},
	{"TLS", tlsSettings},
	{"SASL", saslSettings},
	{"Access control", slices.Concat(aclSettings, principalSettings)},
	{"The quorum", []setting{
		{keyVoters, list, "",
			"Every controller, as id@host:port. With neither this nor controller.quorum.bootstrap.servers, the node is a cluster of its own."},
		{keyBootstrap, list, "",
			"The controllers as host:port, without ids. Ignored if controller.quorum.voters is set."},
		{"controller.quorum.election.timeout.ms", intFrom(1), "1000",
			"How long a controller goes without word from the quorum's leader before it may stand for election."},
		{"broker.heartbeat.interval.ms", intFrom(1), "500",
			"How often a broker tells the controller that it is alive. Kafka's default is 2000."},
		{"broker.session.timeout.ms", intFrom(1), "3000",
			"The controller fences a broker that has been silent this long, and moves its leaderships. Kafka's default is 9000."},
		{"controlled.shutdown.enable", boolean, "true",
			"Hand leaderships to other brokers before stopping."},
		{"highwater.metadata.snapshot.entries", intFrom(1), "10000",
			"The number of metadata changes between two snapshots of the metadata."},
	}},
	{"Storage", []setting{
		{keyLogDirs, list, "",
			"The directories that hold partitions, usually one per disk. Unset: log.dir."},
		{keyLogDir, list, "./data",
			"Used when log.dirs is not set."},
		{keyMetadataDir, text, "",
			"The directory that holds the cluster's metadata. Unset: the first log directory."},
		{"num.recovery.threads.per.data.dir", intFrom(1), "2",
			"How many logs of each directory are recovered at once after a crash."},
		{"log.flush.offset.checkpoint.interval.ms", intFrom(0), "60000",
			"How often each log's recovery point is saved, besides about a minute after a write. Recovery after a crash reads from the saved point."},
		{"highwater.log.dir.reserve.bytes", longFrom(-1), "-1",
			"How much of each volume records leave free. Offsets, group state and transaction markers may use half of it; the rest is for metadata, checkpoints and the cleaner. -1: a tenth of the volume, up to 2 GiB."},
		{"highwater.log.dir.hang.timeout.ms", intFrom(1000), "30000",
			"How long one disk operation may take before the broker gives up the leaderships in that directory. A sync in progress adds a second for each 16 MiB that it has to write."},
		{"highwater.log.scrub.bytes.per.second", longFrom(0), "16777216",
			"The most that the node reads to check its segments for damage, over all directories. 0: it checks only what a reader has trouble with."},
		{"remote.log.storage.system.enable", topicconfig.TieredStorage, "false",
			"Tiered storage is not supported, so true stops the start."},
		{"producer.id.expiration.ms", intFrom(1), "86400000",
			"A partition forgets the sequence numbers of a producer that has been silent this long."},
	}},
	{"Retention and compaction", []setting{
		{"log.retention.check.interval.ms", longFrom(1), "300000",
			"How often segments that are too old, beyond a log's size or below its start are removed."},
		{"log.cleaner.enable", boolean, "true",
			"Compact the topics that ask for it. Without that, committed offsets pile up for ever."},
		{"log.cleaner.threads", intFrom(0), "1",
			"How many logs are compacted at once."},
		{"log.cleaner.dedupe.buffer.size", longFrom(1 << 20), "134217728",
			"The memory for keys, shared among the threads and held only during a pass. A key takes its length plus about 18 bytes; a log with more keys than fit takes several passes. If not set, at most a quarter of GOMEMLIMIT."},
		{"log.cleaner.io.buffer.load.factor", topicconfig.Between(topicconfig.Double, 0, 1), "0.9",
			"How full the hash table of those keys may get. A fuller one holds more keys, and is slower."},
		{"log.cleaner.backoff.ms", longFrom(0), "15000",
			"How long the cleaner rests when no log is due."},
		{"log.cleaner.io.max.bytes.per.second", topicconfig.AtLeast(topicconfig.Double, 1), "1.7976931348623157E308",
			"The most that compaction reads and writes, over all threads."},
	}},
	{"Replication", []setting{
		{"replica.lag.time.max.ms", longFrom(1), "30000",
			"A follower that has not caught up for this long leaves the in-sync replicas."},
		{"num.replica.fetchers", intFrom(1), "1",
			"How many connections a follower fetches over from each leader."},
		{"replica.fetch.wait.max.ms", intFrom(0), "500",
			"How long a leader may hold a follower's fetch while it waits for records."},
		{"replica.fetch.min.bytes", intFrom(0), "1",
			"How many bytes a follower's fetch waits for."},
		{"replica.fetch.max.bytes", intFrom(0), "1048576",
			"The most that a follower fetches of one partition at a time. A larger batch still gets through."},
		{"replica.fetch.response.max.bytes", intFrom(0), "10485760",
			"The most that a follower fetches in one request. A larger batch still gets through."},
		{"replica.fetch.backoff.ms", intFrom(0), "1000",
			"How long a follower waits before it retries a partition whose fetch failed."},
		{"replica.selector.class", topicconfig.OneOf("", leaderSelector, RackAwareSelector), "",
			"Which replica a consumer is told to read: the leader, or with the rack-aware class an in-sync one in its client.rack."},
		{topicconfig.LeaderRateKey, topicconfig.Rate, unlimited,
			"Bytes a second that this broker sends to out-of-sync followers, for the replicas in leader.replication.throttled.replicas."},
		{topicconfig.FollowerRateKey, topicconfig.Rate, unlimited,
			"Bytes a second that this broker fetches while out of sync, for the replicas in follower.replication.throttled.replicas."},
		{topicconfig.MoveRateKey, topicconfig.Rate, unlimited,
			"Bytes a second that this broker copies between its log directories."},
		{"replica.socket.timeout.ms", intFrom(1), "30000",
			"How long a follower waits for a leader's reply."},
		{"replica.high.watermark.checkpoint.interval.ms", longFrom(1), "5000",
			"How often high watermarks are saved."},
		{"auto.leader.rebalance.enable", boolean, "true",
			"Give each partition back to its preferred leader, the first of its replicas, once that is in sync."},
		{"leader.imbalance.check.interval.seconds", longFrom(1), "300",
			"How often the controller does so."},
	}},
	{"Connections", connectionSettings},
	{"Requests", []setting{
		{"socket.request.max.bytes", intFrom(1), "104857600",
			"A larger request closes its connection."},
		{"highwater.non.produce.request.max.bytes", intFrom(1024), "4194304",
			"The same for a client's requests other than Produce."},
		{"highwater.decoded.request.max.bytes", intFrom(1 << 20), "33554432",
			"A request that would take more memory once decoded closes its connection. The default allows some 100,000 topics or partitions."},
		{"queued.max.request.bytes", longFrom(-1), "-1",
			"The memory for clients' requests as they arrive, over all connections. Decoded requests get half as much again, and so do other nodes'. While it is used up, reading pauses and stalled connections are closed. -1 and 0 mean 128 MiB, or a sixth of GOMEMLIMIT if that is less; in Kafka they mean no limit."},
		{"fetch.max.bytes", intFrom(1024), "57671680",
			"The most that one fetch returns, whatever the client asks for. A larger batch still gets through."},
		{"max.incremental.fetch.session.cache.slots", intFrom(0), "1000",
			"How many fetch sessions are kept. A client without one names all its partitions in every fetch."},
		{"max.request.partition.size.limit", intFrom(1), "2000",
			"The most partitions in one page of DescribeTopicPartitions."},
	}},
	{"Limits on clients' state", stateSettings},
	{"Classic groups", []setting{
		{"group.min.session.timeout.ms", intFrom(1), "6000",
			"The shortest session that a member may ask for."},
		{"group.max.session.timeout.ms", intFrom(1), "1800000",
			"The longest session that a member may ask for."},
		{"group.initial.rebalance.delay.ms", intFrom(0), "3000",
			"How long an empty group waits for more members before it rebalances."},
		{"group.max.size", intFrom(1), "2147483647",
			"The most members of a classic group."},
	}},
	{"Consumer groups (KIP-848)", []setting{
		{"group.consumer.session.timeout.ms", intFrom(1), "45000",
			"A member that is silent this long is removed from its group."},
		{"group.consumer.min.session.timeout.ms", intFrom(1), "45000",
			"The shortest session that may be set, here or on a group."},
		{"group.consumer.max.session.timeout.ms", intFrom(1), "60000",
			"The longest session that may be set, here or on a group."},
		{"group.consumer.heartbeat.interval.ms", intFrom(1), "5000",
			"How often members are told to send heartbeats."},
		{"group.consumer.min.heartbeat.interval.ms", intFrom(1), "5000",
			"The shortest heartbeat interval that may be set, here or on a group."},
		{"group.consumer.max.heartbeat.interval.ms", intFrom(1), "15000",
			"The longest heartbeat interval that may be set, here or on a group."},
		{"group.consumer.assignment.interval.ms", intFrom(0), "1000",
			"The least time between two assignments of one group, so that members who arrive together share one."},
		{"group.consumer.min.assignment.interval.ms", intFrom(0), "0",
			"The shortest assignment interval that may be set, here or on a group."},
		{"group.consumer.max.assignment.interval.ms", intFrom(0), "15000",
			"The longest assignment interval that may be set, here or on a group."},
		{"group.consumer.max.size", intFrom(1), "2147483647",
			"The most members of a consumer group."},
		{keyAssignors, topicconfig.Domain{Type: topicconfig.List, Choices: []string{"uniform", "range"}}, "uniform,range",
			"The assignors that members may ask for. The first serves a group that asks for none."},
		{"group.consumer.migration.policy", topicconfig.OneOf("bidirectional", "upgrade", "downgrade", "disabled"), "bidirectional",
			"In which directions a group with members may change protocol. An upgrade goes from classic to consumer."},
	}},
	{"Committed offsets", []setting{
		{"offsets.topic.num.partitions", intFrom(1), "50",
			"The partitions of __consumer_offsets, which is created on first use."},
		{"offsets.topic.replication.factor", topicconfig.AtLeast(topicconfig.Short, 1), "3",
			"Its replicas. Unset, a cluster of fewer than three brokers uses them all. Set, groups are not served until there are this many brokers."},
		{"offsets.topic.segment.bytes", intFrom(1 << 20), "104857600",
			"Its segment size. Smaller segments are compacted sooner, and so load faster."},
		{"offsets.topic.compression.codec", topicconfig.Between(topicconfig.Int, 0, 4), "0",
			"How its batches are compressed: 0 not at all, 1 gzip, 2 snappy, 3 lz4, 4 zstd."},
		{"offsets.commit.timeout.ms", intFrom(1), "5000",
			"How long a coordinator waits for a write to be replicated."},
		{"offsets.retention.minutes", intFrom(1), "10080",
			"How long an offset is kept once its group is empty, or no longer subscribes to its topic."},
		{"offsets.retention.check.interval.ms", longFrom(1), "600000",
			"How often expired offsets and groups are removed."},
		{"offset.metadata.max.bytes", intFrom(0), "4096",
			"The longest text that may be committed with an offset."},
	}},
	{"Transactions", []setting{
		{"transaction.max.timeout.ms", intFrom(1), "900000",
			"The longest transaction timeout that a producer may ask for."},
		{"transactional.id.expiration.ms", intFrom(1), "604800000",
			"A transactional id with no open transaction is forgotten after this long unused."},
		{"transaction.remove.expired.transaction.cleanup.interval.ms", intFrom(1), "3600000",
			"How often such ids are looked for."},
		{"transaction.two.phase.commit.enable", topicconfig.TwoPhaseCommit, "false",
			"Two-phase commit is not supported, so true stops the start."},
		{"transaction.state.log.num.partitions", intFrom(1), "50",
			"The partitions of __transaction_state, which is created on first use."},
		{"transaction.state.log.replication.factor", topicconfig.AtLeast(topicconfig.Short, 1), "3",
			"Its replicas. Unset, a cluster of fewer than three brokers uses them all. Set, transactions are not served until there are this many brokers."},
		{"transaction.state.log.min.isr", intFrom(1), "2",
			"Its min.insync.replicas, which is capped at its number of replicas."},
		{"transaction.state.log.segment.bytes", intFrom(1 << 20), "104857600",
			"Its segment size."},
	}},
	{"Monitoring", []setting{
		{keyHTTPAddress, text, "127.0.0.1:9404",
			"Where /metrics, /healthz and /readyz are served, as host:port; empty for nowhere. If the default port is taken, the node warns and runs without them."},
		{"highwater.metrics.per.partition.enable", boolean, "false",
			"Whether /metrics has series for each partition: its size, offsets and ISR, and each group's lag in it."},
		{"highwater.http.pprof.enable", boolean, "false",
			"Whether the HTTP address serves Go's profiles under /debug/pprof/, to anybody who may see its page."},
		{"highwater.logging.level", topicconfig.OneOf("debug", "info", "warn", "error"), "info",
			"The least severe messages that are logged, until the broker-loggers resource changes that. Administrative changes are always logged."},
		{"highwater.logging.format", topicconfig.OneOf("text", "json"), "text",
			"How the log is written to standard error: for people, or as one JSON object a line."},
	}},
	{"Securing the HTTP address", httpSettings},
	{"Creating and deleting topics", []setting{
		{"num.partitions", intFrom(1), "1",
			"The partitions of a topic whose creator does not choose."},
		{"default.replication.factor", topicconfig.AtLeast(topicconfig.Short, 1), "1",
			"The replicas of a topic whose creator does not choose."},
		{"auto.create.topics.enable", boolean, "true",
			"Create a topic when a client asks about it and allows that."},
		{"delete.topic.enable", boolean, "true",
			"Allow topics to be deleted."},
	}},
}

// settings is the table as one list, followed by the defaults for topics.
var settings = func() []setting {
	var all []setting
	for _, section := range table {
		all = append(all, section.settings...)
	}
	for _, topic := range topicconfig.Settings {
		if topic.BrokerName == "" {
			continue
		}
		all = append(all, setting{topic.BrokerName, topic.Domain, topic.Default, topic.Help})
		for _, fallback := range topic.Fallbacks {
			all = append(all, setting{fallback.Name, fallback.Domain, fallback.Default, "Used when " + topic.BrokerName + " is not set."})
		}
	}
	return all
}()

func find(key string) (setting, bool) {
	i := slices.IndexFunc(settings, func(s setting) bool { return s.name == key })
	if i < 0 {
		return setting{}, false
	}
	return settings[i], true
}

func mustFind(key string) setting {
	s, ok := find(key)
	if !ok {
		panic("config: no setting is named " + key)
	}
	return s
}
