package api

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"highwater/internal/liveconfig"
	"highwater/internal/server"
	"highwater/internal/topicconfig"
)

// everyday are the APIs, besides those named Describe or List, that change
// nothing or are the ordinary work of producers and consumers.
var everyday = []kmsg.Key{
	kmsg.Produce, kmsg.Fetch, kmsg.Metadata, kmsg.ApiVersions, kmsg.InitProducerID, kmsg.OffsetForLeaderEpoch, kmsg.FindCoordinator,
	kmsg.JoinGroup, kmsg.SyncGroup, kmsg.Heartbeat, kmsg.LeaveGroup, kmsg.ConsumerGroupHeartbeat, kmsg.ConsumerGroupDescribe,
	kmsg.OffsetCommit, kmsg.TxnOffsetCommit, kmsg.OffsetFetch, kmsg.AddPartitionsToTxn, kmsg.AddOffsetsToTxn, kmsg.EndTxn,
	kmsg.SASLHandshake, kmsg.SASLAuthenticate,
}

func TestEveryAPIThatChangesSomethingIsAudited(t *testing.T) {
	for _, row := range routerFor(true, true).table() {
		if row.on&(clients|admins) == 0 || row.key.Request() == nil { // Our own keys log for themselves.
			continue
		}
		name := row.key.Name()
		exempt := strings.HasPrefix(name, "Describe") || strings.HasPrefix(name, "List") || slices.Contains(everyday, row.key)
		if audited := auditors[row.key] != nil; audited == exempt {
			t.Errorf("%s must be in exactly one of auditors and everyday", name)
		} else if audited {
			auditors[row.key](trail{router: &Router{Services: Services{Audit: zap.NewNop()}}, call: &server.Call{}}, row.key.Request(), row.key.Response())
		}
	}
}

func TestTheAuditLogHidesSecretsAndSaysWhenTheOutcomeIsUnknown(t *testing.T) {
	core, logged := observer.New(zap.InfoLevel)
	r := &Router{Services: Services{Audit: zap.New(core)}}
	secret := liveconfig.Setting{Name: "key.password"}
	secret.Type = topicconfig.Password
	r.Static.Settings = []liveconfig.Setting{secret}
	for _, test := range []struct {
		name string
		code int16
		want string
	}{
		{"key.password", 0, "replaced settings map[key.password:(hidden)]"},
		{"log.retention.ms", 0, "replaced settings map[log.retention.ms:7]"},
		{"never.checked", kerr.RequestTimedOut.Code, "may have replaced settings map[never.checked:(hidden)]"},
		{"retention.ms", kerr.RequestTimedOut.Code, "may have replaced settings map[retention.ms:7]"},
		{"retention.ms", kerr.InvalidConfig.Code, ""},
	} {
		configs := []kmsg.AlterConfigsRequestResourceConfig{{Name: test.name, Value: new("7")}}
		auditAlterConfigs(r.trailOf(context.Background(), &server.Call{Remote: new(net.TCPAddr)}),
			&kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{{Configs: configs}}},
			&kmsg.AlterConfigsResponse{Resources: []kmsg.AlterConfigsResponseResource{{ErrorCode: test.code}}})
		var got string
		for _, line := range logged.TakeAll() {
			got += fmt.Sprint(line.Message, " ", line.ContextMap()["settings"])
		}
		if got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}
