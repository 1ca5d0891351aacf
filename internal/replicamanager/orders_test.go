package replicamanager

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

func TestOrdersFromOldControllersAndForOldIncarnationsChangeNothing(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		b.cluster.Change(events, func(p *metadata.Partition) { p.Leader = 2 })
		send := func(controllerEpoch int32, brokerEpoch int64) error {
			request := b.orders()
			request.ControllerEpoch, request.BrokerEpoch = controllerEpoch, brokerEpoch
			return kerr.ErrorForCode(b.LeaderAndISR(t.Context(), request).ErrorCode)
		}
		wantError(t, send(4, b.epochOf(self)), kerr.StaleControllerEpoch)
		wantError(t, send(5, b.epochOf(self)-1), kerr.StaleBrokerEpoch)
		if !b.status().Leading {
			t.Fatal("a refused order was obeyed")
		}
		wantError(t, send(6, kafka.NoBrokerEpoch), nil)
		wantError(t, send(5, b.epochOf(self)), kerr.StaleControllerEpoch)
		if b.status().Leading {
			t.Error("the good order was not obeyed")
		}
	})
}

func TestOrdersApplyOneAtATime(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		diskWorks := make(chan struct{})
		b.createTopic(three)
		b.disk.SetHook(func(op memfs.Op) error {
			if strings.Contains(op.Path, "slow") {
				<-diskWorks
			}
			return nil
		})
		b.cluster.AddTopic("slow", nil, three)
		go b.send(b.orders())
		synctest.Wait()
		b.cluster.Change(events, func(p *metadata.Partition) { p.Leader = 2 })
		second := b.orders()
		second.TopicStates = second.TopicStates[:1]
		go b.send(second)
		synctest.Wait()
		overtook := !b.status().Leading
		close(diskWorks)
		synctest.Wait()
		if overtook || b.status().Leading {
			t.Errorf("the second order overtook the first: %v; still leading: %v", overtook, b.status().Leading)
		}
	})
}

func TestEachPartitionOfAnOrderGetsItsOwnAnswer(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		b.disk.SetHook(func(op memfs.Op) error {
			if strings.Contains(op.Path, "broken") {
				return syscall.ENAMETOOLONG // Any other error would fail the directory.
			}
			return nil
		})
		b.cluster.AddTopic("broken", nil, three)
		b.cluster.AddTopic("foreign", nil, []int32{2, 3})
		b.cluster.Change(events, func(p *metadata.Partition) { p.Leader = 2 })
		for _, wants := range [][]error{
			{kerr.KafkaStorageError, nil, kerr.UnknownTopicOrPartition},
			{kerr.KafkaStorageError, kerr.StaleControllerEpoch, kerr.UnknownTopicOrPartition},
		} {
			for i, err := range b.send(b.orders()) {
				wantError(t, err, wants[i])
			}
		}
		_, err := b.EndOfEpoch(kafka.TopicPartition{Topic: "broken"}, kafka.NoEpoch, 0)
		wantError(t, err, kerr.KafkaStorageError)
		if got := b.metric("kafka_server_replicamanager_offlinereplicacount"); got != 1 {
			t.Errorf("%v replicas are offline", got)
		}
	})
}

func TestAnOrderWithoutAnIndexAppliesAtOnceButNeverLeavesTheDirectory(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		state := []kmsg.LeaderAndISRRequestTopicPartition{{Leader: self, LeaderEpoch: 3, ISR: []int32{1}, Replicas: []int32{1}}}
		request := &kmsg.LeaderAndISRRequest{Version: 5, BrokerEpoch: -1, TopicStates: []kmsg.LeaderAndISRRequestTopicState{
			{Topic: events.Topic, TopicID: kafka.NewUUID(), PartitionStates: state},
			{Topic: "../escape", TopicID: kafka.NewUUID(), PartitionStates: state},
		}}
		errs := b.send(request)
		wantError(t, errs[0], nil)
		wantError(t, errs[1], kerr.InvalidTopicException)
		b.cluster.AddBroker(4)
		b.publish()
		b.write("a")

		state[0].LeaderEpoch, state[0].ZKVersion = 2, 9
		wantError(t, b.send(request)[0], kerr.StaleControllerEpoch)
	})
}

func TestAnOrderWaitsForItsImageForALimitedTime(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		behind := b.cluster.Image()
		b.cluster.AddTopic(events.Topic, map[string]string{"min.insync.replicas": "2"}, three)
		current, request := b.cluster.Image(), b.orders()
		b.Images.Store(behind)
		wantError(t, b.send(request)[0], kerr.RequestTimedOut)
		if b.log() != nil {
			t.Fatal("a log was made before its settings were known")
		}
		time.AfterFunc(maxImageWait/2, func() { b.Images.Store(current) })
		wantError(t, b.send(request)[0], nil)
		if got := b.status().MinISR; got != 2 {
			t.Errorf("min ISR is %d", got)
		}
	})
}

