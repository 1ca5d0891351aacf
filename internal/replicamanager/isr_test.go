package replicamanager

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

var three = []int32{1, 2, 3}

func TestTheHighWatermarkIsTheLowestEndInTheISR(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		b.write("a", "b", "c")
		b.reach(2, 3)
		b.wantHighWatermark(0)
		b.reach(3, 2)
		b.wantHighWatermark(2)
		b.wantValues(b.fetch(consumer(0), readAt(0)).now(t), "a", "b")

		b.reach(3, 0)
		b.wantHighWatermark(2) // It never falls.
	})
}

// keepFetching has a follower fetch at the log's end each second, for d.
func (b *broker) keepFetching(id int32, d time.Duration) {
	for range d / time.Second {
		b.reach(id, b.log().Bounds().End.Offset)
		time.Sleep(time.Second)
	}
}

func TestALaggingFollowerLeavesTheISRAndRejoins(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		waiting := b.produce(-1, "a")
		b.keepFetching(2, maxLag-2*time.Second)
		b.wantNoProposal()
		b.keepFetching(2, 2*time.Second)

		shrink := b.wantProposal(1, 2)
		b.reach(2, 1)
		if !waiting.parked() {
			t.Fatal("a write was acknowledged without a member that the controller has not dropped yet")
		}
		shrink.accept()
		b.must(waiting.now(t).Err)

		b.reach(3, 0)
		b.wantNoProposal()
		b.reach(3, 1)
		b.wantProposal(1, 2, 3).accept()
		shrinks, expansions := b.metric("kafka_server_replicamanager_isrshrinks_total"), b.metric("kafka_server_replicamanager_isrexpands_total")
		if !slices.Equal(b.status().ISR, three) || shrinks != 1 || expansions != 1 {
			t.Errorf("ISR %v after %v shrinks and %v expansions", b.status().ISR, shrinks, expansions)
		}
	})
}

func TestAFollowerOneFetchBehindSteadyWritesStaysInSync(t *testing.T) {
	onBroker(t, func(_ *testing.T, b *broker) {
		b.createTopic([]int32{1, 2})
		for i := range kafka.Offset(30) {
			b.write("x")
			b.reach(2, i)
			b.wantNoProposal()
		}
	})
}

func TestAnIdleFollowerWithEverythingNeverLags(t *testing.T) {
	onBroker(t, func(_ *testing.T, b *broker) {
		b.createTopic([]int32{1, 2})
		b.write("a")
		b.reach(2, 1)
		time.Sleep(10 * maxLag)
		b.wantNoProposal()
	})
}

func TestTheHighWatermarkWaitsForAnOutsiderThatIsNearlyCaughtUp(t *testing.T) {
	onBroker(t, func(_ *testing.T, b *broker) {
		b.createTopic([]int32{1, 2})
		b.setISR(1)
		time.Sleep(2 * maxLag)
		b.write("a", "b")
		b.reach(2, 0)
		b.write("c")
		b.reach(2, 2) // Where the log ended one fetch ago, but short of the high watermark.
		b.write("d")
		b.wantHighWatermark(3)
		b.reach(2, 3)
		b.wantProposal(1, 2)
	})
}

func TestAFencedOutsiderHoldsNothingBack(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		b.reach(2, 0)
		b.reach(3, 0)
		waiting := b.produce(-1, "a")
		b.reach(2, 1)
		b.cluster.Fence(3)
		b.setISR(1, 2)
		b.must(waiting.now(t).Err)
	})
}

func TestBelowMinISRNothingCommitsAtAnyAcksLevel(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three, "min.insync.replicas=2")
		b.setISR(1)
		wantError(t, b.produce(-1, "refused").now(t).Err, kerr.NotEnoughReplicas)
		b.write("a")
		b.wantHighWatermark(0)

		b.reach(2, 1)
		expansion := b.wantProposal(1, 2)
		b.wantHighWatermark(0) // Only the committed ISR counts towards the minimum.
		wantError(t, b.produce(-1, "refused").now(t).Err, kerr.NotEnoughReplicas)
		expansion.accept()
		b.wantValues(b.fetch(consumer(0), readAt(0)).now(t), "a")
	})
}

func TestMinISRIsCappedAtTheReplicaCount(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1}, "min.insync.replicas=2")
		b.must(b.produce(-1, "a").now(t).Err)
		b.wantHighWatermark(1)
	})
}

// expanding leaves broker 3 proposed for the ISR, then silent and fenced, so
// that only the proposal can hold the high watermark at 0.
func expanding(b *broker) *isrRequest {
	b.createTopic(three)
	b.setISR(1, 2)
	b.reach(3, 0)
	expansion := b.wantProposal(1, 2, 3)
	b.cluster.Fence(3)
	b.write("a")
	b.reach(2, 1)
	b.wantHighWatermark(0)
	return expansion
}

