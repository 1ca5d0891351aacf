package wire

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

// auditLog follows the audit lines of all nodes.
type auditLog struct {
	t     *testing.T
	nodes *cluster.Cluster
	seen  int
}

var auditLine = regexp.MustCompile(`(?m)\.audit (.*)$`)

// gained requires one new line for each pattern, from clientID, and no other.
func (a *auditLog) gained(clientID string, patterns ...string) {
	a.t.Helper()
	lines := auditLine.FindAllStringSubmatch(a.nodes.Journal(), -1)[a.seen:]
	a.seen += len(lines)
	if len(lines) != len(patterns) {
		a.t.Fatalf("got %q, want %q", lines, patterns)
	}
	who := regexp.MustCompile(`"principal": "User:ANONYMOUS", "remote": "client:[1-9]\d*", "client_id": "` + clientID + `"`)
	for i, pattern := range patterns {
		if line := lines[i][1]; !regexp.MustCompile("^"+pattern).MatchString(line) || !who.MatchString(line) {
			a.t.Errorf("got %s, want %s from %s", line, pattern, clientID)
		}
	}
}

func TestEachAdministrativeChangeIsLoggedOnceWithWhoAsked(t *testing.T) {
	cluster.Run(t, cluster.Separate("highwater.logging.level=error", "auto.create.topics.enable=true"), func(t *testing.T, nodes *cluster.Cluster) {
		ctx, log, c := t.Context(), &auditLog{t: t, nodes: nodes}, connect(t, nodes, 1)
		admin := kadm.NewClient(nodes.Client(kgo.ClientID("ops")))
		did := func(_ any, err error) { t.Helper(); must(t, err) }

		did(admin.ValidateCreateTopics(ctx, 1, 3, nil, "t"))
		did(admin.CreateTopics(ctx, 1, 3, map[string]*string{"retention.ms": new("60000")}, "t"))
		did(admin.CreateTopics(ctx, 1, 3, nil, "t"))
		log.gained("ops", `created a topic {"topic": "t", .*"partitions": 1, "replication_factor": 3, "settings": {"retention.ms":"60000"}`)
		did(admin.UpdatePartitions(ctx, 2, "t"))
		log.gained("ops", `added partitions {"topic": "t", "partitions": 2`)
		did(admin.AlterTopicConfigsState(ctx, nil, "t"))
		log.gained("ops", `replaced settings {"kind": "topic", "name": "t", "settings": {}`)

		c.alterConfigs(ofLoggers(1).edited("storage=FATAL"), ofTopic("t").edited("cleanup.policy+=compact", "-retention.ms"))
		log.gained("wire", `changed settings .*{"cleanup.policy":"\(append\) compact","retention.ms":"\(default\)"}`, `changed log levels {"levels": {"storage":"FATAL"}`)
		ask[kmsg.Response](c, &kmsg.MetadataRequest{Version: 4, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("auto")}}})
		log.gained("wire", `created a topic {"topic": "auto".*"api": "Metadata"`)

		did(admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: new("app")}}, Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1e7}},
		}}))
		log.gained("ops", `changed quotas {"entity": {"client-id":"app"}, "quotas": {"producer_byte_rate":"10000000"}`)

		old := nodes.Image().Topic("t").Partitions[0].Replicas
		did(admin.AlterPartitionAssignments(ctx, kadm.AlterPartitionAssignmentsReq{"t": {0: {old[1], old[2], old[0]}}}))
		log.gained("ops", fmt.Sprintf(`reassigned partitions {"topic": "t", "partitions": \[0\], "to": \[\[%d,%d,%d\]\].*"api": "AlterPartitionReassignments"`, old[1], old[2], old[0]))
		did(admin.ElectLeaders(ctx, kadm.ElectPreferredReplica, kadm.TopicsSet{"t": {0: {}, 1: {}}}))
		log.gained("ops", `elected leaders {"topic": "t", "partitions": \[0\], "election": "preferred"`)
		did(admin.DeleteRecords(ctx, kadm.OffsetsList{{Topic: "t", Partition: 1}}.Offsets()))
		log.gained("ops", `deleted records {"topic": "t", "partitions": \[1\], "to": \[0\]`)
		did(admin.AlterBrokerReplicaLogDirs(ctx, 1, kadm.AlterReplicaLogDirsReq{cluster.DataDir: {"t": {1: {}}}}))
		log.gained("ops", `assigned replicas to a directory {"topic": "t", "partitions": \[1\], "directory": "`+cluster.DataDir)

		must(t, admin.CommitAllOffsets(ctx, "g", kadm.OffsetsList{{Topic: "t"}, {Topic: "t", Partition: 1}}.Offsets()))
		log.gained("ops", `created a topic {"topic": "__consumer_offsets".*"api": "FindCoordinator"`)
		did(admin.DeleteOffsets(ctx, "g", kadm.TopicsSet{"t": {1: {}}}))
		log.gained("ops", `deleted offsets {"topic": "t", "partitions": \[1\], "group": "g"`)
		did(admin.DeleteGroups(ctx, "g"))
		log.gained("ops", `deleted a group {"group": "g"`)
		did(admin.DeleteTopics(ctx, "t"))
		log.gained("ops", `deleted a topic {"topic": "t"`)
		want(t, strings.Count(nodes.Journal(), "deleted a topic"), 1)

		leaver := nodes.Controller().ID
		must(t, nodes.RemoveVoter(leaver))
		must(t, nodes.AddVoter(leaver))
		log.gained(`[^"]*`, fmt.Sprint(`removed a voter {"voter": `, leaver), fmt.Sprint(`added a voter {"voter": `, leaver))

		nodes.Add(4, cluster.Broker).Start()
		nodes.AwaitActive(4)
		nodes.Discard(4)
		nodes.AwaitFenced(4)
		ask[kmsg.Response](c, &kmsg.UnregisterBrokerRequest{BrokerID: 4})
		log.gained("wire", `unregistered a broker {"broker": 4`)
	})
}

func TestAPartitionThatIsNamedTwiceIsLoggedOnce(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, nodes *cluster.Cluster) {
		log, c := &auditLog{t: t, nodes: nodes}, connect(t, nodes, 1)
		nodes.CreateTopic("t", []int32{1})
		log.gained(`[^"]*`, "created a topic")

		twice := []kmsg.AlterReplicaLogDirsRequestDirTopic{{Topic: "t", Partitions: []int32{0, 0}}}
		ask[kmsg.Response](c, &kmsg.AlterReplicaLogDirsRequest{Version: 2, Dirs: []kmsg.AlterReplicaLogDirsRequestDir{
			{Dir: "/absent", Topics: twice}, {Dir: cluster.DataDir, Topics: twice},
		}})
		log.gained("wire", `assigned replicas to a directory {"topic": "t", "partitions": \[0\], "directory": "`+cluster.DataDir)

		deletion := func(partition int32) kmsg.DeleteRecordsRequestTopic {
			return kmsg.DeleteRecordsRequestTopic{Topic: "t", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: partition}}}
		}
		const absent = 7
		ask[kmsg.Response](c, &kmsg.DeleteRecordsRequest{
			Version: 2, TimeoutMillis: 1000, Topics: []kmsg.DeleteRecordsRequestTopic{deletion(0), deletion(0), deletion(absent)},
		})
		log.gained("wire", `deleted records {"topic": "t", "partitions": \[0\], "to": \[0\]`)
	})
}
