package scenario

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

func askForElection(c *cluster.Cluster, topic *cluster.Topic, via int32, kind int8) error {
	return kerr.ErrorForCode(cluster.Ask[*kmsg.ElectLeadersResponse](c, via, topic.ElectRequest(kind)).Topics[0].Partitions[0].ErrorCode)
}

// atEachEnd damages the first, a middle and the last segment in turn.
func atEachEnd(t *testing.T, story func(t *testing.T, c *cluster.Cluster, base int)) {
	for _, base := range []int{0, 4, 10} {
		t.Run(fmt.Sprint("segment", base), func(t *testing.T) {
			cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) { story(t, c, base) })
		})
	}
}

func TestADamagedReplicaIsNotElectedAsPreferred(t *testing.T) {
	cluster.Run(t, cluster.OneController(slowRepairs), func(t *testing.T, c *cluster.Cluster) {
		r := newRotting(t, c, abc, throttledFollowers)
		r.pad(300)
		r.restartWith(1, 4, empty)
		r.awaitUnderRepair(1)
		if err := askForElection(c, r.Topic, 2, 0); !errors.Is(err, kerr.PreferredLeaderNotAvailable) {
			t.Errorf("the election gave %v", err)
		}
		r.awaitRepaired(1)
		if err := askForElection(c, r.Topic, 2, 0); err != nil {
			t.Errorf("after the repair, the election gave %v", err)
		}
	})
}

func TestADamagedReplicaThatWasLastInTheISRServesUntilASoundOneIsBack(t *testing.T) {
	atEachEnd(t, func(t *testing.T, c *cluster.Cluster, base int) {
		r := newRotting(t, c, abc)
		c.Node(3).Terminate()
		c.Node(2).Terminate()
		r.restartWith(1, base, empty)
		damagedKept, soundKept := r.keeps(1), r.keeps(2, 3)
		r.AwaitLeader(1)
		r.add(2)
		r.wantServedFrom(6)
		time.Sleep(time.Minute)
		damagedKept()

		c.Node(2).Start()
		r.awaitRepaired(1)
		soundKept()
		r.Want(r.values...)
	})
}

func TestADamagedReplicaLeavesTheELRBeforeItCanBeElected(t *testing.T) {
	atEachEnd(t, func(t *testing.T, c *cluster.Cluster, base int) {
		r := newRotting(t, c, abc, minISR2)
		c.Node(3).Terminate()
		c.Node(2).Terminate()
		r.restartWith(1, base, empty)
		c.AwaitActive(1)
		time.Sleep(10 * time.Second)
		if p := r.Partition(); p.Leader != -1 || !slices.Equal(p.ELR, []int32{2}) {
			t.Fatalf("the leader is %d and the ELR %v", p.Leader, p.ELR)
		}
		kept := r.keeps(2)
		c.Node(2).Start()
		r.awaitRepaired(1)
		kept()
	})
}

func TestADamagedLogLosesTheComparisonAfterAPowerCut(t *testing.T) {
	atEachEnd(t, func(t *testing.T, c *cluster.Cluster, base int) {
		r := newRotting(t, c, abc, minISR2, "flush.messages=1")
		time.Sleep(2 * time.Minute) // For the recovery points to be stored.
		for _, id := range abc {
			c.Node(id).CutPower()
		}
		r.rewrite(1, base, empty)
		kept := r.keeps(2, 3)
		for _, id := range abc {
			c.Node(id).Start()
			c.AwaitActive(id)
		}
		r.awaitRepaired(1)
		kept()
		if !c.Logged(`"leader": 2, "cause": "no replica was known to be complete`) {
			t.Error("the comparison did not choose the first sound replica")
		}
		r.Want(r.values...)
	})
}

func TestADamagedReplicaThatIsElectedUncleanlyCutsNoPeer(t *testing.T) {
	atEachEnd(t, func(t *testing.T, c *cluster.Cluster, base int) {
		r := newRotting(t, c, abc, minISR2)
		c.Node(1).Terminate()
		c.Node(2).Terminate()
		c.Node(3).Terminate()
		r.rewrite(1, base, empty)
		kept := r.keeps(2, 3)
		c.Node(1).Start()
		c.AwaitActive(1)
		if err := askForElection(c, r.Topic, 1, 1); err != nil {
			t.Fatal(err)
		}
		r.AwaitLeader(1)
		c.Node(2).Start()
		c.Node(3).Start()
		r.awaitRepaired(1)
		kept()
		r.Want(r.values...)
	})
}

// Broker 2 has a tail that was never committed, and could not refetch what follows it.
func TestADamagedLeaderCutsNoFollowerBelowItsDamage(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		r := newRotting(t, c, []int32{2, 1})
		stall(c, 1)
		r.Offer(2, 1, "only on broker 2").Want(nil)
		c.Node(2).Terminate()
		c.Heal()
		r.AwaitLeader(1)
		r.add(6)
		r.restartWith(1, 14, empty)
		r.AwaitLeader(1)
		kept := r.keeps(1, 2)
		c.Node(2).Start()
		time.Sleep(time.Minute)
		kept()
		r.AwaitISR(1)

		// Giving up the lost records is the operator's decision.
		deleteBefore(c, r.Topic, 16)
		r.AwaitISR(1, 2)
		r.Delete()
	})
}

func TestAReplicaThatIsBehindTheDamageNeverPassesForSound(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		r := newRotting(t, c, []int32{1, 2})
		c.Node(2).Terminate()
		r.add(6)
		r.restartWith(1, 14, flip)
		kept := r.keeps(1, 2)
		c.Node(2).Start()
		r.awaitDamaged(1)
		time.Sleep(time.Minute)
		r.AwaitISR(1)
		r.add(1)
		r.wantServedFrom(16)
		kept()
		r.Delete()
	})
}

func TestTwoReplicasThatAreDamagedAtOnceAreRepairedFromTheThird(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		r := newRotting(t, c, abc, minISR2)
		for _, id := range []int32{1, 2} {
			editFile(t, c.Node(id).Disk, r.segment(2*int(id)), func(data []byte) { flip(data) })
		}
		r.awaitRepaired(1)
		r.awaitRepaired(2)
		r.Want(r.values...)
	})
}

func TestWithEveryReplicaDamagedNothingIsDeletedAndWritesGoOn(t *testing.T) {
	for _, replicas := range [][]int32{{1}, {1, 2}, abc} {
		t.Run(fmt.Sprint(len(replicas)), func(t *testing.T) {
			cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
				r := newRotting(t, c, replicas, minISR2)
				for _, id := range replicas {
					editFile(t, c.Node(id).Disk, r.segment(2*int(id)), func(data []byte) { flip(data) })
				}
				kept := r.keeps(replicas...)
				r.awaitDamaged(replicas...)
				r.AwaitISR(replicas...)
				r.add(2)
				for _, id := range replicas {
					c.Node(id).Kill()
				}
				for _, id := range replicas {
					c.Node(id).Start()
				}
				r.add(2)
				r.AwaitISR(replicas...)
				r.wantServedFrom(8)
				kept()
				r.Delete()
			})
		})
	}
}

func TestAReassignmentKeepsTheLastSoundCopy(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		r := newRotting(t, c, []int32{1, 2})
		c.Node(2).Terminate()
		r.restartWith(1, 4, empty)
		r.AwaitLeader(1)
		r.Reassign(1)
		time.Sleep(10 * time.Second)
		c.Node(2).Start()
		r.AwaitReplicas(1)
		r.awaitRepaired(1)
		r.Want(r.values...)
	})
}
