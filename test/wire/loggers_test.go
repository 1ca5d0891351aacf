package wire

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

func ofLoggers(node int32) configurable {
	return configurable{kmsg.ConfigResourceTypeBrokerLogger, fmt.Sprint(node)}
}

func TestLogLevelsChangeAtRunTimeOnBrokersAndControllers(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		for _, n := range nodes.Nodes() {
			port := cluster.ClientPort
			if nodes.Image().Broker(n.ID) == nil {
				port = cluster.ControllerPort
			}
			c, loggers := connectTo(t, nodes, n.ID, port), ofLoggers(n.ID)
			warns := func() bool {
				before := strings.Count(nodes.Journal(), "closing a connection")
				connectTo(t, nodes, n.ID, port).refuses(&kmsg.StopReplicaRequest{})
				return strings.Count(nodes.Journal(), "closing a connection") > before
			}
			level := func(name string) string { return *c.config(loggers, name).Value }

			want(t, c.config(loggers, "root").Source, kmsg.ConfigSourceDynamicBrokerLoggerConfig)
			want(t, level("root"), "INFO", n.ID)
			c.configure(loggers, "root=ERROR")
			want(t, warns(), false, n.ID)
			c.configure(loggers, "server=WARN")
			want(t, []any{warns(), level("server"), level("storage")}, []any{true, "WARN", "ERROR"}, n.ID)
			c.configure(loggers, "-server")
			want(t, []any{warns(), level("server")}, []any{false, "ERROR"}, n.ID)
		}
	})
}

func TestABadChangeOfLogLevelsChangesNone(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for edit, err := range map[string]*kerr.Error{
			"kafka.server=INFO": kerr.InvalidConfig, "audit=ERROR": kerr.InvalidConfig, "root=LOUD": kerr.InvalidConfig, "root=warn": kerr.InvalidConfig,
			"-root": kerr.InvalidRequest, "root+=INFO": kerr.InvalidRequest, "root": kerr.InvalidRequest, "storage=WARN": kerr.InvalidRequest,
		} {
			wantCode(t, c.alterConfigs(ofLoggers(1).edited("storage=DEBUG", edit))[0].ErrorCode, err, edit)
		}
		wantCode(t, c.alterConfigs(ofLoggers(2).edited("storage=DEBUG"))[0].ErrorCode, kerr.InvalidRequest)
		trial := &kmsg.IncrementalAlterConfigsRequest{ValidateOnly: true, Resources: []kmsg.IncrementalAlterConfigsRequestResource{ofLoggers(1).edited("storage=DEBUG")}}
		wantCode(t, ask[*kmsg.IncrementalAlterConfigsResponse](c, trial).Resources[0].ErrorCode, nil)
		want(t, *c.config(ofLoggers(1), "storage").Value, "INFO")
	})
}