func TestANewLeadershipForgetsWhatFollowersHad(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		b.write("a")
		b.reach(2, 1)
		b.elect(2)
		b.elect(self)
		if _, following := b.fetchers.leaders[events]; following {
			t.Error("a leader still fetches")
		}
		b.reach(3, 1)
		b.wantHighWatermark(0)
		if got, _ := b.EndOfEpoch(events, kafka.NoEpoch, 1); got.End != 1 {
			t.Errorf("the new epoch starts at %d", got.End)
		}

		b.change(func(p *metadata.Partition) { p.Replicas, p.ISR = []int32{1, 3}, []int32{1, 3} })
		b.wantHighWatermark(1)
		read := readAt(1)
		wantError(t, b.fetch(b.follower(2, 0), read).now(t).Err, kerr.NotLeaderForPartition)
		_, read.CurrentEpoch = b.CurrentLeader(events)
		wantError(t, b.fetch(b.follower(2, 0), read).now(t).Err, kerr.UnknownLeaderEpoch)
	})
}

func TestAFollowerStepsDownWhetherOrNotItCanFetch(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		roles := new(roleDiary)
		b.Listen(roles)
		b.createTopic(three)
		b.write("kept")
		wantFetching := func(want int32) {
			t.Helper()
			status := b.status()
			if got := b.fetchers.leaders[events]; got != want || status.Leading || len(status.ISR) > 0 || b.log().Bounds().End.Offset != 1 {
				t.Fatalf("fetching from %d, want %d; status %+v", got, want, status)
			}
			wantError(t, b.produce(1, "no").now(t).Err, kerr.NotLeaderForPartition)
		}
		b.elect(-1)
		wantFetching(0)
		b.elect(2)
		wantFetching(2)
		b.elect(3)
		wantFetching(3)
		b.elect(self)
		b.BeginShutdown()
		b.elect(2)
		wantFetching(0)

		if want := []string{"won events-0 at 0", "lost events-0", "won events-0 at 4", "lost events-0"}; !slices.Equal(roles.heard, want) {
			t.Errorf("the listener heard %q, want %q", roles.heard, want)
		}
		last := b.logs.FilterMessage("following").All()[3].ContextMap()
		if last["controller"] != int32(3) || last["controller_epoch"] != int32(5) || last["leader_epoch"] != int32(5) || last["reason"] == "" {
			t.Errorf("the role change was logged as %v", last)
		}
	})
}

func TestALateOrderRevivesAndDeletesNothing(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1})
		late := b.orders()
		b.cluster.DeleteTopic(events.Topic)
		wantError(t, b.send(late)[0], kerr.UnknownTopicID)
		if b.log() != nil {
			t.Fatal("a deleted log lives")
		}

		b.createTopic([]int32{1, 2})
		b.write("new")
		wantError(t, b.send(late)[0], kerr.UnknownTopicID)
		b.wantValues(b.fetch(b.follower(2, 0), readAt(0)).now(t), "new")

		late = b.orders()
		b.cluster.Change(events, func(p *metadata.Partition) { p.Leader, p.ISR, p.Replicas = 2, []int32{2}, []int32{2} })
		wantError(t, b.send(late)[0], kerr.UnknownTopicOrPartition)
		b.cluster.Change(events, func(p *metadata.Partition) { p.Replicas = []int32{2, 1} })
		wantError(t, b.send(late)[0], kerr.StaleControllerEpoch)
		if b.log() != nil {
			t.Error("an old order made us lead from an empty log")
		}
	})
}

func TestStoredLogsAreSortedOutByTopicID(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.cluster.AddTopic("kept", nil, three)
		b.cluster.AddTopic("moved", nil, three)
		b.cluster.AddTopic(events.Topic, nil, three)
		b.send(b.orders())
		b.write("old")
		_, err := b.Dirs.Create(kafka.TopicPartition{Topic: "stranger"}, kafka.NewUUID(), b.log().Config())
		b.must(err)
		b.stop()

		b.cluster.Change(kafka.TopicPartition{Topic: "moved"}, func(p *metadata.Partition) { p.Leader, p.ISR, p.Replicas = 2, []int32{2}, []int32{2} })
		b.cluster.DeleteTopic(events.Topic)
		id := b.cluster.AddTopic(events.Topic, nil, three)
		b.start()
		synctest.Wait()

		entries, err := b.disk.List("/data")
		b.must(err)
		entries = slices.DeleteFunc(entries, func(e vfs.Entry) bool { return !e.IsDir || !strings.Contains(e.Name, "-0") })
		if len(entries) != 2 || entries[0].Name != "kept-0" || !strings.HasSuffix(entries[1].Name, "-stray") {
			t.Errorf("the directory holds %v", entries)
		}
		b.send(b.orders())
		read := readAt(0)
		read.TopicID = id
		b.wantValues(b.fetch(b.follower(2, 0), read).now(t))
		read.TopicID = kafka.NewUUID()
		wantError(t, b.fetch(b.follower(2, 0), read).now(t).Err, kerr.InconsistentTopicID)
	})
}

func TestAnOrderToLeadThatFailedIsNeverAcknowledgedAsARepeat(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{2, 1})
		b.log().Discard()
		b.cluster.Change(events, func(p *metadata.Partition) { p.Leader = self; p.LeaderEpoch++ })
		wantError(t, b.send(b.orders())[0], kerr.NotLeaderForPartition)
		wantError(t, b.send(b.orders())[0], kerr.NotLeaderForPartition)
		b.cluster.Change(events, func(p *metadata.Partition) { p.ISR = []int32{self} })
		wantError(t, b.send(b.orders())[0], kerr.NotLeaderForPartition)
	})
}
