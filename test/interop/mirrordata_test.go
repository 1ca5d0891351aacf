package interop

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/auth"
	"highwater/test/proc"
)

// Counts are for each partition.
const (
	orderPartitions = 3
	backlogRecords  = 10000 // written before MirrorMaker starts
	expiredRecords  = 1000  // deleted before that, so that the copies get other offsets
	liveRecords     = 2000  // written while it runs
	liveBatch       = 20
	profileKeys     = 100
	largeRecord     = 2 << 20
)

var (
	siteTopics = []string{"orders", "payments", "profiles"}
	// groupLags says how far behind each group is when it moves. The one that has read everything commits last.
	groupLags = []int{5000, 1000, 100, 10, 0}
)

func (s *site) createTopics() {
	create := func(name string, partitions int32, settings map[string]*string) {
		_, err := s.client.CreateTopic(patiently(s.t), partitions, -1, settings, name)
		must(s.t, err)
	}
	create("orders", orderPartitions, map[string]*string{"retention.ms": new("259200000"), "segment.bytes": new("10485760")})
	create("payments", 1, map[string]*string{"max.message.bytes": new(fmt.Sprint(2 * largeRecord)), "compression.type": new("zstd")})
	create("profiles", 1, map[string]*string{
		"cleanup.policy": new("compact"), "segment.ms": new("1000"), "min.cleanable.dirty.ratio": new("0.01"),
	})
}

func (s *site) deleteTopics() {
	results, err := s.client.DeleteTopics(patiently(s.t), siteTopics...)
	must(s.t, errors.Join(err, results.Error()))
	s.shop.PurgeTopicsFromClient(siteTopics...) // They will return with other ids.
}

func (s *site) alterOrders(setting, value string) {
	results, err := s.client.AlterTopicConfigs(patiently(s.t), []kadm.AlterConfig{{Name: setting, Value: &value}}, "orders")
	must(s.t, err)
	must(s.t, results[0].Err)
}

func (s *site) writeBacklog(label string) {
	s.writeOrders(label, backlogRecords)
	expired := kadm.Offsets{}
	for partition := range int32(orderPartitions) {
		expired.AddOffset("orders", partition, expiredRecords, -1)
	}
	results, err := s.client.DeleteRecords(patiently(s.t), expired)
	must(s.t, errors.Join(err, results.Error()))
	s.writePayments(label)
	s.writeProfiles(label)
}

func (s *site) writeOrders(label string, count int) {
	if s.shop == nil {
		s.shop = s.connect(s.as(auth.ScramSHA512, "shop"), kgo.ProducerLinger(0))
	}
	var orders []*kgo.Record
	for i := range count * orderPartitions {
		orders = append(orders, &kgo.Record{
			Topic: "orders", Partition: int32(i % orderPartitions), Key: []byte(label), Value: fmt.Append(nil, label, " ", i),
			Headers: []kgo.RecordHeader{{Key: "number", Value: fmt.Append(nil, i)}},
		})
	}
	must(s.t, s.shop.ProduceSync(patiently(s.t), orders...).FirstErr())
}

// writePayments commits, aborts and commits. One record is above the producer's default limit.
func (s *site) writePayments(label string) {
	c := s.connect(s.admin, kgo.TransactionalID("till"), kgo.DefaultProduceTopic("payments"))
	scan := make([]byte, largeRecord)
	_, _ = rand.NewChaCha8([32]byte{}).Read(scan) // It cannot fail.
	for i, value := range [][]byte{[]byte("paid"), []byte("declined"), scan} {
		must(s.t, c.BeginTransaction())
		must(s.t, c.ProduceSync(patiently(s.t), kgo.KeySliceRecord([]byte(label), value)).FirstErr())
		must(s.t, c.EndTransaction(patiently(s.t), i != 1))
	}
}

// writeProfiles leaves one value or tombstone for each key, with gaps between the offsets.
func (s *site) writeProfiles(label string) {
	c := s.connect(s.admin, kgo.DefaultProduceTopic("profiles"))
	var versions []*kgo.Record
	for i := range 5 * profileKeys {
		versions = append(versions, kgo.KeyStringRecord(fmt.Sprint(i%profileKeys), fmt.Sprint(label, i)))
	}
	for key := 0; key < profileKeys; key += 10 {
		versions = append(versions, kgo.KeySliceRecord(fmt.Append(nil, key), nil))
	}
	must(s.t, c.ProduceSync(patiently(s.t), versions...).FirstErr())
	// A later time rolls the segment, which is only then compacted.
	seal := &kgo.Record{Key: []byte(label), Value: []byte("last"), Timestamp: time.Now().Add(2 * time.Second)}
	must(s.t, c.ProduceSync(patiently(s.t), seal).FirstErr())
	must(s.t, proc.Await(func() error {
		records, err := s.read("profiles")
		keys := map[string]bool{}
		for _, r := range records {
			keys[string(r.Key)] = true
		}
		if err == nil && len(keys) != len(records) {
			err = fmt.Errorf("%s has %d profiles for %d keys", s.name, len(records), len(keys))
		}
		return err
	}))
}

