package history

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Replica is what one broker stores of a partition.
type Replica struct {
	Broker    int32
	Partition Partition
	Log       []byte // its segments, joined
}

// records decodes the log with a client's code, and none of the broker's.
func (r Replica) records() ([]Record, error) {
	options := kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Topic: r.Partition.Topic, Partition: r.Partition.Index}
	decoded, _ := kgo.ProcessFetchPartition(options, &kmsg.FetchResponseTopicPartition{RecordBatches: r.Log}, kgo.DefaultDecompressor(), nil)
	records := make([]Record, len(decoded.Records))
	for i, record := range decoded.Records {
		records[i] = RecordOf(record)
	}
	return records, decoded.Err
}

// checkReplicas holds each replica to the same promises as the leader, and to
// the other replicas. Each compacts by itself, so they may differ in what they
// lack, but never in what they hold.
func (c *checker) checkReplicas(replicas []Replica) {
	views := map[Partition][]*view{}
	for _, replica := range replicas {
		l := c.logs[replica.Partition]
		if l == nil {
			l = &log{partition: replica.Partition}
		}
		records, err := replica.records()
		if err != nil {
			c.report(Diverged, l, Record{}, "the log of broker %d cannot be read: %v", replica.Broker, err)
			continue
		}
		v := c.view(l, fmt.Sprintf("broker %d", replica.Broker), records)
		for _, other := range views[l.partition] {
			c.compare(v, other)
			c.compare(other, v)
		}
		views[l.partition] = append(views[l.partition], v)
		c.checkKept(v)
	}
}

// compare looks for a's records in b, up to b's end: a marker may be on its way.
func (c *checker) compare(a, b *view) {
	if len(b.records) == 0 {
		return
	}
	for _, r := range a.records {
		switch other, held := b.byOffset[r.Offset]; {
		case held && other != r:
			c.report(Diverged, a.log, r, "at offset %d, %s has %v of epoch %d, and %s has %v of epoch %d",
				r.Offset, a.name, r, r.LeaderEpoch, b.name, other, other.LeaderEpoch)
		case !held && !b.compacted && r.Offset < b.records[len(b.records)-1].Offset:
			c.report(Diverged, a.log, r, "at offset %d, %s has %v, and %s has nothing", r.Offset, a.name, r, b.name)
		}
	}
}
