package formats

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (o opened) wantLines(what string, got []string, want ...string) {
	o.Helper()
	slices.Sort(got)
	o.want(what, got, want)
}

func (o opened) findsSettings() {
	stored := func(kind kmsg.ConfigResourceType, name string, source kmsg.ConfigSource) (lines []string) {
		request := &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kind, ResourceName: name}}}
		reply, err := request.RequestWith(o.ctx, o.client)
		must(o.T, err)
		for _, c := range reply.Resources[0].Configs {
			if c.Source == source {
				lines = append(lines, c.Name+"="+*c.Value)
			}
		}
		return lines
	}
	const topic, broker = kmsg.ConfigResourceTypeTopic, kmsg.ConfigResourceTypeBroker
	o.wantLines("settings of orders", stored(topic, "orders", kmsg.ConfigSourceDynamicTopicConfig), "retention.ms=-1", "segment.ms=10000")
	o.wantLines("settings of prices", stored(topic, "prices", kmsg.ConfigSourceDynamicTopicConfig), "cleanup.policy=compact",
		"delete.retention.ms=1", "min.cleanable.dirty.ratio=0.0", "min.compaction.lag.ms=3153600000000", "retention.ms=-1", "segment.ms=1")
	o.wantLines("settings of all brokers", stored(broker, "1", kmsg.ConfigSourceDynamicDefaultBrokerConfig), "log.retention.bytes=5000000000")
	o.wantLines("settings of broker 1", stored(broker, "1", kmsg.ConfigSourceDynamicBrokerConfig), "message.max.bytes=2000000")
	o.wantLines("settings of a group", stored(kmsg.ConfigResourceTypeGroupConfig, "audit", kmsg.ConfigSourceGroupConfig), "consumer.session.timeout.ms=50000")
}

func (o opened) findsUsers() {
	users, err := o.admin.DescribeUserSCRAMs(o.ctx)
	must(o.T, err, users.Error())
	var got []string
	for name, user := range users {
		for _, c := range user.CredInfos {
			got = append(got, fmt.Sprint(name, " ", c.Mechanism, " ", c.Iterations))
		}
	}
	o.wantLines("users", got, "admin SCRAM-SHA-256 4096", "alice SCRAM-SHA-256 5000", "alice SCRAM-SHA-512 5000", "node SCRAM-SHA-256 4096")
}

// findsACLs also has alice log in, and meet them.
func (o opened) findsACLs() {
	request := &kmsg.DescribeACLsRequest{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kadm.ACLPatternAny, Operation: kadm.OpAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
	reply, err := request.RequestWith(o.ctx, o.client)
	must(o.T, err)
	var got []string
	for _, r := range reply.Resources {
		for _, a := range r.ACLs {
			got = append(got, fmt.Sprintf("%s %s %s %s %s %s %s", a.PermissionType, a.Principal, a.Host, a.Operation, r.ResourceType, r.ResourcePatternType, r.ResourceName))
		}
	}
	o.wantLines("ACLs", got,
		"ALLOW User:alice * ALL GROUP LITERAL billing",
		"ALLOW User:alice * READ TOPIC PREFIXED ord",
		"DENY User:* 192.0.2.1 DESCRIBE CLUSTER LITERAL kafka-cluster",
		"DENY User:* 192.0.2.1 DESCRIBE TRANSACTIONAL_ID LITERAL *")

	o.read("alice", "orders", 0, 1)
	alice := o.connect("alice", kgo.DisableIdempotentWrite())
	defer alice.Close()
	if err := alice.ProduceSync(o.ctx, &kgo.Record{Topic: "orders"}).FirstErr(); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		o.Errorf("alice's write ended with %v", err)
	}
}

func (o opened) findsQuotas() {
	quotas, err := o.admin.DescribeClientQuotas(o.ctx, false, nil)
	must(o.T, err)
	var got []string
	for _, q := range quotas {
		names := make(map[string]string)
		for _, part := range q.Entity {
			names[part.Type] = *cmp.Or(part.Name, new("(default)"))
		}
		for _, v := range q.Values {
			got = append(got, fmt.Sprintf("%v %s=%.1f", names, v.Key, v.Value))
		}
	}
	o.wantLines("quotas", got,
		"map[client-id:batch user:(default)] consumer_byte_rate=2048.0",
		"map[user:alice] producer_byte_rate=1048576.0",
		"map[user:alice] request_percentage=12.5")
}
