package interop

import (
	"testing"

	"highwater/test/proc"
)

func TestKafkasLeaderElectionTool(t *testing.T) {
	t.Parallel()
	const topic, elect = "led", "leader-election --topic led --partition 0 --election-type "
	sh := newShell(t, proc.Layout{Combined: 1, Brokers: 2})
	admin, preferred, other := newAdmin(t, sh.cluster), sh.cluster.Node(2), sh.cluster.Node(3)
	replicas := []int32{preferred.ID, other.ID}
	must(t, admin.CreateTopic(topic, nil, replicas))
	sh.run(elect + "preferred").has(`Valid replica already elected for partitions led-0`)

	must(t, preferred.Terminate())
	sh.fail(elect + "preferred").has(`Error completing leader election \(PREFERRED\) for partition: led-0: .*PreferredLeaderNotAvailableException.*`)
	must(t, preferred.Start())
	must(t, admin.AwaitPlacement(topic, 0, proc.Placement{Leader: other.ID, Replicas: replicas, ISR: replicas}))
	sh.run("leader-election --all-topic-partitions --election-type preferred").
		has(`Successfully completed leader election \(PREFERRED\) for partitions led-0`)
	must(t, admin.AwaitPlacement(topic, 0, proc.Placement{Leader: preferred.ID, Replicas: replicas, ISR: replicas}))

	// The only replica in sync goes, and one that has missed a write returns.
	sh.produce(topic, 3)
	must(t, other.Terminate())
	sh.produce(topic, 1)
	must(t, preferred.Terminate())
	must(t, other.Start())
	must(t, other.AwaitReady())
	sh.run(elect + "unclean").has(`Successfully completed leader election \(UNCLEAN\) for partitions led-0`)
	sh.run("get-offsets --topic led").is("led:0:3")
}
