package grouplag

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
	"highwater/internal/replicamanager"
)

const (
	latest             = -1 // the timestamp that asks for the high watermark
	listOffsetsVersion = 7

	// partitionsPerRequest keeps a request far below the limit on frames, even
	// if each partition has a topic of its own with the longest name.
	partitionsPerRequest = 5000
)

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

	ends := watermarks{}
	slices.SortFunc(names, kafka.TopicPartition.Compare)
	for some := range slices.Chunk(names, partitionsPerRequest) {
		reply, err := client.Do(ctx, peer.Endpoint{Listener: listener.Name, Address: listener.Address()}, latestOffsets(image, some))
		if err != nil {
			break
		}
		for _, t := range reply.(*kmsg.ListOffsetsResponse).Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode == 0 {
					ends[kafka.TopicPartition{Topic: t.Topic, Partition: p.Partition}] = kafka.Offset(p.Offset)
				}
			}
		}
	}
	return ends
}

// latestOffsets asks as a consumer would. names are in order.
func latestOffsets(image *metadata.Image, names []kafka.TopicPartition) *kmsg.ListOffsetsRequest {
	request := &kmsg.ListOffsetsRequest{Version: listOffsetsVersion, ReplicaID: kafka.NoNode}
	for i, name := range names {
		if i == 0 || name.Topic != names[i-1].Topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: name.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsRequestTopicPartition{
			Partition: name.Partition, CurrentLeaderEpoch: int32(image.Partition(name).LeaderEpoch), Timestamp: latest,
		})
	}
	return request
}
