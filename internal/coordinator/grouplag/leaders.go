package grouplag

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/replicamanager"
)

// latest is the timestamp that asks for the high watermark.
const latest = -1

type watermarks map[kafka.TopicPartition]kafka.Offset

// highWatermarks asks all leaders side by side, and returns what they said in time.
func (r *reporter) highWatermarks(image *metadata.Image, wanted map[kafka.TopicPartition]struct{}) watermarks {
	byLeader := map[int32][]kafka.TopicPartition{}
	for name := range wanted {
		if leader := image.Partition(name).Leader; leader != kafka.NoNode {
			byLeader[leader] = append(byLeader[leader], name)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaderPatience)
	defer cancel()
	var (
		asks sync.WaitGroup
		mu   sync.Mutex
		all  = make(watermarks, len(wanted))
	)
	for leader, names := range byLeader {
		asks.Go(func() {
			var ends watermarks
			if leader == r.NodeID {
				ends = r.askSelf(image, names)
			} else {
				ends = r.ask(ctx, image, leader, names)
			}
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(all, ends)
		})
	}
	asks.Wait()
	return all
}

func (r *reporter) askSelf(image *metadata.Image, names []kafka.TopicPartition) watermarks {
	ends := watermarks{}
	for _, name := range names {
		found, err := r.Replicas.ListOffset(replicamanager.OffsetQuery{
			Partition: name, Timestamp: latest, CurrentEpoch: image.Partition(name).LeaderEpoch, ReplicaID: kafka.NoNode,
		})
		if err == nil {
			ends[name] = found.Offset
		}
	}
	return ends
}

func (r *reporter) ask(ctx context.Context, image *metadata.Image, leader int32, names []kafka.TopicPartition) watermarks {
	broker := image.Broker(leader)
	if broker == nil {
		return nil
	}
	listener, ok := broker.Listener(r.InterBrokerListener)
	if !ok {
		return nil
	}
	client := peer.NewClient(r.Dial, fmt.Sprintf("broker-%d-metrics", r.NodeID))
	defer client.Close()

	epochs := make(map[kafka.TopicPartition]kafka.LeaderEpoch, len(names))
	for _, name := range names {
		epochs[name] = image.Partition(name).LeaderEpoch
	}
	return client.HighWatermarks(ctx, peer.Endpoint{Listener: listener.Name, Address: listener.Address()}, epochs)
}
