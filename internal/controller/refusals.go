package controller

import (
	"fmt"
	"maps"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// refusals is since when each of a broker's replicas has been failing its orders.
type refusals map[kafka.PartitionID]time.Time

// update returns those that have now done so for at least patience.
func (r refusals) update(failed map[kafka.PartitionID]bool, now time.Time, patience time.Duration) (hopeless []kafka.PartitionID) {
	maps.DeleteFunc(r, func(id kafka.PartitionID, _ time.Time) bool { return !failed[id] })
	for id := range failed {
		if since, known := r[id]; !known {
			r[id] = now
		} else if now.Sub(since) >= patience {
			hopeless = append(hopeless, id)
		}
	}
	return hopeless
}

// giveUpOn takes offline those of b's replicas that keep failing their orders.
func (d *draft) giveUpOn(b *metadata.Broker, hopeless []kafka.PartitionID) {
	if _, err := registered(d.image, b.ID, b.Epoch); err != nil {
		return
	}
	for _, id := range hopeless {
		topic := d.image.TopicByID(id.Topic)
		if state := topic.Partition(id.Index); state != nil {
			d.takeOffline(partition{state, topic, id.Index}, b.ID, fmt.Sprintf("node %d kept failing its order", b.ID))
		}
	}
}