// countOrders is 0 while the topic is not there.
func (s *site) countOrders() (count int64) {
	starts, _ := s.client.ListStartOffsets(patiently(s.t), "orders")
	ends, _ := s.client.ListEndOffsets(patiently(s.t), "orders")
	ends.Each(func(end kadm.ListedOffset) {
		if start, found := starts.Lookup("orders", end.Partition); found && start.Err == nil && end.Err == nil {
			count += end.Offset - start.Offset
		}
	})
	return count
}

// read returns a topic's committed records, by partition and offset.
func (s *site) read(topic string) (records []*kgo.Record, err error) {
	ctx := patiently(s.t)
	ends, err := s.client.ListEndOffsets(ctx, topic)
	if err := errors.Join(err, ends.Error()); err != nil {
		return nil, err
	}
	unread := ends[topic]
	for _, end := range unread {
		if end.Offset == 0 {
			return nil, fmt.Errorf("%s has nothing in %s-%d", s.name, topic, end.Partition)
		}
	}
	err = s.admin.with(func(c *kgo.Client) error {
		for len(unread) > 0 {
			fetches := c.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				return err
			}
			for r := range fetches.RecordsAll() {
				if !r.Attrs.IsControl() {
					records = append(records, r)
				}
				if r.Offset+1 >= unread[r.Partition].Offset {
					delete(unread, r.Partition)
				}
			}
		}
		return nil
	}, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(millis(100)))
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return int(a.Partition - b.Partition) })
	return records, err
}

// records lists all that a move must keep of each record.
func (s *site) records() (lines []string, err error) {
	for _, topic := range siteTopics {
		records, err := s.read(topic)
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			lines = append(lines, fmt.Sprintf("%s-%d at %d: %q %q, %.30q with checksum %x, tombstone %t",
				topic, r.Partition, r.Timestamp.UnixMilli(), r.Key, r.Headers, r.Value, crc32.ChecksumIEEE(r.Value), r.Value == nil))
		}
	}
	return lines, nil
}

func groupBehindBy(lag int) string { return fmt.Sprint("behind-", lag) }

// commit puts a group that many orders before the end of each partition.
func (s *site) commit(group string, behind int) {
	ends, err := s.client.ListEndOffsets(patiently(s.t), "orders")
	must(s.t, errors.Join(err, ends.Error()))
	offsets := kadm.Offsets{}
	ends.Each(func(end kadm.ListedOffset) { offsets.AddOffset("orders", end.Partition, end.Offset-int64(behind), -1) })
	must(s.t, s.client.CommitAllOffsets(patiently(s.t), group, offsets))
}

func (s *site) hasGroupAtTheEnd() error {
	ends, err := s.client.ListEndOffsets(patiently(s.t), "orders")
	must(s.t, errors.Join(err, ends.Error()))
	committed, err := s.client.FetchOffsets(patiently(s.t), groupBehindBy(0))
	ends.Each(func(end kadm.ListedOffset) {
		if got, _ := committed.Lookup("orders", end.Partition); got.At != end.Offset {
			err = fmt.Errorf("on %s the group is at %d of %d in partition %d", s.name, got.At, end.Offset, end.Partition)
		}
	})
	return err
}

// readOrdersInGroup returns how many orders a member gets from each partition before one with that key.
func (s *site) readOrdersInGroup(group, key string) []int {
	ctx, counts := patiently(s.t), make([]int, orderPartitions)
	must(s.t, s.as(auth.ScramSHA512, "billing").with(func(c *kgo.Client) error {
		for ended := 0; ended < orderPartitions; {
			fetches := c.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				return err
			}
			for r := range fetches.RecordsAll() {
				if string(r.Key) == key {
					ended++
				} else {
					counts[r.Partition]++
				}
			}
		}
		return nil
	}, kgo.ConsumerGroup(group), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit(), kgo.FetchMaxWait(millis(100))))
	return counts
}