func TestOnlyOneISRChangeIsInFlight(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		b.setISR(1)
		b.reach(3, 0)
		first := b.wantProposal(1, 3)
		b.reach(2, 0)
		first.accept()
		if second := b.wantProposal(1, 3, 2); second.Topics[0].Partitions[0].PartitionEpoch != 2 {
			t.Error("the second change does not build on the first")
		}
	})
}

func TestAnExpansionWhoseReplyWasLostStaysPending(t *testing.T) {
	onBroker(t, func(_ *testing.T, b *broker) {
		first := expanding(b)
		first.commit()
		first.lose()
		b.wantProposal(1, 2, 3).answer(kerr.InvalidUpdateVersion)
		b.wantNoProposal()
		b.wantHighWatermark(0)

		b.setISR(1, 2)
		b.wantHighWatermark(1)
	})
}

func TestAnExpansionIsRolledBackOnlyWhenItCertainlyFailed(t *testing.T) {
	for err, want := range map[error]kafka.Offset{
		kerr.IneligibleReplica: 1, kerr.OperationNotAttempted: 1,
		kerr.FencedLeaderEpoch: 0, kerr.InvalidRequest: 0, kerr.UnknownServerError: 0,
	} {
		onBroker(t, func(_ *testing.T, b *broker) {
			expanding(b).answer(err)
			b.wantHighWatermark(want)
		})
	}
}

func TestASupersededReplyIsIgnored(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		expansion := expanding(b)
		expansion.commit()
		b.setISR(1, 2)
		expansion.answer(nil)
		if got := b.status().ISR; !slices.Equal(got, []int32{1, 2}) {
			t.Errorf("the ISR went back to %v", got)
		}
	})
}

func TestRepeatedStateKeepsAPendingExpansionAndFollowersProgress(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		b.setISR(1)
		older := b.orders()
		b.reach(2, 0)
		b.wantProposal(1, 2).accept()
		b.reach(3, 0)
		expansion := b.wantProposal(1, 2, 3)
		b.cluster.Fence(3)
		b.write("a")
		b.reach(2, 1)

		wantError(t, b.send(b.orders())[0], kerr.StaleControllerEpoch)
		wantError(t, b.send(older)[0], kerr.StaleControllerEpoch)
		b.wantHighWatermark(0)
		expansion.answer(kerr.IneligibleReplica)
		b.wantHighWatermark(1)
	})
}

func TestJoiningNeedsTheStartOfTheEpochAsWellAsTheHighWatermark(t *testing.T) {
	onBroker(t, func(_ *testing.T, b *broker) {
		b.createTopic(three)
		b.write("a", "b")
		b.change(func(p *metadata.Partition) { p.ISR = []int32{1, 2}; p.LeaderEpoch++ })
		b.wantHighWatermark(0)
		b.reach(3, 1)
		b.wantNoProposal()
		b.reach(3, 2)
		b.wantProposal(1, 2, 3)
	})
}

func TestOnlyTheLiveIncarnationOfABrokerIsProposed(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		b.setISR(1, 2)
		before := b.follower(3, 0)
		b.cluster.AddBroker(3)
		b.must(b.fetch(before, readAt(0)).now(t).Err)
		b.wantNoProposal()

		b.cluster.Apply(metadata.Record{ChangeBroker: &metadata.BrokerChange{ID: 3, Stopping: true}})
		b.reach(3, 0)
		b.wantNoProposal()
		wantError(t, b.fetch(before, readAt(0)).now(t).Err, kerr.NotLeaderForPartition)

		epoch := b.cluster.AddBroker(3)
		b.reach(3, 0)
		if got := b.wantProposal(1, 2, 3).Topics[0].Partitions[0].NewEpochISR[2].BrokerEpoch; got != epoch {
			t.Errorf("proposed at broker epoch %d, want %d", got, epoch)
		}
	})
}

func TestADivergedFetchCountsAsNoProgress(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1, 2})
		b.write("a")
		b.elect(self)
		b.write("b", "c")

		foreign := readAt(3)
		foreign.LastFetchedEpoch = 0
		read := b.fetch(b.follower(2, time.Hour), foreign).now(t)
		if want := (kafka.EpochEnd{Epoch: 0, End: 1}); read.Diverging != want || read.Records.Len() > 0 {
			t.Errorf("diverging %+v with %d bytes, want %+v", read.Diverging, read.Records.Len(), want)
		}
		b.wantHighWatermark(0)
	})
}
