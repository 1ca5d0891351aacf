package page

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/inspect"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
)

// groups are sorted with the greatest lag first, and so are their positions.
type groups struct {
	all    []*group
	silent []int32 // brokers whose groups may be missing
}

type group struct {
	Name        string `json:"name"`
	State       string `json:"state"`
	Protocol    string `json:"protocol"`
	Coordinator int32  `json:"coordinator"`
	Partitions  int    `json:"partitions"`
	Lag         int64  `json:"lag"`
	Partial     bool   `json:"partial,omitempty"` // some partition's lag is unknown
	positions   []position
}

// position is where a group has committed in one partition.
type position struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Committed int64  `json:"committed"`
	End       int64  `json:"end"` // the HW, or Unknown
	Lag       int64  `json:"lag"` // likewise
}

func (p position) key() kafka.TopicPartition {
	return kafka.TopicPartition{Topic: p.Topic, Partition: p.Partition}
}

// gatherGroups costs each broker a few requests, however many groups there are.
func (p *Page) gatherGroups(ctx context.Context, image *metadata.Image) (gs groups) {
	listener := p.listener(image)
	var mu sync.Mutex
	gs.silent = p.askBrokers(ctx, image.Brokers(), func(ctx context.Context, client *peer.Client, b *metadata.Broker) error {
		found, err := coordinated(ctx, client, endpointOf(b, listener), b.ID)
		mu.Lock()
		defer mu.Unlock()
		gs.all = append(gs.all, found...)
		return err
	})

	ends := p.highWatermarks(ctx, image, gs.all)
	for _, g := range gs.all {
		g.measure(ends)
	}
	slices.SortFunc(gs.all, func(a, b *group) int { return cmp.Or(cmp.Compare(b.Lag, a.Lag), cmp.Compare(a.Name, b.Name)) })
	return gs
}

func endpointOf(b *metadata.Broker, listener string) peer.Endpoint {
	l, _ := b.Listener(listener)
	return peer.Endpoint{Listener: listener, Address: l.Address()}
}

// highWatermarks names no epochs, since the page must work where the image is behind.
func (p *Page) highWatermarks(ctx context.Context, image *metadata.Image, of []*group) map[kafka.TopicPartition]kafka.Offset {
	led := map[int32]map[kafka.TopicPartition]kafka.LeaderEpoch{}
	for _, g := range of {
		for _, at := range g.positions {
			if partition := image.Partition(at.key()); partition != nil {
				if led[partition.Leader] == nil {
					led[partition.Leader] = map[kafka.TopicPartition]kafka.LeaderEpoch{}
				}
				led[partition.Leader][at.key()] = kafka.NoEpoch
			}
		}
	}
	leaders := slices.DeleteFunc(slices.Clone(image.Brokers()), func(b *metadata.Broker) bool { return led[b.ID] == nil })
	listener, ends := p.listener(image), map[kafka.TopicPartition]kafka.Offset{}
	var mu sync.Mutex
	p.askBrokers(ctx, leaders, func(ctx context.Context, client *peer.Client, b *metadata.Broker) error {
		found := client.HighWatermarks(ctx, endpointOf(b, listener), led[b.ID])
		mu.Lock()
		defer mu.Unlock()
		maps.Copy(ends, found)
		return nil
	})
	return ends
}

func (g *group) measure(ends map[kafka.TopicPartition]kafka.Offset) {
	for i := range g.positions {
		at := &g.positions[i]
		end, known := ends[at.key()]
		if !known {
			at.End, at.Lag, g.Partial = inspect.Unknown, inspect.Unknown, true
			continue
		}
		at.End, at.Lag = int64(end), max(0, int64(end)-at.Committed)
		g.Lag += at.Lag
	}
	g.Partitions = len(g.positions)
	slices.SortFunc(g.positions, func(a, b position) int {
		return cmp.Or(cmp.Compare(b.Lag, a.Lag), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
}

// coordinated returns a broker's groups. Beside an error it returns what it learnt.
func coordinated(ctx context.Context, client *peer.Client, at peer.Endpoint, broker int32) (found []*group, err error) {
	reply, err := client.Do(ctx, at, &kmsg.ListGroupsRequest{Version: 5})
	if err != nil {
		return nil, err
	}
	listed := reply.(*kmsg.ListGroupsResponse)
	incomplete := kerr.ErrorForCode(listed.ErrorCode)
	byName, fetch := map[string]*group{}, &kmsg.OffsetFetchRequest{Version: 8}
	for _, l := range listed.Groups {
		g := &group{Name: l.Group, State: l.GroupState, Protocol: l.GroupType, Coordinator: broker, Partial: true}
		found, byName[g.Name] = append(found, g), g
		fetch.Groups = append(fetch.Groups, kmsg.OffsetFetchRequestGroup{Group: g.Name})
	}
	if len(found) == 0 {
		return nil, incomplete
	}
	if reply, err = client.Do(ctx, at, fetch); err != nil {
		return found, errors.Join(incomplete, err)
	}
	for _, fetched := range reply.(*kmsg.OffsetFetchResponse).Groups {
		g := byName[fetched.Group]
		if g == nil || fetched.ErrorCode != 0 {
			continue
		}
		g.Partial = false
		for _, t := range fetched.Topics {
			for _, o := range t.Partitions {
				if o.ErrorCode == 0 && o.Offset >= 0 {
					g.positions = append(g.positions, position{Topic: t.Topic, Partition: o.Partition, Committed: o.Offset})
				}
			}
		}
	}
	return found, incomplete
}
