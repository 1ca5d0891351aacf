package main

import (
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/secure"
)

func (w *writer) users() {
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := w.admin.AlterUserSCRAMs(w.ctx, nil, []kadm.UpsertSCRAM{
			{User: "alice", Mechanism: mechanism, Iterations: 5000, Password: secure.Password("alice")},
		})
		w.check(err, altered.Error())
	}
}

func (w *writer) acls() {
	for _, rules := range []*kadm.ACLBuilder{
		kadm.NewACLs().Allow("User:alice").Topics("ord").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpRead),
		kadm.NewACLs().Allow("User:alice").Groups("billing").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpAll),
		kadm.NewACLs().Deny("User:*").DenyHosts("192.0.2.1").Clusters().TransactionalIDs("*").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe),
	} {
		results, err := w.admin.CreateACLs(w.ctx, rules)
		w.check(err)
		for _, result := range results {
			w.check(result.Err)
		}
	}
}

func (w *writer) quotas() {
	results, err := w.admin.AlterClientQuotas(w.ctx, []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "user", Name: new("alice")}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1 << 20}, {Key: "request_percentage", Value: 12.5}},
	}, {
		Entity: kadm.ClientQuotaEntity{{Type: "user"}, {Type: "client-id", Name: new("batch")}},
		Ops:    []kadm.AlterClientQuotaOp{{Key: "consumer_byte_rate", Value: 2048}},
	}})
	w.check(err)
	for _, result := range results {
		w.check(result.Err)
	}
}

func (w *writer) settings() {
	w.set(kmsg.ConfigResourceTypeBroker, "", "log.retention.bytes", "5000000000")
	w.set(kmsg.ConfigResourceTypeBroker, "1", "message.max.bytes", "2000000")
	w.set(kmsg.ConfigResourceTypeGroupConfig, "audit", "consumer.session.timeout.ms", "50000")
}

func (w *writer) set(kind kmsg.ConfigResourceType, resource, name, value string) {
	request := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kind, ResourceName: resource, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: name, Value: &value}},
	}}}
	reply, err := request.RequestWith(w.ctx, w.client)
	if w.check(err); err == nil {
		w.check(kerr.ErrorForCode(reply.Resources[0].ErrorCode))
	}
}
