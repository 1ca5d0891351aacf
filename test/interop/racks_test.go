package interop

import (
	"fmt"
	"slices"
	"testing"

	"highwater/test/proc"
)

func TestConsumersReadFromTheirOwnRack(t *testing.T) {
	t.Parallel()
	c := proc.NewCluster(t, proc.Layout{Combined: 3, Settings: map[string]string{
		"replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
	}})
	for _, node := range c.Nodes {
		node.Settings["broker.rack"] = fmt.Sprint("rack-", node.ID)
	}
	must(t, c.Start())
	helper, admin := franz{inTheClear(c)}, newAdmin(t, c)

	rackAware := slices.DeleteFunc(slices.Clone(families), func(f family) bool {
		return !slices.Contains([]string{"java", "kcat", "confluent-kafka"}, f.name)
	})
	together(t, rackAware, func(t *testing.T, f family) {
		topic, values := f.name, compressibleValues(f.name, 100)
		must(t, admin.CreateTopic(topic, nil, []int32{1, 2, 3}))
		must(t, helper.produce(patiently(t), write{topic, 0, "none", "all", values}))
		consumer := f.connect(t, inTheClear(c).through(0))

		for _, local := range c.Nodes {
			before := bytesOut(t, c, topic)
			expectRead(t, consumer, read{Topic: topic, Count: len(values), Rack: local.Settings["broker.rack"]}, values, 0)
			for id, after := range bytesOut(t, c, topic) {
				if sent := after - before[id]; (sent > 0) != (id == local.ID) {
					t.Errorf("broker %d sent %g bytes to a consumer in the rack of broker %d", id, sent, local.ID)
				}
			}
		}
	})
}

// bytesOut returns how much of a topic each broker has sent to consumers.
func bytesOut(t *testing.T, c *proc.Cluster, topic string) map[int32]float64 {
	sent := map[int32]float64{}
	for _, node := range c.Brokers {
		value, err := node.Metric(fmt.Sprintf("kafka_server_brokertopicmetrics_bytesout_total{topic=%q}", topic))
		must(t, err)
		sent[node.ID] = value
	}
	return sent
}

func newAdmin(t *testing.T, c *proc.Cluster) proc.Admin {
	client, err := franz{inTheClear(c)}.open()
	must(t, err)
	t.Cleanup(client.Close)
	return proc.Admin{Client: client}
}
